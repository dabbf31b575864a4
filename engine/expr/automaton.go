package expr

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// automaton tells whether a regular expression matches ASCII text, with one look-up for each byte.
// Package regexp follows every thread at every byte; here each set of threads is a state, made when
// a text first reaches it. Where that cannot tell, the verdict is undecided.
type automaton struct {
	program *syntax.Prog
	next    [][256]state // by state and byte
	threads [][]uint32   // by state: the instructions that wait for a character, or for the end
	atEnd   []bool       // by state: whether a text that ends there matches
	known   map[string]state
	start   state
}

type state uint8

const (
	unexplored state = iota
	undecided
	matched
	unmatched
	firstState

	maxStates = 256
)

func newAutomaton(program *syntax.Prog) *automaton {
	a := &automaton{
		program: program, known: map[string]state{}, start: undecided,
		next: make([][256]state, firstState), threads: make([][]uint32, firstState), atEnd: make([]bool, firstState),
	}
	looksRound := func(i syntax.Inst) bool {
		return i.Op == syntax.InstEmptyWidth && syntax.EmptyOp(i.Arg)&^(syntax.EmptyBeginText|syntax.EmptyEndText) != 0
	}
	if !slices.ContainsFunc(program.Inst, looksRound) {
		a.start = a.stateOf([]uint32{uint32(program.Start)}, syntax.EmptyBeginText)
	}
	return a
}

// verdict returns matched, unmatched or undecided.
func (a *automaton) verdict(s string) state {
	at := a.start
	for i := 0; i < len(s) && at >= firstState; i++ {
		to := a.next[at][s[i]]
		if to == unexplored {
			to = a.explore(at, s[i])
		}
		at = to
	}
	switch {
	case at < firstState:
		return at
	case s == "": // its end is also its beginning
		return undecided
	case a.atEnd[at]:
		return matched
	}
	return unmatched
}

func (a *automaton) explore(from state, b byte) state {
	to := undecided
	if b < utf8.RuneSelf {
		moved := []uint32{uint32(a.program.Start)} // a match may begin anywhere
		for _, pc := range a.threads[from] {
			if i := &a.program.Inst[pc]; i.Op != syntax.InstEmptyWidth && i.MatchRune(rune(b)) {
				moved = append(moved, i.Out)
			}
		}
		to = a.stateOf(moved, 0)
	}
	a.next[from][b] = to
	return to
}

func (a *automaton) stateOf(pcs []uint32, place syntax.EmptyOp) state {
	threads, matches := a.follow(pcs, place)
	switch {
	case matches:
		return matched
	case len(threads) == 0:
		return unmatched
	}
	key := fmt.Sprint(threads)
	if s, ok := a.known[key]; ok {
		return s
	}
	if len(a.next) == maxStates {
		return undecided
	}
	s := state(len(a.next))
	_, atEnd := a.follow(slices.Clone(threads), syntax.EmptyEndText)
	a.known[key], a.next, a.threads, a.atEnd = s, append(a.next, [256]state{}), append(a.threads, threads), append(a.atEnd, atEnd)
	return s
}

// follow runs threads as far as they go without a character. It uses up pcs.
func (a *automaton) follow(pcs []uint32, place syntax.EmptyOp) (waiting []uint32, matches bool) {
	seen := make([]bool, len(a.program.Inst))
	for len(pcs) > 0 {
		pc := pcs[len(pcs)-1]
		if pcs = pcs[:len(pcs)-1]; seen[pc] {
			continue
		}
		seen[pc] = true
		switch i := &a.program.Inst[pc]; i.Op {
		case syntax.InstMatch:
			return nil, true
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			pcs = append(pcs, i.Out, i.Arg)
		case syntax.InstCapture, syntax.InstNop:
			pcs = append(pcs, i.Out)
		case syntax.InstEmptyWidth:
			if unmet := syntax.EmptyOp(i.Arg) &^ place; unmet == 0 {
				pcs = append(pcs, i.Out)
			} else if unmet == syntax.EmptyEndText {
				waiting = append(waiting, pc)
			}
		default:
			waiting = append(waiting, pc)
		}
	}
	slices.Sort(waiting)
	return waiting, false
}
