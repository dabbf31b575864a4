//go:build unix

package attach

import "syscall"

func signalNumbers() []signalNumber {
	return []signalNumber{
		{syscall.SIGHUP, 1}, {syscall.SIGINT, 2}, {syscall.SIGQUIT, 3}, {syscall.SIGUSR1, 10},
		{syscall.SIGUSR2, 12}, {syscall.SIGALRM, 14}, {syscall.SIGTERM, 15},
	}
}
