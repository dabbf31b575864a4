// Package yamlfile reads YAML and JSON strictly, and writes them tidily. Every error names the file,
// the line and the key, and an unknown key is answered with the nearest known one.
//
// [Parse] gives a tree of [Node]. A value's type comes from the method that reads it, never from how
// it looks, so a user called 007 or no keeps that name. Readers need no error handling on the way: an
// absent key is a nil Node, which reads as zero, and the first fault is kept for [Node.Err].
//
//	root.Only("until", "jobs")
//	until := root.Get("until").Duration()
//	for _, job := range root.Get("jobs").List() {
//		users = append(users, job.Only("user", "tasks").Need("user").Text())
//	}
//	return root.Err()
package yamlfile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

type kind uint8

const (
	null kind = iota
	scalar
	list
	mapping
)

// Node is a value in a document: a mapping, a list, a single value, or nothing.
type Node struct {
	kind     kind
	text     string
	quoted   bool // it is text, whatever it looks like
	key      string
	line     int // 0 if it was not read from a file
	parent   *Node
	children []*Node

	file string // on the root
	err  error  // on the root
}

// Error is a fault at some place in a document.
type Error struct {
	File string // may be empty
	Line int    // may be 0
	Path string // "pools.low.weight"; may be empty
	Text string
}

func (e *Error) Error() string {
	place := e.File
	if e.Line > 0 {
		place = strings.TrimPrefix(e.File+":"+strconv.Itoa(e.Line), ":")
	}
	parts := slices.DeleteFunc([]string{place, e.Path, e.Text}, func(part string) bool { return part == "" })
	return strings.Join(parts, ": ")
}

func (n *Node) root() *Node {
	for n.parent != nil {
		n = n.parent
	}
	return n
}

// Err returns the first fault found anywhere in the node's document. It is an [*Error].
func (n *Node) Err() error {
	if n == nil {
		return nil
	}
	return n.root().err
}

// Failf records a fault in this node, unless one is recorded already or the node is absent.
func (n *Node) Failf(format string, args ...any) {
	if n != nil && n.Err() == nil {
		n.fail(n.path(), fmt.Sprintf(format, args...))
	}
}

// Reject is [Node.Failf] for an error whose text says by itself what it is about.
func (n *Node) Reject(err error) {
	if n != nil && err != nil {
		n.fail("", err.Error())
	}
}

func (n *Node) fail(path, text string) {
	if root := n.root(); root.err == nil {
		root.err = &Error{root.file, n.line, path, printable(text)}
	}
}

// printable keeps what a file holds from acting on a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

func (n *Node) path() string {
	switch {
	case n.parent == nil:
		return ""
	case n.parent.kind == list:
		return fmt.Sprintf("%s[%d]", n.parent.path(), slices.Index(n.parent.children, n))
	}
	return strings.TrimPrefix(fmt.Sprintf("%s.%.200s", n.parent.path(), printable(n.key)), ".")
}

// Position returns the node's file and line, as far as it has them.
func (n *Node) Position() (file string, line int) {
	if n == nil {
		return "", 0
	}
	return n.root().file, n.line
}

// Key returns the key under which the node stands in a mapping.
func (n *Node) Key() string { return n.key }

// IsMap reports whether the node is a mapping.
func (n *Node) IsMap() bool { return n != nil && n.kind == mapping }

// IsList reports whether the node is a list.
func (n *Node) IsList() bool { return n != nil && n.kind == list }

// IsNull reports whether the node is present but has no value.
func (n *Node) IsNull() bool { return n != nil && n.kind == null }

// Is reports whether the node is that word, in any case.
func (n *Node) Is(word string) bool {
	return n != nil && n.kind == scalar && strings.EqualFold(n.text, word)
}

// expect reports whether the node is present and of that kind. Another kind is a fault.
func (n *Node) expect(want kind, wanted string) bool {
	switch {
	case n == nil:
		return false
	case n.kind == null:
		n.Failf("has no value; give %s, or remove it (is the file cut short?)", wanted)
	case n.kind == want:
		return true
	case n.kind == scalar:
		n.Failf("expected %s, but found %.60q", wanted, n.text)
	case n.kind == list:
		n.Failf("expected %s, but found a list", wanted)
	default:
		n.Failf("expected %s, but found keys and values", wanted)
	}
	return false
}

// List returns the items of a list.
func (n *Node) List() []*Node {
	if !n.expect(list, "a list, as in [a, b]") {
		return nil
	}
	return n.children
}

// Entries returns the values of a mapping, in order. Each knows its [Node.Key].
func (n *Node) Entries() []*Node {
	if !n.expect(mapping, "keys and values, as in {key: value}") {
		return nil
	}
	return n.children
}

// Get returns the value of a key, or nil if there is none. It finds no fault: see [Node.Only].
func (n *Node) Get(key string) *Node {
	if n.IsMap() {
		for _, child := range n.children {
			if child.key == key {
				return child
			}
		}
	}
	return nil
}

// Need is [Node.Get] for a key whose absence is a fault.
func (n *Node) Need(key string) *Node {
	child := n.Get(key)
	if child == nil {
		n.Failf("the key %q is missing; add it", key)
	}
	return child
}

// Closest follows keys down from n as far as they go, and returns the last node reached.
func (n *Node) Closest(keys ...string) *Node {
	for _, key := range keys {
		child := n.Get(key)
		if child == nil {
			break
		}
		n = child
	}
	return n
}

// Only checks that n is a mapping with no other keys than these, and returns n.
func (n *Node) Only(keys ...string) *Node {
	for _, child := range n.Entries() {
		if slices.Contains(keys, child.key) {
			continue
		}
		mend := Suggest(child.key, keys)
		if strings.IndexFunc(child.key, unicode.IsDigit) == 0 && child.kind == null {
			mend = "a comma ends a value, so write decimals with a point (1.5)"
		} else if key, _, glued := strings.Cut(child.key, ":"); glued && slices.Contains(keys, key) {
			mend = "put a space after the colon"
		}
		child.fail(n.path(), fmt.Sprintf("unknown key %.60q; %s", child.key, mend))
		break
	}
	return n
}

// Suggest returns the mend for a word that is not among the choices: the one that it is most like,
// or all of them if it is like none.
func Suggest(word string, choices []string) string {
	if nearest := Nearest(word, choices); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "use one of " + strings.Join(choices, ", ")
}

// Nearest returns the choice that word is most like, or none if it is like none.
func Nearest(word string, choices []string) string {
	word = strings.ToLower(word[:min(len(word), 100)])
	nearest, least := "", max(len(word)/3, 2)+1
	for _, choice := range choices {
		distance := levenshtein.ComputeDistance(word, strings.ToLower(choice))
		if len(word) > 3 && strings.Contains(choice, word) {
			distance = min(distance, 2)
		}
		if distance < least {
			nearest, least = choice, distance
		}
	}
	return nearest
}
