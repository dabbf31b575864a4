//go:build linux

package identity

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/allot/allot/internal/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// mock is a folder on PATH whose getent and id answer from files named after their arguments.
type mock struct {
	t   *testing.T
	dir string
}

const mockProgram = `#!/bin/sh
cd "${0%/*}"
echo "$*" >>calls
case $2 in --) set -- "$1" "$3" ;; -*) echo "invalid option" >&2; exit 64 ;; esac
if [ -e "$1 $2.fails" ]; then echo "connection refused" >&2; exit 1; fi
[ -e "$1 $2" ] || exit 2
cat "./$1 $2"
`

func newMock(t *testing.T) mock {
	m := mock{t, t.TempDir()}
	t.Setenv("PATH", m.dir+":"+os.Getenv("PATH"))
	for name, text := range map[string]string{
		"getent": mockProgram, "id": mockProgram, "calls": "",
		"passwd ann":   "ann:*:70001:70010:Ann: the first:/home/ann:/bin/sh\n",
		"passwd 70001": "ann:*:70001:70010:Ann: the first:/home/ann:/bin/sh\n",
		"-G ann":       "70011 70010 70012 70011\n",
		"passwd -bob":  "-bob:*:70002:70010::/home/bob:/bin/sh\n",
		"-G -bob":      "70010\n",
		"group 70010":  "domain users:*:70010:\n",
		"group 70011":  "-high:*:70011:ann\n",
	} {
		m.set(name, text)
	}
	return m
}

func (m mock) set(name, text string) {
	if err := os.WriteFile(filepath.Join(m.dir, name), []byte(text), 0o755); err != nil {
		m.t.Fatal(err)
	}
}

// hang makes a look-up wait until release is called.
func (m mock) hang(name string) (release func(answer string)) {
	path := filepath.Join(m.dir, name)
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		m.t.Fatal(err)
	}
	return func(answer string) { m.set(name, answer) }
}

func (m mock) calls(args string) int {
	calls, _ := os.ReadFile(filepath.Join(m.dir, "calls"))
	return strings.Count(string(calls), args+"\n")
}

