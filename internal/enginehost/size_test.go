//go:build linux

package enginehost

import (
	"testing"

	"github.com/allot/allot/pools"
)

func TestASlotLeavesEveryThreadRoomToDecode(t *testing.T) {
	f := func(vcores, memory int64, cache float64, wantCache, wantBudget int64) {
		t.Helper()
		size := SizeFor(pools.Resources{VCores: vcores * pools.VCore, Memory: memory}, cache)
		if size.CacheCapacity/mebibyte != wantCache || size.Budget/mebibyte != wantBudget {
			t.Errorf("%d vcores and %d MiB give %d MiB of cache and %d MiB to work in", vcores, memory, size.CacheCapacity/mebibyte, size.Budget/mebibyte)
		}
	}
	f(2, 4096, DefaultCache, 3276, 655)
	f(32, 4096, DefaultCache, 2979, 580)
	f(2, 256, DefaultCache, 168, 31)
	f(8, MinMemory, DefaultCache, 27, 4)
}
