//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"

	_ "github.com/allot/allot/internal/cli" // so that a change to the program is not met by cached results
	"github.com/allot/allot/internal/testenv"
)

var (
	suiteDir string // which every user may enter
	program  string
)

func TestMain(m *testing.M) {
	code, err := runSuite(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func runSuite(m *testing.M) (code int, err error) {
	syscall.Umask(0o022)
	if suiteDir, err = os.MkdirTemp("/tmp", "allot-e2e-"); err != nil { // TMPDIR may be closed to other users
		return 0, err
	}
	defer func() { err = errors.Join(err, accounts.remove(), os.RemoveAll(suiteDir)) }()
	if err := os.Chmod(suiteDir, 0o755); err != nil {
		return 0, err
	}
	program = filepath.Join(suiteDir, "bin", "allot")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", program, "../cmd/allot")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("cannot build allot: %w\n%s", err, out)
	}
	return m.Run(), nil
}

// A person is somebody to run commands as. The zero person is whoever runs the tests.
type person struct {
	name       string
	credential *syscall.Credential
}

// cast is the real users of the tests.
type cast struct {
	high, medium person // members of those groups
	stranger     person // in neither
}

// madeAccounts makes the cast when a test first needs it, and remembers how to undo that.
type madeAccounts struct {
	once sync.Once
	cast cast
	err  error
	lock *os.File
	undo [][]string
}

var accounts madeAccounts

// realUsers ends the test unless it can have the cast.
func realUsers(t *testing.T) cast {
	t.Helper()
	testenv.Root(t)
	testenv.Program(t, "useradd")
	accounts.once.Do(func() { accounts.err = accounts.add() })
	must(t, accounts.err)
	return accounts.cast
}

func (a *madeAccounts) add() (err error) {
	// Another run of these tests would otherwise remove the groups from under this one.
	if a.lock, err = os.Open("/etc"); err != nil {
		return err
	}
	if err := syscall.Flock(int(a.lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	for _, group := range []string{"high", "medium"} {
		if _, err := user.LookupGroup(group); err != nil {
			if err := a.do([]string{"groupadd", group}, "groupdel", group); err != nil {
				return err
			}
		}
	}
	var errHigh, errMedium, errStranger error
	a.cast.high, errHigh = a.addUser("allot-e2e-hana", "high")
	a.cast.medium, errMedium = a.addUser("allot-e2e-max", "medium")
	a.cast.stranger, errStranger = a.addUser("allot-e2e-sam", "")
	return errors.Join(errHigh, errMedium, errStranger)
}

func (a *madeAccounts) addUser(name, group string) (person, error) {
	add := []string{"useradd", "--no-create-home", "--no-log-init", "--user-group", "--home-dir", "/nonexistent", "--groups", group, name}
	if _, err := user.Lookup(name); err == nil { // left by a run that was killed
		add = []string{"usermod", "--groups", group, name}
	}
	if err := a.do(add, "userdel", "--force", name); err != nil {
		return person{}, err
	}
	account, err := user.Lookup(name)
	if err != nil {
		return person{}, err
	}
	groups, err := account.GroupIds()
	credential := &syscall.Credential{Uid: number(account.Uid), Gid: number(account.Gid)}
	for _, gid := range groups {
		credential.Groups = append(credential.Groups, number(gid))
	}
	return person{name, credential}, err
}

func number(text string) uint32 {
	n, _ := strconv.ParseUint(text, 10, 32)
	return uint32(n)
}

func (a *madeAccounts) do(command []string, undo ...string) error {
	if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w: %s", command, err, out)
	}
	if len(undo) > 0 {
		a.undo = append([][]string{undo}, a.undo...)
	}
	return nil
}

func (a *madeAccounts) remove() (err error) {
	for _, command := range a.undo {
		err = errors.Join(err, a.do(command))
	}
	return err
}

// ordinary returns somebody who is not root.
func ordinary(t *testing.T) person {
	t.Helper()
	if os.Geteuid() != 0 {
		return person{}
	}
	return realUsers(t).stranger
}
