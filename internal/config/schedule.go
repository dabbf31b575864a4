package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // for machines with no zone files; it is not read until a zone is missing

	"github.com/allot/allot/internal/yamlfile"
	"github.com/allot/allot/placement"
	"github.com/allot/allot/pools"
	"github.com/allot/allot/scheduler"
)

// BaseSet names the weights and limits as the pools themselves declare them.
const BaseSet = "base"

// maxSets bounds the work of a schedule, each of whose sets is a tree of its own.
const maxSets = 64

const (
	daysInWeek = 7
	day        = 24 * time.Hour
)

// schedule is a week of switches between named sets of weights and limits. The zero schedule has none.
type schedule struct {
	zone     *time.Location
	sets     map[string]scheduler.Config
	switches [daysInWeek][]change // by weekday, each in order of time
	source   *yamlfile.Node
}

// change is a switch to a set at a time of day.
type change struct {
	at  time.Duration // since midnight, as a clock shows it
	set string
}

// At returns the policy in force at t. It is the same value until [Config.NextSwitch].
func (c *Config) At(t time.Time) scheduler.Config {
	policy := c.policyOf(c.SetAt(t))
	for _, s := range slices.Concat(c.schedule.switches[:]...) {
		if tree := c.policyOf(s.set).Pools; !slices.Contains(policy.Scheduled, tree) {
			policy.Scheduled = append(policy.Scheduled, tree)
		}
	}
	return policy
}

func (c *Config) policyOf(set string) scheduler.Config {
	if policy, ok := c.schedule.sets[set]; ok {
		return policy
	}
	return c.base
}

// SetAt returns the name of the set in force at t: that of the last switch at or before t, or
// [BaseSet] if there is no schedule.
func (c *Config) SetAt(t time.Time) string {
	set := BaseSet
	for _, f := range c.schedule.around(t) {
		if !f.at.After(t) {
			set = f.set
		}
	}
	return set
}

// NextSwitch returns the first moment strictly after t at which another set comes into force.
// It reports false if none ever does.
func (c *Config) NextSwitch(t time.Time) (time.Time, bool) {
	current := c.SetAt(t)
	for _, f := range c.schedule.around(t) {
		if f.at.After(t) && f.set != current {
			return f.at, true
		}
	}
	return time.Time{}, false
}

// firing is a switch on a particular date.
type firing struct {
	at  time.Time
	set string
}

// around returns the firings within two weeks of t, in order and each at a moment of its own.
// One week would not do: a change of the clocks can swallow a weekly switch.
func (s *schedule) around(t time.Time) []firing {
	if s.zone == nil {
		return nil
	}
	var all []firing
	year, month, today := t.In(s.zone).Date()
	for offset := -2 * daysInWeek; offset <= 2*daysInWeek; offset++ {
		midnight := time.Date(year, month, today+offset, 0, 0, 0, 0, time.UTC)
		for _, c := range s.switches[midnight.Weekday()] {
			at := firstReached(midnight.Add(c.at), s.zone)
			if len(all) > 0 && all[len(all)-1].at.Equal(at) {
				all = all[:len(all)-1]
			}
			all = append(all, firing{at, c.set})
		}
	}
	return all
}

// firstReached returns the first moment at which the clocks of zone show the time that wall shows in
// UTC, or a later one. So a time that comes twice counts the first time, and one that is skipped counts
// as the clocks jump over it. [time.Date] promises neither.
func firstReached(wall time.Time, zone *time.Location) time.Time {
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offsetAt(wall.Add(-day)), offsetAt(wall.Add(day))
	for _, offset := range []time.Duration{before, after} {
		if t := wall.Add(-offset); offsetAt(t) == offset {
			return t.In(zone)
		}
	}
	jump, _ := wall.Add(-before).In(zone).ZoneBounds()
	return jump
}

