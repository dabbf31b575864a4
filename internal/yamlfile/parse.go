package yamlfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/allot/allot/internal/units"
)

// Limits that keep a document from costing far more than its size suggests.
const (
	maxDepth   = 64
	maxKeys    = 10_000    // in one mapping; the parser's time grows with their square
	maxAliased = 1_000_000 // values that aliases expand to, in all
)

// ReadFile returns the bytes of a file or a pipe, unless it holds more than limit MiB.
func ReadFile(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit<<20+1))
	if err != nil {
		return nil, err
	}
	return data, CheckSize(path, data, limit)
}

// CheckSize refuses data of more than limit MiB.
func CheckSize(name string, data []byte, limit int64) error {
	if int64(len(data)) > limit<<20 {
		return &Error{File: name, Text: "it is larger than the limit of " + units.FormatSize(limit) + "; is it the right file?"}
	}
	return nil
}

// Decode drops a byte order mark, and turns the UTF-16 that one may announce into UTF-8.
func Decode(data []byte) []byte {
	// These decoders put a replacement character for what they cannot read, and never fail.
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text
}

// Parse reads one YAML or JSON document, with its aliases and merge keys expanded.
// name is for errors, which are of type [*Error].
func Parse(name string, data []byte) (*Node, error) {
	data = Decode(data)
	if json.Valid(data) { // JSON may be indented with tabs, and has no others
		data = bytes.ReplaceAll(data, []byte("\t"), []byte(" "))
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	body, err := parse(text)
	if err != nil {
		err.File, err.Text = name, printable(err.Text)
		return nil, err
	}
	root := &Node{file: name}
	(&converter{anchors: map[string]*Node{}}).fill(root, body)
	if root.err != nil {
		return nil, root.err
	}
	return root, nil
}

// parse returns the body of the only document in text.
func parse(text string) (ast.Node, *Error) {
	if err := checkText(text); err != nil {
		return nil, err
	}
	tokens := lexer.Tokenize(text)
	if err := cmp.Or(checkTokens(tokens), checkWidth(tokens)); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, syntaxError(err, text)
	}
	for _, doc := range file.Docs {
		if doc.Body != nil && doc.Body.Type() != ast.DirectiveType {
			return doc.Body, nil
		}
	}
	return nil, &Error{Line: 1, Text: "it is empty, or holds only comments; if that is meant, write {}"}
}

func checkText(text string) *Error {
	for at, r := range text {
		if r < ' ' && r != '\n' && r != '\t' || r == utf8.RuneError && !strings.HasPrefix(text[at:], string(utf8.RuneError)) {
			return &Error{Line: strings.Count(text[:at], "\n") + 1,
				Text: fmt.Sprintf("the byte 0x%02x is not text; save the file as UTF-8", text[at])}
		}
	}
	return nil
}

// checkWidth refuses a mapping with too many keys. Outside brackets each begins a line, in one column.
func checkWidth(tokens token.Tokens) *Error {
	type level struct{ column, keys int }
	var open []level
	var brackets int
	for i, t := range tokens {
		brackets += opens(t)
		if brackets > 0 || i > 0 && tokens[i-1].Position.Line == t.Position.Line || t.Type == token.CommentType {
			continue
		}
		open = slices.DeleteFunc(open, func(l level) bool { return l.column > t.Position.Column })
		if len(open) == 0 || open[len(open)-1].column < t.Position.Column {
			open = append(open, level{column: t.Position.Column})
		}
		if inner := &open[len(open)-1]; t.NextType() == token.MappingValueType {
			if inner.keys++; inner.keys > maxKeys {
				return &Error{Line: t.Position.Line, Text: tooManyKeys()}
			}
		}
	}
	return nil
}

// opens returns 1 for an opening bracket, -1 for a closing one, and else 0.
func opens(t *token.Token) int {
	switch t.Type {
	case token.SequenceStartType, token.MappingStartType:
		return 1
	case token.SequenceEndType, token.MappingEndType:
		return -1
	default:
		return 0
	}
}

func tooManyKeys() string {
	return fmt.Sprintf("more than %d keys stand side by side; group them under others", maxKeys)
}

// checkTokens refuses a second document, and nesting so deep that the parser would crawl.
func checkTokens(tokens token.Tokens) *Error {
	var brackets, dashes, line, directive int
	var begun, ended bool
	for _, t := range tokens {
		if t.Position.Line != line {
			line, dashes = t.Position.Line, 0
		}
		switch t.Type {
		case token.CommentType:
			continue
		case token.DirectiveType:
			directive = line
		case token.DocumentHeaderType, token.DocumentEndType:
			ended = begun
			continue
		case token.SequenceEntryType, token.MappingKeyType:
			dashes++
		default:
			brackets += opens(t)
		}
		if ended {
			return &Error{Line: line, Text: "a second document begins here; merge the two, and remove the --- between them"}
		}
		if brackets+dashes > maxDepth {
			return &Error{Line: line, Text: fmt.Sprintf("it is nested more than %d deep; flatten it", maxDepth)}
		}
		begun = begun || line != directive
	}
	return nil
}

