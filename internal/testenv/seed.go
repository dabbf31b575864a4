package testenv

import (
	"flag"
	"testing"
)

// Seeded runs a package's tests with its property tests on a fixed seed, so that every run tries
// the same cases and leaves no files. Call it from TestMain. -rapid.seed=0 draws a new seed.
func Seeded(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}
