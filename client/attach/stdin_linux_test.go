package attach

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"
)

// TestMain makes the test binary, on request, a client whose job prints the first input that it gets.
func TestMain(m *testing.M) {
	if os.Getenv("ATTACH_TEST_CLIENT") == "" {
		os.Exit(m.Run())
	}
	job := NewJob(JobState{})
	go func() {
		job.Write(Stdout, fmt.Appendf(nil, "job has %q\n", job.Peek(Stdin)))
		exit(job, Status{})
	}()
	if _, err := (Client{Dial: dialer(job, nil), Stdin: os.Stdin, Stdout: os.Stdout}).Run(context.Background()); err != nil {
		os.Exit(1)
	}
}

func TestABackgroundClientLeavesTheTerminalAlone(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	// The input lies unread for longer than the client holds back. If the client touched it, the
	// kernel would stop the client, and jobs would say so.
	shell := exec.Command("sh", "-mc", `"$0" & sleep 1; read a; echo "shell has $a"; jobs; fg >/dev/null`, self)
	shell.Env = append(os.Environ(), "ATTACH_TEST_CLIENT=1")
	terminal, err := pty.Start(shell)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	if _, err := io.WriteString(terminal, "first\nsecond\n"); err != nil {
		t.Fatal(err)
	}
	screen, _ := io.ReadAll(terminal) // ends with EIO
	if err := shell.Wait(); err != nil {
		t.Error(err)
	}
	for _, want := range []string{"shell has first", "Running", `job has "second\n"`} {
		if !strings.Contains(string(screen), want) {
			t.Errorf("%q is not on the screen:\n%s", want, screen)
		}
	}
}
