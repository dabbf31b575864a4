package expr

import "errors"

// A search may take as many steps as its text has bytes times its pattern has parts, and nothing can
// stop it halfway. These bound one search, and so how long a cancelled query can hold its thread.
const (
	maxPatternBytes = 10_000
	maxSteps        = 1 << 28
	maxFoldedSteps  = 1 << 12 // a longer search of constants waits for the query to run, when it can be cancelled
	quickSteps      = 1 << 14 // a whole batch of such searches is soon over
)

var (
	errLongPattern = errors.New("a pattern may have at most 10,000 bytes")
	errLongSearch  = errors.New("a text's length times its pattern's size may be at most 268,435,456; shorten the pattern, or cut the text with left()")
)

// allowSearch is asked before each search that may try a pattern of so many parts at every place in s.
func (c *call) allowSearch(s string, parts int) error {
	switch steps := int64(len(s)) * int64(parts); {
	case steps > c.evaluator.mostSteps:
		return errLongSearch
	case steps > quickSteps:
		return c.evaluator.interruption()
	}
	return nil
}

func (ev *Evaluator) interruption() error {
	if ev.Interrupt == nil {
		return nil
	}
	return ev.Interrupt()
}
