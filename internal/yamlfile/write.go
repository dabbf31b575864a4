package yamlfile

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// NewMap returns an empty mapping.
func NewMap() *Node { return &Node{kind: mapping} }

// NewList returns a list of the items.
func NewList(items ...*Node) *Node {
	n := &Node{kind: list}
	for _, item := range items {
		n.adopt("", item)
	}
	return n
}

// NewText returns a value that is written as text, whatever it looks like.
func NewText(text string) *Node { return &Node{kind: scalar, text: text, quoted: true} }

// NewNumber returns a finite number.
func NewNumber(value float64) *Node {
	return &Node{kind: scalar, text: strconv.FormatFloat(value, 'f', -1, 64)}
}

// NewBool returns true or false.
func NewBool(value bool) *Node { return &Node{kind: scalar, text: strconv.FormatBool(value)} }

func (n *Node) adopt(key string, child *Node) *Node {
	child.parent, child.key = n, key
	n.children = append(n.children, child)
	return child
}

// Set gives a key of the mapping n a value that is in no other document, and returns n.
// A nil value removes the key.
func (n *Node) Set(key string, value *Node) *Node {
	switch i := slices.IndexFunc(n.children, func(child *Node) bool { return child.key == key }); {
	case i >= 0 && value == nil:
		n.children = slices.Delete(n.children, i, i+1)
	case i >= 0:
		value.parent, value.key, n.children[i] = n, key, value
	case value != nil:
		n.adopt(key, value)
	}
	return n
}

// Clone returns a copy of n that is a document of its own, with no file or lines.
func (n *Node) Clone() *Node {
	if n == nil {
		return nil
	}
	return n.copy(false)
}

func (n *Node) copy(withLines bool) *Node {
	clone := &Node{kind: n.kind, text: n.text, quoted: n.quoted}
	if withLines {
		clone.line = n.line
	}
	for _, child := range n.children {
		clone.adopt(child.key, child.copy(withLines))
	}
	return clone
}

// MarshalJSON writes the node with its keys in order.
func (n *Node) MarshalJSON() ([]byte, error) {
	return []byte(n.flow(func(text string) string {
		quoted, _ := json.Marshal(text) // a string always can be
		return string(quoted)
	})), nil
}

// flow writes the node on one line.
func (n *Node) flow(quote func(string) string) string {
	parts := make([]string, len(n.children))
	for i, child := range n.children {
		if parts[i] = child.flow(quote); n.kind == mapping {
			parts[i] = quote(child.key) + ": " + parts[i]
		}
	}
	switch {
	case n.kind == null:
		return "null"
	case n.kind == mapping:
		return "{" + strings.Join(parts, ", ") + "}"
	case n.kind == list:
		return "[" + strings.Join(parts, ", ") + "]"
	case n.quoted || !json.Valid([]byte(n.text)):
		return quote(n.text)
	}
	return n.text
}

// quoteYAML quotes text unless every YAML reader would take it for text.
func quoteYAML(text string) string {
	isWord := func(r rune) bool { return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) }
	plain := strings.IndexFunc(text, isWord) == 0 &&
		!strings.ContainsFunc(text, func(r rune) bool { return !isWord(r) && !strings.ContainsRune("_-./%", r) })
	lower := strings.ToLower(text)
	numeric := plain && unicode.IsDigit(rune(text[0])) &&
		(strings.Trim(lower, "0123456789_.-e") == "" || text[0] == '0' && strings.IndexAny(lower, "xob") == 1)
	if !plain || numeric || slices.Contains([]string{"true", "false", "yes", "no", "on", "off", "y", "n", "null"}, lower) {
		return strconv.Quote(text)
	}
	return text
}

// YAML writes the mapping n as a file. A value stays on its key's line if it is short and shallow,
// unless expand, which is asked about each mapping, says otherwise.
func (n *Node) YAML(expand func(*Node) bool) []byte {
	var out strings.Builder
	n.block(&out, "", expand)
	return []byte(out.String())
}

func (n *Node) block(out *strings.Builder, indent string, expand func(*Node) bool) {
	const width = 100
	for _, child := range n.children {
		lead := indent + "-"
		if n.kind == mapping {
			lead = indent + quoteYAML(child.key) + ":"
		}
		line := lead + " " + child.flow(quoteYAML)
		deep := slices.ContainsFunc(child.children, (*Node).IsMap) || child.IsMap() && expand(child) || len(line) > width
		if n.kind == list || len(child.children) == 0 || !deep {
			out.WriteString(line + "\n")
			continue
		}
		out.WriteString(lead + "\n")
		child.block(out, indent+"  ", expand)
	}
}
