//go:build linux

package opener

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/allot/allot/engine/table"
	"github.com/allot/allot/internal/testenv"
)

const stranger = 71234

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folders makes an inbox that all may write to, and a secret beside it.
func folders(t *testing.T) (link func(target, name string, owner int), inbox string) {
	testenv.Root(t)
	dir := t.TempDir()
	inbox = filepath.Join(dir, "inbox")
	must(t, errors.Join(os.Mkdir(inbox, 0o700), os.Chmod(inbox, 0o777), os.Mkdir(dir+"/closed", 0o700),
		os.WriteFile(dir+"/closed/secret.csv", nil, 0o600), os.WriteFile(dir+"/theirs.csv", nil, 0o600), os.Chown(dir+"/theirs.csv", stranger, 0)))
	return func(target, name string, owner int) {
		path := filepath.Join(inbox, name)
		must(t, errors.Join(os.Symlink(strings.ReplaceAll(target, "DIR", dir), path), os.Lchown(path, owner, 0)))
	}, inbox
}

func TestWhichLinksATableFollows(t *testing.T) {
	f := func(followed bool, plant func(link func(target, name string, owner int))) {
		t.Helper()
		link, inbox := folders(t)
		plant(link)
		_, err := guarded{table.Local(inbox), true}.List(t.Context())
		if followed != (err == nil) || !followed && (!errors.Is(err, errPlanted) || strings.Contains(err.Error(), "secret")) {
			t.Errorf("listing gave %v", err)
		}
	}
	f(true, func(link func(string, string, int)) { link("../closed/secret.csv", "a.csv", 0) })
	f(true, func(link func(string, string, int)) { link("DIR/closed", "sub", 0) })
	f(true, func(link func(string, string, int)) { link("DIR/theirs.csv", "a.csv", stranger) })
	f(false, func(link func(string, string, int)) { link("DIR/closed/secret.csv", "a.csv", stranger) })
	f(false, func(link func(string, string, int)) { link("../closed", "sub", stranger) })
	f(false, func(link func(string, string, int)) { link("/proc/self/rootDIR/closed", "sub", stranger) })
	f(false, func(link func(string, string, int)) {
		link(".next", "a.csv", 0)
		link("../closed/secret.csv", ".next", stranger)
	})
}

func TestALinkPlantedAfterTheListingIsNotOpened(t *testing.T) {
	link, inbox := folders(t)
	link("../closed/secret.csv", "a.csv", stranger)
	if _, err := (guarded{table.Local(inbox), true}).Open(t.Context(), inbox+"/a.csv"); !errors.Is(err, errPlanted) {
		t.Errorf("opening gave %v", err)
	}
}

func TestAHardLinkIsSuspectWhereAnybodyCouldHaveMadeIt(t *testing.T) {
	_, inbox := folders(t)
	must(t, os.Link(inbox+"/../closed/secret.csv", inbox+"/a.csv"))
	defer func(was func() bool) { hardLinksAreProtected = was }(hardLinksAreProtected)
	f := func(protected bool, mode os.FileMode, want error) {
		t.Helper()
		hardLinksAreProtected = func() bool { return protected }
		must(t, os.Chmod(inbox, mode))
		if _, err := (guarded{table.Local(inbox), true}).List(t.Context()); !errors.Is(err, want) {
			t.Errorf("listing gave %v, not %v", err, want)
		}
	}
	f(true, 0o777, nil)
	f(false, 0o755, nil)
	f(false, 0o775, errPlanted)
}
