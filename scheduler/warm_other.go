//go:build !amd64

package scheduler

import "unsafe"

func prefetch(unsafe.Pointer, uintptr) {}