func syntaxError(err error, text string) *Error {
	located, ok := errors.AsType[yaml.Error](err)
	if !ok || located.GetToken() == nil {
		return &Error{Text: "not valid YAML: " + err.Error()}
	}
	line, mend := located.GetToken().Position.Line, "check the indentation, brackets and quotes here, and that the file is not cut short"
	lines := strings.Split(text, "\n")
	switch near := strings.Join(lines[min(max(line-1, 0), len(lines)):min(line+1, len(lines))], "\n"); {
	case strings.HasPrefix(strings.TrimLeft(near, " "), "\t"):
		mend = "indent with spaces, not tabs"
	case strings.Contains(near, "\u00a0"):
		mend = "there is a no-break space here, as from a web page; type a plain one"
	}
	return &Error{Line: line, Text: fmt.Sprintf("not valid YAML (%.200s); %s", strings.ReplaceAll(located.GetMessage(), "\t", `\t`), mend)}
}

// converter turns the parser's tree into ours.
type converter struct {
	anchors map[string]*Node
	aliased int
}

func (c *converter) fill(n *Node, from ast.Node) {
	if from == nil || n.Err() != nil {
		return
	}
	if n.line == 0 {
		n.line = from.GetToken().Position.Line
	}
	switch from := from.(type) {
	case *ast.NullNode:
	case *ast.MappingNode:
		c.fillMap(n, from.Values)
	case *ast.MappingValueNode:
		c.fillMap(n, []*ast.MappingValueNode{from})
	case *ast.SequenceNode:
		n.kind = list
		for _, item := range from.Values {
			c.fill(n.adopt("", &Node{}), item)
		}
	case *ast.AnchorNode:
		c.fill(n, from.Value)
		c.anchors[from.Name.GetToken().Value] = n // only now, so that it cannot hold itself
	case *ast.AliasNode:
		c.expand(n, from.Value.GetToken().Value)
	case *ast.TagNode:
		if !strings.HasPrefix(from.Start.Value, "!!") {
			n.Failf("the tag %.60q is not supported; remove it, or put the value in quotes", from.Start.Value)
		}
		c.fill(n, from.Value)
	case *ast.LiteralNode:
		n.kind, n.text, n.quoted = scalar, strings.TrimSuffix(from.Value.Value, "\n"), true
	case *ast.StringNode:
		n.kind, n.text, n.quoted = scalar, from.Value, true
	default:
		n.kind, n.text = scalar, from.GetToken().Value
	}
}

func (c *converter) expand(n *Node, name string) {
	anchor := c.anchors[name]
	if anchor == nil {
		n.Failf("*%.60s refers to no anchor above it; if it is meant as text, put it in quotes", name)
		return
	}
	if c.aliased += anchor.size(); c.aliased > maxAliased {
		n.Failf("aliases expand to more than %d values; use fewer", maxAliased)
		return
	}
	n.kind, n.text, n.quoted = anchor.kind, anchor.text, anchor.quoted
	for _, child := range anchor.children {
		n.adopt(child.key, child.copy(true))
	}
}

func (n *Node) size() int {
	size := 1
	for _, child := range n.children {
		size += child.size()
	}
	return size
}

func (c *converter) fillMap(n *Node, pairs []*ast.MappingValueNode) {
	if n.kind = mapping; len(pairs) > maxKeys { // on one line they parse quickly, but could not be written back
		n.Failf("%s", tooManyKeys())
	}
	lines := make(map[string]int, len(pairs))
	var merged []*Node
	for _, pair := range pairs {
		key := &Node{parent: n}
		if c.fill(key, pair.Key); key.kind == null {
			key.text = pair.Key.GetToken().Value
		}
		if _, explicit := pair.Key.(*ast.MappingKeyNode); explicit || key.kind > scalar {
			key.fail(n.path(), "a key must be a plain word, followed by a colon")
		}
		value := &Node{parent: n, key: key.text, line: key.line}
		c.fill(value, pair.Value)
		switch first, twice := lines[key.text]; {
		case pair.Key.IsMergeKey() && value.IsList():
			merged = append(merged, value.children...)
		case pair.Key.IsMergeKey():
			merged = append(merged, value)
		case twice:
			value.Failf("is given twice, here and on line %d; keep one", first)
		default:
			lines[key.text] = key.line
			n.adopt(key.text, value)
		}
	}
	for _, source := range merged {
		for _, value := range source.Entries() {
			if _, set := lines[value.key]; !set {
				lines[value.key] = value.line
				n.adopt(value.key, value.copy(true))
			}
		}
	}
}