func mustFind(t *testing.T, d *Directory, name string, age Age) User {
	t.Helper()
	u, err := d.ByName(t.Context(), name, age)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

func TestUsersKnownOnlyToNSS(t *testing.T) {
	newMock(t)
	d := New()
	want := User{
		Name: "ann", UID: 70001, GID: 70010, Home: "/home/ann",
		GIDs: []uint32{70010, 70011, 70012}, Groups: []string{"domain users", "-high", "70012"},
	}
	byUID, err := d.ByUID(t.Context(), 70001, Cached)
	if diff := cmp.Diff([]User{want, want}, []User{mustFind(t, d, "ann", Cached), byUID}); diff != "" || err != nil {
		t.Error(diff, err)
	}
	if bob := mustFind(t, d, "-bob", Cached).Identity(); bob.User != "-bob" || len(bob.Groups) != 1 {
		t.Errorf("got %+v", bob)
	}
}

func TestANameThatIsNobodysIsUnknown(t *testing.T) {
	newMock(t)
	for _, name := range []string{"eve", "70001", "", "--help", "ann\nroot", "ann\x00", strings.Repeat("a", 1<<20)} {
		if u, err := New().ByName(t.Context(), name, Cached); !errors.Is(err, ErrUnknown) {
			t.Errorf("%.20q: got %v, %v", name, u, err)
		}
	}
}

func TestAFailureIsNeverAUserWithFewerGroups(t *testing.T) {
	for file, text := range map[string]string{
		"passwd ann.fails": "", "-G ann.fails": "", "group 70011.fails": "",
		"passwd ann": "nonsense\n", "-G ann": "70010 many\n", "group 70011": "\n",
	} {
		t.Run(file, func(t *testing.T) {
			newMock(t).set(file, text)
			if u, err := New().ByName(t.Context(), "ann", Cached); !errors.Is(err, ErrUnavailable) {
				t.Errorf("got %v, %v", u, err)
			}
		})
	}
}

func TestChangesApplyWithinAMinuteOrOnRequest(t *testing.T) {
	m, d, clock := newMock(t), New(), time.Now()
	d.now, d.localGroups = func() time.Time { return clock }, filepath.Join(m.dir, "local groups")
	expect := func(after time.Duration, age Age, groups int) {
		t.Helper()
		clock = clock.Add(after)
		if got := mustFind(t, d, "ann", age).Groups; len(got) != groups {
			t.Errorf("got %q, want %d groups", got, groups)
		}
	}
	expect(0, Cached, 3)
	m.set("-G ann", "70010 70011")
	expect(49*time.Second, Cached, 3)
	expect(12*time.Second, Cached, 2)
	m.set("-G ann", "70010")
	expect(time.Millisecond, Fresh, 1)
	m.set("-G ann", "70010 70011")
	d.Flush()
	expect(0, Cached, 2)

	m.set("-G ann", "70010")
	clock = clock.Add(time.Millisecond)
	if _, err := d.ByUID(t.Context(), 70001, Fresh); err != nil {
		t.Fatal(err)
	}
	expect(0, Cached, 1)

	m.set("-G ann", "70010 70011")
	m.set("local groups", "")
	expect(time.Millisecond, Cached, 2)

	m.set("-G ann", "70010")
	expect(55*time.Second, Cached, 2)
	testenv.Eventually(t, "the answer is renewed in the background", func() bool { return len(mustFind(t, d, "ann", Cached).Groups) == 1 })
}

func TestANewUserIsFoundAtOnce(t *testing.T) {
	m, d := newMock(t), New()
	if _, err := d.ByName(t.Context(), "cy", Cached); !errors.Is(err, ErrUnknown) {
		t.Fatal(err)
	}
	m.set("passwd cy", "cy:*:70003:70010::/:/bin/sh\n")
	m.set("-G cy", "70010\n")
	if got := mustFind(t, d, "cy", Cached).UID; got != 70003 {
		t.Errorf("got uid %d", got)
	}
}

func TestOneSlowUserGetsOneLookUpAndHoldsUpNobody(t *testing.T) {
	m, d := newMock(t), New()
	d.timeout = time.Hour
	m.set("-G cy", "70010\n")
	release := m.hang("passwd cy")
	gone, leave := context.WithCancel(t.Context())
	leave()
	for range 50 {
		if _, err := d.ByName(gone, "cy", Cached); !errors.Is(err, context.Canceled) {
			t.Fatalf("a caller who gave up got %v", err)
		}
	}
	mustFind(t, d, "ann", Cached)
	testenv.Eventually(t, "the look-up has begun", func() bool { return m.calls("passwd cy") > 0 })

	var writer sync.WaitGroup
	defer writer.Wait()
	done := d.flights.DoChan(key{name: "cy"}.String(), func() (any, error) { return nil, errors.New("none was under way") })
	writer.Go(func() { release("cy:*:70003:70010::/:/bin/sh\n") })
	if result := <-done; result.Err != nil {
		t.Fatal(result.Err)
	}
	if mustFind(t, d, "cy", Cached); m.calls("passwd cy") != 1 {
		t.Errorf("%d look-ups", m.calls("passwd cy"))
	}
}

func TestALookUpThatHangsTimesOut(t *testing.T) {
	m, d := newMock(t), New()
	d.timeout = 20 * time.Millisecond
	m.hang("passwd cy")
	_, err := d.ByName(t.Context(), "cy", Cached)
	if !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "more than 20ms") {
		t.Errorf("got %v", err)
	}
}

func TestRealUsersAgreeWithID(t *testing.T) {
	id := testenv.Program(t, "id")
	check := func(t *testing.T) {
		for _, uid := range []uint32{0, 65534} {
			u, err := New().ByUID(t.Context(), uid, Cached)
			if err != nil {
				t.Fatal(err)
			}
			want, err := exec.Command(id, "-Gn", u.Name).Output()
			if got := strings.Join(u.Groups, " ") + "\n"; err != nil || got != string(want) {
				t.Errorf("%s is in %q, but id says %q, %v", u.Name, got, want, err)
			}
			if diff := cmp.Diff(u, mustFind(t, New(), u.Name, Cached)); diff != "" {
				t.Error(diff)
			}
		}
		_, byName := New().ByName(t.Context(), "0", Cached)
		_, byUID := New().ByUID(t.Context(), 1<<31-5, Cached)
		if !errors.Is(byName, ErrUnknown) || !errors.Is(byUID, ErrUnknown) {
			t.Errorf("got %v and %v", byName, byUID)
		}
	}
	t.Run("system", check)
	t.Run("busybox", func(t *testing.T) {
		dir := t.TempDir()
		if err := os.Symlink(testenv.Program(t, "busybox"), filepath.Join(dir, "id")); err != nil {
			t.Fatal(err)
		}
		t.Setenv("PATH", dir)
		check(t)
	})
}
