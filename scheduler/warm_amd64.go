package scheduler

import "unsafe"

//go:noescape
func prefetch(from unsafe.Pointer, size uintptr)
