//go:build !linux

package attach

import "io"

func fileSource(io.Reader, io.Writer) source { return nil }
