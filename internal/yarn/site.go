package yarn

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/scheduler"
)

const fairPrefix = "yarn.scheduler.fair."

var siteSettings = []string{
	"preemption", "preemption.cluster-utilization-threshold", "waitTimeBeforeKill",
	"allow-undeclared-pools", "user-as-default-queue", "yarn.admin.acl",
}

// site holds the properties of yarn-site.xml that carry over, without fairPrefix. Nil is no file.
type site map[string]*element

func readSite(r *report, file *File) site {
	if file == nil {
		return nil
	}
	settings, top := site{}, r.parse(*file, "configuration")
	if top == nil {
		return nil
	}
	for _, property := range top.children {
		name := property.asProperty()
		switch short := strings.TrimPrefix(name, fairPrefix); {
		case property.name != "property":
			property.note("is not read: only <property> elements are")
		case !strings.HasPrefix(name, "yarn.") || short == "allocation.file" || len(property.text) == 0:
			// It is no business of the scheduler's, or is unset.
		case slices.Contains(siteSettings, short):
			property.keep(settings, short)
		case name == "yarn.acl.enable" && !strings.EqualFold(property.value(), "true"):
			property.note("is dropped: it let anybody kill any job; now only its owner and its pool's administrators may")
		case strings.HasPrefix(name, "yarn.scheduler."):
			property.note("is dropped: Allot has no such setting")
		}
	}
	return settings
}

// asProperty makes a property stand for its value, and returns its name.
func (e *element) asProperty() string {
	name := e.attributes["name"]
	e.text = []byte(e.attributes["value"])
	for _, child := range e.children {
		switch child.name {
		case "name":
			name = child.value()
		case "value":
			e.text = child.text
		}
	}
	if name != "" {
		e.label = fmt.Sprintf("%.100q", name)
	}
	return name
}

// flag reads a boolean as Hadoop's site files do: what is neither true nor false counts as unset.
func (s site) flag(name string, unset bool) bool {
	e := s[name]
	if e == nil {
		return unset
	}
	if text := strings.ToLower(e.value()); text == "true" || text == "false" {
		return text == "true"
	}
	e.note("is %.60q, which is neither true nor false; as in YARN, it stays %t", e.value(), unset)
	return unset
}

// preemption returns the cluster's settings. timeout is one that the allocation file sets, or nil.
func (s site) preemption(timeout *element) scheduler.Preemption {
	p := scheduler.Preemption{Enabled: s.flag("preemption", false), Utilization: 0.8, Grace: 15 * time.Second}
	if threshold := s["preemption.cluster-utilization-threshold"].fraction(); threshold != nil {
		p.Utilization = *threshold
	}
	if grace := s["waitTimeBeforeKill"].duration(time.Millisecond); grace != nil {
		p.Grace = min(*grace, maxGrace)
	}
	switch {
	case timeout == nil && p.Enabled:
		s["preemption"].note("has no effect until a pool has a preemption timeout, as in YARN")
	case timeout != nil && s == nil:
		p.Enabled = true
		timeout.note("is taken to mean that preemption was on; only yarn-site.xml can say, so give it with --yarn-site")
	case timeout != nil && !p.Enabled:
		timeout.note("has no effect, as yarn-site.xml leaves preemption off; set preemption.enabled to turn it on")
	}
	if p.Utilization == 1 {
		s["preemption.cluster-utilization-threshold"].note("is never exceeded, which turns preemption off; lower it")
	}
	return p
}

// maxGrace stands for any longer wait: a grace time cannot be endless.
const maxGrace = 365 * 24 * time.Hour

// admins returns YARN's admins, if that lets nobody submit who could not before.
func (s site) admins(rootIsOpen bool) acl.List {
	e := s["yarn.admin.acl"]
	switch list := e.list(); {
	case list.Everyone:
		e.note("is dropped: it made everyone an admin; name yours under admins")
	case list.IsEmpty():
	case !rootIsOpen:
		e.note("is dropped: Allot's admins may submit to every pool, which YARN's could not; if that is fine, name %v under admins", list)
	default:
		e.note("becomes admins, who may submit to every pool even once the root is closed")
		return list
	}
	return acl.List{}
}
