package table

import (
	"errors"

	"github.com/allot/allot/engine/column"
)

// errCycle means that a column was being Packed by mistake, and is to be loaded afresh.
var errCycle = errors.New("the strings of a column come round again")

// A landmark is a stretch of strings from a column that seems near-unique. A table that lists the
// same million customers for each day seems so in any one place; what tells is to pass them again.
type landmark struct{ strings *column.Dictionary }

const landmarkSize = 1024

// newLandmark takes the first strings of values, and returns the rest.
func newLandmark(values []string) (_ *landmark, rest []string) {
	var codes [landmarkSize]uint32
	m, n := &landmark{strings: column.NewDictionary()}, min(len(values), landmarkSize)
	m.strings.Intern(codes[:], values[:n])
	return m, values[n:]
}

// isIn reports whether values hold a good part of the stretch, in its order. It looks at few of them.
func (m *landmark) isIn(values []string) bool {
	const stride, enough = 64, 8
	var last uint32
	for i, streak := 0, 0; i < len(values); i += stride {
		code, _ := m.strings.Find(values[i])
		if streak++; code <= last {
			streak = 0
		}
		if last = code; streak == enough {
			return true
		}
	}
	return false
}
