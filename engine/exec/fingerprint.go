package exec

import (
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"slices"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/vector"
	"github.com/allot/allot/engine/work"
)

// shortString is the longest string that is its own fingerprint.
const shortString = 7

// fingerprint stands for a string in a key, so that keys have one size and compare as numbers.
// Long strings are hashed, and [witnesses] make sure that no two have been taken for one.
func fingerprint(seed maphash.Seed, s string) uint64 {
	if len(s) > shortString {
		return hashString(seed, s) | 1<<63
	}
	word := uint64(len(s))
	for i := range len(s) {
		word = word<<8 | uint64(s[i])
	}
	return word
}

// hashString is a variable so that a test can make it collide.
var hashString = maphash.String

// errCollision means that two strings had one fingerprint. The work is done again with another seed.
var errCollision = errors.New("two strings have one fingerprint")

// shelves holds the strings of one key, for as long as the query runs: in the chunks that they came
// in, if those are cached, and else as copies, in a list for each thread.
type shelves struct {
	lists   []column.Strings
	memory  []holding // by worker
	scanned *field    // whose Packed chunks are the last of lists, if any
}

// listsApart keeps the threads' lists out of each other's cache lines.
const listsApart = 3

func (r *Run) newShelves(workers int) *shelves {
	return &shelves{lists: make([]column.Strings, 1+workers*listsApart), memory: slices.Repeat([]holding{{run: r}}, workers)}
}

func (p *pass) shelvesFor(e *expr.Expr) *shelves {
	s := p.newShelves(p.team.Size)
	if f := p.fieldOf(e); f != nil && f.isScanned() && p.cached {
		s.scanned = f
		for _, c := range p.chunks[f.slot] {
			s.lists = append(s.lists, c.Text)
		}
	}
	return s
}

// copy keeps a string in a worker's list.
func (s *shelves) copy(worker int, text string) (column.Ref, error) {
	at := 1 + worker*listsApart
	list := &s.lists[at]
	if len(list.Data)+len(text) > cap(list.Data) || len(list.Ends) == cap(list.Ends) {
		if int64(len(list.Data))+int64(len(text)) > math.MaxUint32 {
			return column.Ref{}, fmt.Errorf("%w: the strings of one key pass 4 GiB; filter more, or use a shorter key", work.ErrMemory)
		}
		if err := s.memory[worker].cover(2 * int64(len(list.Data)+len(text)+4*len(list.Ends))); err != nil {
			return column.Ref{}, err
		}
		list.Data = slices.Grow(list.Data, len(list.Data)+len(text))
		list.Ends = slices.Grow(extend(list.Ends, 1), len(list.Ends)+1)
	}
	list.Add(text)
	return column.Ref{List: uint32(at), Number: uint32(list.Len() - 1)}, nil
}

// witnesses knows one string for each key, and checks all others with the key against it.
type witnesses struct {
	*shelves
	refs     []column.Ref
	collided bool
}

func (w *witnesses) grow(keys int) { w.refs = extend(w.refs, keys) }

func (w *witnesses) agrees(key uint32, text string) bool {
	return len(text) <= shortString || w.refs[key].In(w.lists) == text
}

// see takes the strings of v that are not NULL. If they are in a list already, rows says where.
func (w *witnesses) see(worker int, keys []uint32, v *vector.Vector, list int, rows []uint32) (err error) {
	for i, text := range v.Strings {
		switch key := keys[i]; {
		case v.IsNull(i):
		case w.refs[key].List != 0:
			if !w.agrees(key, text) {
				return errCollision
			}
		case rows != nil:
			w.refs[key] = column.Ref{List: uint32(list), Number: rows[i]}
		default:
			if w.refs[key], err = w.copy(worker, text); err != nil {
				return err
			}
		}
	}
	return nil
}

// keyTexts is the accumulator that keeps the strings of a group key.
type keyTexts struct {
	witnesses
	key *expr.Expr
}

func (k *keyTexts) add(b *batch, groups []uint32) error {
	v, err := b.eval(k.key)
	if err != nil {
		return err
	}
	if k.scanned == nil || b.chunk(k.scanned).Form != column.Packed {
		return k.see(b.worker, groups, v, 0, nil)
	}
	return k.see(b.worker, groups, v, len(k.lists)-len(b.pass.numbers)+b.at, b.picked(scannedSide))
}

func (k *keyTexts) merge(other accumulator, from, to []uint32) {
	others := other.(*keyTexts).refs
	for i, group := range from {
		if ref := &k.refs[to[i]]; ref.List == 0 {
			*ref = others[group]
		} else if ref.In(k.lists) != others[group].In(k.lists) {
			k.collided = true
		}
	}
}
