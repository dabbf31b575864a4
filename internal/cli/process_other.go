//go:build !unix

package cli

func umask() *uint32 { return nil }

func mayExecute(string) bool { return true }

func dieOfInterrupt() {}
