package yarn

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/pools"
)

func (e *element) value() string { return strings.TrimSpace(string(e.text)) }

func (e *element) number() *float64 {
	if e == nil {
		return nil
	}
	number, err := strconv.ParseFloat(e.value(), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		e.fail("is %.60q, which is not a number; write it like 2 or 0.5", e.value())
		return nil
	}
	return &number
}

func (e *element) count() *int {
	if e == nil {
		return nil
	}
	count, err := strconv.ParseInt(e.value(), 10, 32)
	switch {
	case err != nil || count < 0:
		e.fail("is %.60q; it must be a whole number from 0 to %d", e.value(), math.MaxInt32)
	case count == 0:
		e.note("is 0, so jobs are accepted and never start")
	}
	return new(int(count))
}

func (e *element) weight() *float64 {
	weight := e.number()
	if weight != nil && *weight < 0 {
		e.note("is negative, which YARN treats as 0; it is now 0")
		return new(0.0)
	}
	return weight
}

func (e *element) fraction() *float64 {
	fraction := e.number()
	if fraction != nil && (*fraction < 0 || *fraction > 1) {
		*fraction = min(max(*fraction, 0), 1)
		e.note("is not a fraction from 0 to 1; it is now %v, to the same effect as in YARN", *fraction)
	}
	return fraction
}

// duration reads a whole number of units. YARN takes a negative one for unset.
func (e *element) duration(unit time.Duration) *time.Duration {
	if e == nil {
		return nil
	}
	switch count, err := strconv.ParseInt(e.value(), 10, 64); {
	case err != nil:
		e.fail("is %.60q; it must be a whole number, in steps of %v", e.value(), unit)
	case count < 0:
		e.note("is dropped: it is negative")
	case count > int64(pools.Forever/unit):
		return new(pools.Forever)
	default:
		return new(time.Duration(count) * unit)
	}
	return nil
}

// isTrue reads text, which is e's own or that of one of its attributes, as YARN reads a boolean.
func (e *element) isTrue(text string) bool {
	if !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false") {
		e.note("has the value %.60q, which means false to YARN, and so here; only true means true", text)
	}
	return strings.EqualFold(text, "true")
}

// policy is a scheduling policy of YARN's. The zero policy is unset.
type policy string

const (
	fair policy = "fair"
	drf  policy = "drf"
	fifo policy = "fifo"
)

func (e *element) policy() policy {
	if e == nil {
		return ""
	}
	name := strings.ToLower(e.value())
	switch name[strings.LastIndexByte(name, '.')+1:] { // it may be a Java class
	case "fair", "fairsharepolicy":
		return fair
	case "drf", "dominantresourcefairnesspolicy":
		return drf
	case "fifo", "fifopolicy":
		return fifo
	}
	e.note("is dropped: %.100q is not fair, drf or fifo", e.value())
	return ""
}

// list reads an access list: users, one space, then groups.
func (e *element) list() acl.List {
	if e == nil {
		return acl.List{}
	}
	users, groups, _ := strings.Cut(string(e.text), " ")
	if strings.TrimSpace(users) == "*" || strings.TrimSpace(groups) == "*" {
		return acl.List{Everyone: true}
	}
	list := acl.List{Users: e.names(users), Groups: e.names(groups)}
	switch {
	case len(e.text) == 0:
		e.note("is empty, which YARN cannot load; it is taken to name nobody")
	case len(list.Groups) == 0:
	case strings.HasSuffix(users, ","):
		e.note("has a space after a comma, and the first space ends the users; as in YARN, it names %v", list)
	case strings.HasSuffix(strings.TrimRight(users, "\t"), "\n"):
		e.note("is indented, and the first space ends the users; as in YARN, it names %v", list)
	}
	return list
}

func (e *element) names(text string) []string {
	var names []string
	for _, name := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		switch name = strings.TrimSpace(name); {
		case name == "":
		case !isName(name):
			e.note("lists %.60q, which YARN takes for a name and nobody has; it is dropped", name)
		case strings.Contains(name, " "):
			e.note("lists %.60q, which YARN takes for one group's name, and so does Allot; part names with commas", name)
			fallthrough
		default:
			names = append(names, name)
		}
	}
	return names
}

func isName(name string) bool {
	return name != "" && name != "*" && !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) })
}
