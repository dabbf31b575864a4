//go:build linux

package identity

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// accounts is where users and the names of groups come from.
type accounts interface {
	// user fails with ErrUnknown if there is no such user.
	user(ctx context.Context, k key) (*user.User, error)
	// group returns "" if the group has no name.
	group(ctx context.Context, gid string) (string, error)
}

// groupsAtOnce bounds the programs that run for one user, who may be in hundreds of groups.
const groupsAtOnce = 8

// lookUp reads the gids and their names apart, because in a list of names from id there is no
// telling "domain users" from two groups.
func lookUp(ctx context.Context, k key) (User, error) {
	var source accounts = getent{}
	if _, err := exec.LookPath("getent"); err != nil {
		source = files{}
	}
	account, err := source.user(ctx, k)
	if err != nil {
		return User{}, err
	}
	gids, err := run(ctx, "id", "-G", account.Username)
	if err != nil {
		return User{}, err
	}
	ids, err := parseIDs(append([]string{account.Uid, account.Gid}, strings.Fields(gids)...))
	if err != nil {
		return User{}, err
	}
	u := User{Name: account.Username, UID: ids[0], GID: ids[1], Home: account.HomeDir}
	for _, gid := range ids[1:] {
		if !slices.Contains(u.GIDs, gid) {
			u.GIDs = append(u.GIDs, gid)
		}
	}
	u.Groups, err = groupNames(ctx, source, u.GIDs)
	return u, err
}

func parseIDs(fields []string) ([]uint32, error) {
	ids := make([]uint32, len(fields))
	for i, field := range fields {
		id, err := strconv.ParseUint(field, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("it gave %q as a user or group id", field)
		}
		ids[i] = uint32(id)
	}
	return ids, nil
}

func groupNames(ctx context.Context, source accounts, gids []uint32) ([]string, error) {
	names := make([]string, len(gids))
	all, ctx := errgroup.WithContext(ctx)
	all.SetLimit(groupsAtOnce)
	for i, gid := range gids {
		all.Go(func() (err error) {
			number := fmt.Sprint(gid)
			if names[i], err = source.group(ctx, number); names[i] == "" {
				names[i] = number
			}
			return err
		})
	}
	return names, all.Wait()
}

// isName reports whether a passwd entry could have that name.
func isName(name string) bool {
	const longest = 256 // LOGIN_NAME_MAX
	return name != "" && len(name) <= longest && !strings.ContainsAny(name, ":\n\x00")
}

// getent asks NSS.
type getent struct{}

// entry returns the fields of an entry, or nil if there is none.
func (getent) entry(ctx context.Context, database, key string, fields int) ([]string, error) {
	const notFound = 2
	out, err := run(ctx, "getent", database, key)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == notFound {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	line, _, _ := strings.Cut(out, "\n")
	entry := strings.Split(line, ":")
	if len(entry) < fields || entry[0] == "" {
		return nil, fmt.Errorf("`getent %s` gave no entry of %d fields", database, fields)
	}
	return entry, nil
}

func (g getent) user(ctx context.Context, k key) (*user.User, error) {
	asked := k.name
	if asked == "" {
		asked = fmt.Sprint(k.uid)
	}
	entry, err := g.entry(ctx, "passwd", asked, 7)
	if err != nil {
		return nil, err
	}
	// getent takes a name that looks like a number for a uid, which would make "0" root.
	_, notNumber := strconv.ParseInt(strings.TrimSpace(k.name), 10, 64)
	if entry == nil || !errors.Is(notNumber, strconv.ErrSyntax) && entry[0] != k.name {
		return nil, ErrUnknown
	}
	// The home is counted from the end, as some directories let colons into the full name.
	return &user.User{Username: entry[0], Uid: entry[2], Gid: entry[3], HomeDir: entry[len(entry)-2]}, nil
}

func (g getent) group(ctx context.Context, gid string) (string, error) {
	entry, err := g.entry(ctx, "group", gid, 3)
	if entry == nil {
		return "", err
	}
	return entry[0], nil
}

// files reads /etc/passwd and /etc/group, which is all that a system without getent has.
type files struct{}

func (files) user(_ context.Context, k key) (account *user.User, err error) {
	if k.name != "" {
		account, err = user.Lookup(k.name)
	} else {
		account, err = user.LookupId(fmt.Sprint(k.uid))
	}
	if errors.Is(err, user.UnknownUserError(k.name)) || errors.Is(err, user.UnknownUserIdError(k.uid)) {
		return nil, ErrUnknown
	}
	return account, err
}

func (files) group(_ context.Context, gid string) (string, error) {
	group, err := user.LookupGroupId(gid)
	if errors.Is(err, user.UnknownGroupIdError(gid)) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return group.Name, nil
}

// run returns what a program prints about an operand, which is never taken for an option.
func run(ctx context.Context, program, mode, operand string) (string, error) {
	cmd := exec.CommandContext(ctx, program, mode, operand)
	if strings.HasPrefix(operand, "-") {
		cmd.Args = []string{program, mode, "--", operand}
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	// A wrapper script's children must not outlive the timeout, or keep its output open.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	switch {
	case err == nil:
		return string(out), nil
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case stderr.Len() > 0:
		err = fmt.Errorf("%w (%.200q)", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return "", fmt.Errorf("`%s %s`: %w", program, mode, err)
}
