package yarn

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/allot/allot/internal/yamlfile"
)

// maxDepth is beyond any file that YARN's pools and rules can make.
const maxDepth = 64

// report gathers the notes of an import, and its first error.
type report struct {
	notes []Note
	err   error
}

func (r *report) fail(file string, line int, text string) {
	if r.err == nil {
		r.err = &yamlfile.Error{File: file, Line: line, Text: text}
	}
}

// element is an XML element that knows where it stands. Its methods take nil for one that is absent.
type element struct {
	name       string
	label      string // what notes and errors call it
	attributes map[string]string
	text       []byte // untrimmed, since blanks count in an access list
	children   []*element

	file   string
	line   int
	report *report
}

// IsXML reports whether data is meant as XML, well formed or not.
func IsXML(data []byte) bool {
	text := bytes.TrimSpace(yamlfile.Decode(data))
	return bytes.HasPrefix(text, []byte("<")) && !bytes.HasPrefix(text, []byte("<<"))
}

// parse returns the top element of a file, which must be called want. After a fault it may be nil.
func (r *report) parse(file File, want string) *element {
	decoder := xml.NewDecoder(bytes.NewReader(yamlfile.Decode(file.Data)))
	// Whatever the declared encoding, ASCII reads the same, and comments are not read at all.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	document := &element{}
	for open := []*element{document}; r.err == nil; {
		line, _ := decoder.InputPos()
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			line, _ = decoder.InputPos()
			r.fail(file.Name, line, syntaxFault(err))
		}
		switch inner := open[len(open)-1]; token := token.(type) {
		case xml.StartElement:
			e := r.newElement(token, file.Name, line)
			inner.children, open = append(inner.children, e), append(open, e)
			if len(open) > maxDepth {
				e.fail("is nested more than %d deep; flatten the file", maxDepth)
			}
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			inner.text = append(inner.text, token...)
		}
	}
	switch tops := document.children; {
	case len(tops) == 0:
		r.fail(file.Name, 1, fmt.Sprintf("it has no <%s> element; is it the right file?", want))
		return nil
	case tops[0].name != want:
		tops[0].fail("is the top element, where <%s> is expected; is it the right file?", want)
	case len(tops) > 1:
		tops[1].fail("stands after the end of <%s>; move it inside", want)
	}
	return document.children[0]
}

func syntaxFault(err error) string {
	cause := err.Error()
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		cause = syntax.Msg
	}
	return fmt.Sprintf("not valid XML (%.200q); check the tags here, and that the file is whole and saved as UTF-8", cause)
}

func (r *report) newElement(start xml.StartElement, file string, line int) *element {
	e := &element{name: start.Name.Local, attributes: map[string]string{}, file: file, line: line, report: r}
	e.label = fmt.Sprintf("<%.60s>", e.name)
	for _, attribute := range start.Attr {
		e.attributes[attribute.Name.Local] = strings.TrimSpace(attribute.Value)
	}
	if name, ok := e.attributes["name"]; ok {
		e.label = fmt.Sprintf("<%.60s name=%.60q>", e.name, name)
	}
	return e
}

// note adds a note that begins with the element's label.
func (e *element) note(format string, args ...any) {
	if e != nil {
		e.report.notes = append(e.report.notes, Note{e.file, e.line, e.label + " " + fmt.Sprintf(format, args...)})
	}
}

// fail ends the import with an error that begins with the element's label.
func (e *element) fail(format string, args ...any) {
	e.report.fail(e.file, e.line, e.label+" "+fmt.Sprintf(format, args...))
}

// only notes any attributes but these, and returns e.
func (e *element) only(attributes ...string) *element {
	for _, name := range slices.Sorted(maps.Keys(e.attributes)) {
		if !slices.Contains(attributes, name) {
			e.note("has the attribute %.60s, which YARN ignores here; it is dropped", name)
		}
	}
	return e
}

// keep makes e the setting of that name. As in YARN, the last one counts.
func (e *element) keep(settings map[string]*element, name string) {
	settings[name].note("is dropped: it is given again on line %d, which counts", e.line)
	settings[name] = e
}

// sort keeps e among the settings if it is a known one, and else notes why it is dropped.
func (e *element) sort(settings map[string]*element, known []string) {
	switch {
	case slices.Contains(known, e.name):
		e.keep(settings, e.name)
	case e.name == "maxAMShare" || e.name == "queueMaxAMShareDefault":
		e.note("is dropped: Allot's jobs have no application master")
	case e.name == "maxContainerAllocation":
		e.note("is dropped: a slot is bounded only by its pool's max and the largest node")
	case strings.HasPrefix(e.name, "reservation"):
		e.note("is dropped: Allot takes no reservations in advance; a schedule can change mins by the clock")
	case slices.Contains(topSettings, e.name):
		e.note("is dropped: YARN ignores it here, as it belongs directly in <allocations>")
	case slices.Contains(queueSettings, e.name):
		e.note("is dropped: YARN ignores it here, as it belongs in a <queue>")
	case yamlfile.Nearest(e.name, known) != "":
		e.note("is dropped: YARN ignores it too; %s", yamlfile.Suggest(e.name, known))
	default:
		e.note("is dropped: YARN ignores it too")
	}
}