func readSchedule(n *yamlfile.Node, base scheduler.Config) schedule {
	if n == nil {
		return schedule{}
	}
	n.Only("time_zone", "sets", "switches")
	s := schedule{
		zone:   yamlfile.Value(n.Need("time_zone"), "a time zone", parseZone),
		sets:   map[string]scheduler.Config{},
		source: n.Clone(),
	}
	names := []string{BaseSet}
	for _, set := range n.Need("sets").Entries() {
		switch {
		case slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, set.Key()) }):
			set.Failf("this name is taken, by another set or by the pools as they are declared (%s); choose another", BaseSet)
		case pools.CheckName(set.Key()) != nil:
			set.Failf("a set's name is a printable word with no dot; choose another")
		case len(s.sets) == maxSets:
			set.Failf("a schedule has at most %d sets; merge some", maxSets)
		default:
			s.sets[set.Key()], names = readSet(set, base), append(names, set.Key())
		}
	}
	switches := n.Need("switches")
	if len(switches.List()) == 0 {
		switches.Failf(`is empty; add one, as in {at: "19:00", days: mon-fri, set: night}`)
	}
	for _, item := range switches.List() {
		s.readSwitch(item, names)
	}
	return s
}

func parseZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || zone == time.Local {
		return nil, fmt.Errorf("%.60q is not a time zone; write it like Europe/Berlin, America/New_York or UTC", name)
	}
	return zone, nil
}

// readSet returns base with the weights and limits that n gives.
func readSet(n *yamlfile.Node, base scheduler.Config) scheduler.Config {
	n.Only("pools", "each_user")
	readJobLimits(n.Get("each_user").Only("max_running_jobs", "max_waiting_jobs"), &base.EachUser)
	changes := map[string]*yamlfile.Node{}
	for _, entry := range n.Get("pools").Entries() {
		name := pools.FullName(entry.Key())
		switch {
		case base.Pools.Find(name) == nil:
			entry.Failf("%v", unknownPool(base.Pools, name))
		case changes[name] != nil:
			entry.Failf("is the same pool as %s; merge the two", changes[name].Key())
		}
		changes[name] = entry.Only(shareKeys...)
	}
	root := mapPools(base.Pools.Root.Spec, pools.RootName, func(name string, spec *pools.Spec) { readShare(changes[name], spec) })
	var err error
	if base.Pools, err = pools.NewTree(root); err != nil {
		n.Failf("%v", err)
	}
	return base
}

func unknownPool(tree *pools.Tree, name string) error {
	return &UnknownPoolError{Pool: name, Nearest: placement.Nearest(tree, name)}
}

func (s *schedule) readSwitch(n *yamlfile.Node, sets []string) {
	n.Only("at", "days", "set")
	c := change{yamlfile.Value(n.Need("at"), "a time of day", parseTimeOfDay), yamlfile.OneOf(n.Need("set"), sets...)}
	for weekday, chosen := range readDays(n.Get("days")) {
		if !chosen {
			continue
		}
		i, taken := slices.BinarySearchFunc(s.switches[weekday], c, func(a, b change) int { return cmp.Compare(a.at, b.at) })
		if taken {
			n.Failf("another switch is at this time on %s; keep one", time.Weekday(weekday))
			return
		}
		s.switches[weekday] = slices.Insert(s.switches[weekday], i, c)
	}
}

func parseTimeOfDay(text string) (time.Duration, error) {
	t, err := time.Parse("15:04", text)
	if err != nil {
		return 0, fmt.Errorf("%.60q is not a time of day; write it like 08:30, from 00:00 to 23:59", text)
	}
	return time.Duration(t.Hour())*time.Hour + time.Duration(t.Minute())*time.Minute, nil
}

// readDays reads days and ranges of days, such as [mon-thu, sat]. Absent, it is every day.
func readDays(n *yamlfile.Node) (days [daysInWeek]bool) {
	spans := []string{"sun-sat"}
	if update(&spans, n, (*yamlfile.Node).Texts); len(spans) == 0 {
		n.Failf("is empty; name some days, or leave it out for every day")
	}
	for _, span := range spans {
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		first, last := weekday(from), weekday(to)
		if first < 0 || last < 0 {
			n.Failf("%.60q is not a day or a range of days; write it like sat or mon-fri", span)
			break
		}
		for i := range (last-first+daysInWeek)%daysInWeek + 1 {
			days[(first+i)%daysInWeek] = true
		}
	}
	return days
}

// weekday returns the number of the day that name begins to spell, or -1.
func weekday(name string) int {
	name = strings.ToLower(strings.TrimSpace(name))
	for d := range daysInWeek {
		if len(name) >= len("mon") && strings.HasPrefix(strings.ToLower(time.Weekday(d).String()), name) {
			return d
		}
	}
	return -1
}
