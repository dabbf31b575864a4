//go:build !unix

package attach

import "syscall"

func signalNumbers() []signalNumber {
	return []signalNumber{{syscall.SIGINT, 2}, {syscall.SIGTERM, 15}}
}
