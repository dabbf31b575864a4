// Package pools holds the tree of pools that an administrator declares, and the arithmetic by which
// a cluster is divided among them. A [Tree] never changes once built, so it is safe to share.
// Start reading at [NewTree], then [Divide].
package pools

import (
	"cmp"
	"iter"
	"math"
	"strings"
	"time"

	"github.com/allot/allot/acl"
)

// RootName is the name of the pool that all others are beneath.
const RootName = "root"

// Forever is a timeout that never passes.
const Forever = time.Duration(math.MaxInt64)

// Pool is a [Spec] in its place in the tree, with defaults and inherited settings filled in.
type Pool struct {
	Name     string // in full: "root.prod.reports"
	Parent   *Pool
	Children []*Pool // the declared ones
	Declared bool    // false for a pool that placement creates

	Weight      float64
	Policy      Policy
	Preemptible bool
	CPU         CPUMode
	Mode        Mode
	Threshold   float64
	Timeout     time.Duration
	MinTimeout  time.Duration

	Spec Spec
}

// Tree is a valid set of declared pools.
type Tree struct {
	Root   *Pool
	byName map[string]*Pool
}

// NewTree builds the tree beneath root. Its error is a [*Problem].
func NewTree(root Spec) (*Tree, error) {
	t := &Tree{byName: map[string]*Pool{}}
	defaults := Pool{Preemptible: true, Mode: Auto, Threshold: 0.5, Timeout: Forever, MinTimeout: Forever}
	t.Root = defaults.child(root)
	t.Root.Name, t.Root.Parent, t.Root.Spec.IsParent = RootName, nil, true
	if err := t.declare(t.Root); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Tree) declare(p *Pool) error {
	if t.byName[p.Name] != nil {
		return &Problem{p.Name, "", "is declared twice; merge the two, or rename one"}
	}
	if problem := p.validate(); problem != nil {
		return problem
	}
	p.Declared, t.byName[p.Name] = true, p
	for _, spec := range p.Spec.Pools {
		child := p.child(spec)
		p.Children = append(p.Children, child)
		if err := t.declare(child); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pool) child(spec Spec) *Pool {
	return &Pool{
		Name:        p.Name + "." + spec.Name,
		Parent:      p,
		Spec:        spec,
		Weight:      or(spec.Weight, 1),
		Policy:      cmp.Or(spec.Policy, Fair),
		Preemptible: p.Preemptible && !spec.Protected,
		CPU:         cmp.Or(spec.CPU, p.CPU),
		Mode:        cmp.Or(spec.Mode, p.Mode),
		Threshold:   or(spec.Threshold, p.Threshold),
		Timeout:     or(spec.Timeout, p.Timeout),
		MinTimeout:  or(spec.MinTimeout, p.MinTimeout),
	}
}

func or[T any](set *T, unset T) T {
	if set != nil {
		return *set
	}
	return unset
}

// FullName returns "root.low" for both "low" and "root.low".
func FullName(name string) string {
	if name == RootName || strings.HasPrefix(name, RootName+".") {
		return name
	}
	return RootName + "." + name
}

// Find returns the declared pool of that name, short or full, or nil.
func (t *Tree) Find(name string) *Pool { return t.byName[FullName(name)] }

// Resolve returns the declared pool of that name, or else the pool as placement would create it,
// with what it inherits. It leaves the tree as it is, and does not judge the name: see [CheckName].
func (t *Tree) Resolve(name string) *Pool {
	name = FullName(name)
	if p := t.byName[name]; p != nil {
		return p
	}
	dot := strings.LastIndexByte(name, '.')
	parent := t.Resolve(name[:dot])
	return parent.child(Spec{Name: name[dot+1:], Max: parent.Spec.ChildMax})
}

// All yields the declared pools, each before its children.
func (t *Tree) All() iter.Seq[*Pool] {
	return func(yield func(*Pool) bool) { t.Root.walk(yield) }
}

func (p *Pool) walk(yield func(*Pool) bool) bool {
	if !yield(p) {
		return false
	}
	for _, child := range p.Children {
		if !child.walk(yield) {
			return false
		}
	}
	return true
}

// IsLeaf reports whether the pool takes jobs.
func (p *Pool) IsLeaf() bool { return !p.Spec.IsParent && len(p.Spec.Pools) == 0 }

// Min returns the pool's guarantee on a cluster of that size. It is never above its max.
func (p *Pool) Min(cluster Resources) Resources { return p.Spec.Min.on(cluster, 0).Min(p.Max(cluster)) }

// Max returns the pool's own cap on a cluster of that size: [Unlimited] where it has none.
func (p *Pool) Max(cluster Resources) Resources { return p.Spec.Max.on(cluster, Unlimited) }

// Stretch returns how far the pool's max may rise to hold a large slot. A percentage on a
// preemptible pool is there to keep room for others, who can take that room back, so it gives way.
func (p *Pool) Stretch() Resources {
	return Each(func(r Resource) int64 {
		if limit := p.Spec.Max[r]; p.Preemptible && limit.Kind == Relative && limit.Percent > 0 {
			return Unlimited
		}
		return 0
	})
}

// Grant says how somebody came by a right.
type Grant struct {
	Pool  string    // where it was granted: the pool itself or an ancestor
	Right acl.Right // what was granted there, which may be more than was asked for
	Entry acl.Entry
}

// Grant returns the nearest entry that gives id the right on this pool.
func (p *Pool) Grant(id acl.Identity, right acl.Right) (Grant, bool) {
	for at := p; at != nil; at = at.Parent {
		if entry, ok := at.Spec.Submit.Match(id); ok && right == acl.Submit {
			return Grant{at.Name, acl.Submit, entry}, true
		}
		if entry, ok := at.Spec.Administer.Match(id); ok {
			return Grant{at.Name, acl.Administer, entry}, true
		}
	}
	if id.Admin {
		return Grant{RootName, acl.Administer, acl.Entry{Kind: acl.ByAdmin}}, true
	}
	return Grant{}, false
}

// Holders returns all who have the right on this pool, the admins aside.
func (p *Pool) Holders(right acl.Right) acl.List {
	var all acl.List
	for at := p; at != nil; at = at.Parent {
		all = all.Union(at.Spec.Administer)
		if right == acl.Submit {
			all = all.Union(at.Spec.Submit)
		}
	}
	return all
}
