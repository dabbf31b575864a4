package cli

import "github.com/allot/allot/internal/cgroup"

func spareMemory() (int64, error) { return cgroup.SpareMemory() }
