// Package testenv lets a test say what it needs from the machine. Where that is missing the test
// skips and says why, except in CI, where it fails: a green CI means that every test ran.
package testenv

import (
	"os"
	"os/exec"
	"testing"
	"time"
)

// Lacks ends a test that cannot run on this machine.
func Lacks(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("needs %s, and no test may skip in CI", what)
	}
	t.Skipf("needs %s", what)
}

// Root ends the test unless it runs as root.
func Root(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		Lacks(t, "root")
	}
}

// Program returns the path of a program, and ends the test if it is not installed.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Lacks(t, "the program "+name)
	}
	return path
}

// Eventually waits until holds returns true. The deadline only ends a hang; it measures nothing.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for pause := time.Millisecond; !holds(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}
