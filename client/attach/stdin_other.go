//go:build !linux

package attach

import "io"

func fileSource(io.Reader) source { return nil }
