//go:build linux

package cgroup

// SpareMemory returns how many bytes this process may expect to use: what the machine has available,
// within the limits of its cgroups.
func SpareMemory() (int64, error) {
	mounts, err := ownCgroups()
	if err != nil {
		return 0, err
	}
	limit := mounts.capacity().Memory
	if available := field(read("/proc", "meminfo"), "MemAvailable:") << 10; available > 0 {
		return min(limit, available), nil
	}
	return limit, nil
}
