//go:build linux

// Package guest runs a test's shell script in a throwaway virtual machine where cgroup v2 alone
// is mounted, whatever the host has. It needs no privilege and no network. Start reading at [Run].
//
// The script runs as root under busybox, in the cgroup /login/shell, which also holds its parent
// shell and has no controllers, as on a machine where nothing manages cgroups. The users are ann
// (also in group high), bob (also in medium) and cat. Beside busybox's commands it has:
//
//	as USER SCRIPT          runs SCRIPT as USER, who may write to no cgroup
//	delegated USER SCRIPT   the same, beneath a cgroup that is delegated to USER
package guest

import (
	"bytes"
	"context"
	"debug/elf"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/allot/allot/internal/testenv"
)

// hangTimeout only ends a hang; it measures nothing.
const hangTimeout = 8 * time.Minute

//go:embed root
var skeleton embed.FS

// Run boots a guest with the given static programs on its PATH, under their base names, and runs
// script with `sh -e`. It returns what the script wrote to stdout and stderr, and ends the test
// unless it exits 0.
func Run(t testing.TB, script string, programs ...string) string {
	t.Helper()
	qemu, kernel := need(t)
	dir := t.TempDir()
	must(t, pack(dir, script, testenv.Program(t, "busybox"), programs))

	ctx, cancel := context.WithTimeout(t.Context(), hangTimeout)
	defer cancel()
	// With a thread for each CPU, QEMU 7.2 can hang when the kernel patches its own code, as it does
	// for the first CPU cap or freeze.
	//
	// The kernel, the script and its exit status each have a serial port, so none garbles another.
	cmd := exec.CommandContext(ctx, qemu, "-accel", "tcg,thread=single", "-cpu", "max", "-smp", "2", "-m", "1536",
		"-nodefaults", "-display", "none", "-no-reboot", "-kernel", kernel, "-initrd", "initrd",
		"-serial", "file:console", "-serial", "file:output", "-serial", "file:status",
		"-append", "console=ttyS0 quiet panic=-1 softlockup_panic=1 mitigations=off cryptomgr.notests")
	cmd.Dir = dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread() // it is the death of the thread that sends that signal
	defer runtime.UnlockOSThread()
	complaint, err := cmd.CombinedOutput()

	port := func(name string) string {
		text, _ := os.ReadFile(filepath.Join(dir, name))
		return string(text)
	}
	output := port("output")
	switch status := strings.TrimSpace(port("status")); status {
	case "0":
	case "":
		t.Fatalf("the guest did not finish (%v) %s\noutput:\n%s\nconsole:\n%s", err, complaint, output, port("console"))
	default:
		t.Fatalf("the script exited %s in the guest:\n%s", status, output)
	}
	return output
}

// Build compiles a main package for the guest, and returns the program, named after the package.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	return compile(t, filepath.Base(pkg), pkg, "build")
}

// Tests returns the calling package's own tests as a program for the guest, called "tests". A test
// that boots a guest is skipped there; see [Inside].
func Tests(t testing.TB) string {
	t.Helper()
	need(t)
	self, err := os.Executable()
	must(t, err)
	if !isStatic(self) {
		return compile(t, "tests", ".", "test", "-c")
	}
	link := filepath.Join(t.TempDir(), "tests")
	must(t, os.Symlink(self, link))
	return link
}

// Inside reports whether this process runs in a guest.
func Inside() bool { return os.Getenv("ALLOT_TEST_GUEST") != "" }

func compile(t testing.TB, name, pkg string, verb ...string) string {
	t.Helper()
	need(t)
	program := filepath.Join(t.TempDir(), name)
	cmd := exec.Command(testenv.Program(t, "go"), append(verb, "-ldflags=-s -w", "-o", program, pkg)...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("cannot build %s: %v\n%s", pkg, err, out)
	}
	return program
}

// need ends the test unless this machine can boot a guest.
func need(t testing.TB) (qemu, kernel string) {
	t.Helper()
	if Inside() {
		t.Skip("this is the guest")
	}
	if runtime.GOARCH != "amd64" {
		testenv.Lacks(t, "an x86-64 machine")
	}
	qemu = testenv.Program(t, "qemu-system-x86_64")
	testenv.Program(t, "cpio")
	if !isStatic(testenv.Program(t, "busybox")) {
		testenv.Lacks(t, "a static busybox (Debian's busybox-static)")
	}
	if kernel = os.Getenv("ALLOT_TEST_KERNEL"); kernel == "" {
		kernel = filepath.Join(os.Getenv("HOME"), ".cache", "allot", "vmlinuz")
	}
	kernel, err := filepath.Abs(kernel)
	must(t, err)
	if !isReadable(kernel) {
		testenv.Lacks(t, "a kernel at "+kernel+" (run .ci/fetch-kernel, or set ALLOT_TEST_KERNEL)")
	}
	return qemu, kernel
}

func isReadable(path string) bool {
	file, err := os.Open(path)
	return err == nil && file.Close() == nil
}

func isStatic(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}

// pack writes the guest's whole file system to dir/initrd.
func pack(dir, script, busybox string, programs []string) error {
	root := filepath.Join(dir, "root")
	if err := os.CopyFS(dir, skeleton); err != nil {
		return err
	}
	files := map[string][]byte{"script": []byte(script)}
	for _, program := range append([]string{busybox}, programs...) {
		text, err := os.ReadFile(program)
		if err != nil {
			return err
		}
		files["usr/bin/"+filepath.Base(program)] = text
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(root, name), text, 0o600); err != nil {
			return err
		}
	}
	var names, complaint bytes.Buffer
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		fmt.Fprintln(&names, name)
		return os.Chmod(filepath.Join(root, name), 0o755) // embedding keeps no modes
	})
	if err != nil {
		return err
	}
	cpio := exec.Command("cpio", "--create", "--format=newc", "--owner=0:0", "--file=../initrd")
	cpio.Dir, cpio.Stdin, cpio.Stderr = root, &names, &complaint
	if err := cpio.Run(); err != nil {
		return fmt.Errorf("cpio: %w: %s", err, &complaint)
	}
	return nil
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
