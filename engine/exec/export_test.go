package exec

import (
	"hash/maphash"
	"sync"
	"testing"
)

// Collide gives all long strings one fingerprint under the first seed that is used. It returns a
// function that says how many seeds have been.
func Collide(t *testing.T) (seeds func() int) {
	var mutex sync.Mutex
	used := map[maphash.Seed]int{}
	hashString = func(seed maphash.Seed, s string) uint64 {
		mutex.Lock()
		defer mutex.Unlock()
		if _, ok := used[seed]; !ok {
			used[seed] = len(used)
		}
		return maphash.String(seed, s) * uint64(min(used[seed], 1))
	}
	t.Cleanup(func() { hashString = maphash.String })
	return func() int { return len(used) }
}
