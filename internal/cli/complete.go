package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
)

// completionTimeout keeps a server that does not answer from hanging the user's shell.
const completionTimeout = 2 * time.Second

// fromServer makes a completion out of a question to the server. On any failure it offers nothing.
func fromServer(ask func(ctx context.Context, c *client.Client, args []string, typed string) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		c, err := client.FromEnvironment()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer c.Close()
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		offers := slices.DeleteFunc(ask(ctx, c, args, typed), func(offer string) bool { return !strings.HasPrefix(offer, typed) })
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}

func completePools() cobra.CompletionFunc {
	return fromServer(func(ctx context.Context, c *client.Client, _ []string, typed string) (offers []string) {
		all, _ := c.Pools(ctx)
		for _, pool := range all {
			name, beneathRoot := strings.CutPrefix(pool.Name, "root.")
			if strings.HasPrefix(typed, "root") {
				name = pool.Name
			}
			if beneathRoot && !pool.Draining {
				offers = append(offers, harmless(name))
			}
		}
		return offers
	})
}

// completeJobs offers the jobs that have not ended, and some that have.
func completeJobs(finished int) cobra.CompletionFunc {
	return fromServer(func(ctx context.Context, c *client.Client, args []string, _ string) (offers []string) {
		jobs, _ := c.Jobs(ctx, client.JobFilter{Finished: &finished})
		for _, job := range jobs {
			// Names stay out: some shells' completion scripts expand what they are offered.
			if !slices.Contains(args, job.ID.String()) {
				offers = append(offers, cobra.CompletionWithDesc(job.ID.String(), harmless(fmt.Sprint(job.State, " in ", job.Pool))))
			}
		}
		return offers
	})
}

func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

func completeFlag(cmd *cobra.Command, flag string, choices ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

func poolFlag(cmd *cobra.Command, into *string, usage string) {
	cmd.Flags().StringVarP(into, "queue", "q", "", usage)
	_ = cmd.RegisterFlagCompletionFunc("queue", completePools())
}
