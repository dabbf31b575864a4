package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
)

func newWhoamiCommand() *cobra.Command {
	var user, pool string
	cmd := &cobra.Command{
		Use:   "whoami",
		Short: "Show who the server takes you for, where your jobs land, and why",
		Example: `  allot whoami
  allot whoami --user ann --queue high     # where would ann's job land?`,
		Args: noArguments,
		RunE: withClient(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			id, err := c.Whoami(cmd.Context(), user, pool)
			if err != nil {
				return err
			}
			id.Groups, id.Pools = orEmpty(id.Groups), orEmpty(id.Pools)
			return show(cmd, id, printIdentity)
		}),
	}
	cmd.Flags().StringVarP(&user, "user", "u", "", "ask about this `USER` instead")
	poolFlag(cmd, &pool, "show where a job that asks for this `POOL` lands")
	return withJSON(cmd)
}

func printIdentity(w io.Writer, id client.Identity) {
	t := newTable()
	t.add("User", fmt.Sprintf("%s (uid %d)", id.User, id.UID))
	t.add("Groups", strings.Join(id.Groups, ", "))
	if id.Admin {
		t.add("Admin", "yes")
	}
	if id.Placement != nil {
		t.add("Jobs land in", placementText(*id.Placement))
	}
	t.field("Jobs are refused", id.Refusal)
	t.print(w)

	fmt.Fprintln(w)
	t = newTable("POOL", "MAY SUBMIT", "MAY ADMINISTER")
	for _, access := range id.Pools {
		submit := grantText(access.Submit)
		if access.Submit == nil {
			submit += ": it is for " + access.Allowed
		}
		t.add(access.Pool, submit, grantText(access.Administer))
	}
	t.print(w)
}

func newTokenCommand() *cobra.Command {
	return newGroup("token", "Create, list and revoke tokens for access over TCP",
		newTokenCreateCommand(),
		listing(&cobra.Command{
			Use:     "list",
			Short:   "List your tokens or, for an admin, everybody's",
			Example: "  allot token list",
		}, (*client.Client).Tokens, printTokens),
		&cobra.Command{
			Use:               "revoke ID",
			Short:             "End a token",
			Example:           "  allot token revoke 5f2a9c1e     # the id is in `allot token list`",
			Args:              arguments(1, 1, "a token's id, from `allot token list`"),
			ValidArgsFunction: cobra.NoFileCompletions,
			RunE: withClient(func(cmd *cobra.Command, c *client.Client, args []string) error {
				return c.RevokeToken(cmd.Context(), args[0])
			}),
		})
}

func newTokenCreateCommand() *cobra.Command {
	var name string
	var lifetime time.Duration
	cmd := &cobra.Command{
		Use:   "create",
		Short: "Print a new token for yourself",
		Long: `Print a token that acts as you over TCP. It is shown only this once, since the server
keeps a hash. A token never runs a job as root.`,
		Example: `  export ALLOT_TOKEN=$(allot token create --name laptop --expires 7d)
  ALLOT_ADDR=http://127.0.0.1:8088 allot jobs`,
		Args: noArguments,
		RunE: withClient(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			token, err := c.CreateToken(cmd.Context(), client.TokenRequest{Name: name, Lifetime: client.SecondsOf(lifetime)})
			if err != nil {
				return err
			}
			if isTerminal(cmd.ErrOrStderr()) {
				notify(cmd.ErrOrStderr(), "token %s for %s expires at %s", token.ID, token.User, timeText(token.Expires))
			}
			return show(cmd, token, func(w io.Writer, t client.Token) { say(w, "%s", t.Secret) })
		}),
	}
	cmd.Flags().StringVar(&name, "name", "", "`TEXT` that says what it is for")
	cmd.Flags().Var(durationFlag(&lifetime), "expires", "how long it lasts, such as 12h or 90d")
	return withJSON(cmd)
}

func printTokens(w io.Writer, tokens []client.Token) {
	if len(tokens) == 0 {
		say(w, "No tokens.")
		return
	}
	t := newTable("ID", "NAME", "USER", "CREATED", "EXPIRES")
	for _, token := range tokens {
		t.add(token.ID, cmp.Or(shorten(token.Name, 40), none), token.User, timeText(token.Created), timeText(token.Expires))
	}
	t.print(w)
}
