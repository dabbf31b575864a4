// Package placement decides which pool a submission lands in, and says why.
package placement

import (
	"errors"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/pools"
)

// Rule is one step of a placement policy.
type Rule struct{}

// Result is where a submission lands.
type Result struct {
	Pool *pools.Pool
}

// Validate reports what is wrong with a list of rules.
func Validate(_ []Rule, _ *pools.Tree) error { return nil }

// Place applies the rules in order, then checks that id may submit to the pool that they name.
func Place(_ []Rule, _ *pools.Tree, _ acl.Identity, _ string) (Result, error) {
	return Result{}, errors.ErrUnsupported
}
