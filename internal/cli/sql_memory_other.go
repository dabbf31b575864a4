//go:build !linux

package cli

// spareMemory is what a laptop can give. These systems page a process out before they kill it.
func spareMemory() (int64, error) { return 8 << 30, nil }
