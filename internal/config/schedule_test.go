package config

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/allot/allot/internal/testenv"
	"github.com/allot/allot/pools"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

func moment(t *testing.T, text string) time.Time {
	t.Helper()
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func scheduled(zone, switches string) string {
	return fmt.Sprintf("schedule: {time_zone: %s, sets: {a: {}, b: {}}, switches: [%s]}", zone, switches)
}

func TestASetChangesOnlyWhatItNames(t *testing.T) {
	c := parse(t, full(t))
	fridayNoon, sundayNoon := moment(t, "2027-01-08T12:00:00+01:00"), moment(t, "2027-01-10T12:00:00+01:00")
	if c.At(fridayNoon).Pools != c.Base().Pools {
		t.Error("the base is not in force in working hours")
	}
	night := c.At(sundayNoon)
	low := night.Pools.Find("low")
	if low.Weight != 20 || low.Spec.Max != (pools.Limits{pools.Memory: pools.Percent(90)}) || !low.Spec.Submit.Everyone ||
		*night.Pools.Find("prod.nightly").Spec.Jobs.Running != 16 || *night.EachUser.Running != 100 {
		t.Errorf("at the weekend, low is %+v", low)
	}
	if base := c.Base(); base.Pools.Find("low").Weight != 5 || *base.Pools.Find("prod.nightly").Spec.Jobs.Running != 4 {
		t.Error("the set changed the base")
	}
	if next, _ := c.NextSwitch(sundayNoon); !next.Equal(moment(t, "2027-01-11T08:00:00+01:00")) {
		t.Errorf("the next switch is at %v, not on Monday morning", next)
	}
	if _, ever := Default().NextSwitch(sundayNoon); ever {
		t.Error("the default has a switch")
	}
}

func TestEachSwitchFiresOnceWhenTheClocksChange(t *testing.T) {
	for switches, want := range map[string][]string{ // a start, then each switch after it
		`{at: "02:30", set: a}, {at: "12:00", set: b}`: {
			"2027-03-14T00:00:00-05:00", "2027-03-14T03:00:00-04:00", "2027-03-14T12:00:00-04:00", "2027-03-15T02:30:00-04:00",
		},
		`{at: "01:30", set: a}, {at: "01:45", set: b}`: {
			"2027-11-07T00:00:00-04:00", "2027-11-07T01:30:00-04:00", "2027-11-07T01:45:00-04:00", "2027-11-08T01:30:00-05:00",
		},
		`{at: "02:15", days: sun, set: a}, {at: "02:45", days: sun, set: b}`: {
			"2027-03-08T00:00:00-05:00", "2027-03-21T02:15:00-04:00",
		},
		`{at: "22:00", days: fri-sun, set: a}, {at: "6:00", days: [Saturday, mon], set: b}`: {
			"2027-01-04T07:00:00-05:00", "2027-01-08T22:00:00-05:00", "2027-01-09T06:00:00-05:00", "2027-01-09T22:00:00-05:00",
			"2027-01-11T06:00:00-05:00",
		},
	} {
		c := parse(t, scheduled("America/New_York", switches))
		for i, text := range want[1:] {
			if got, _ := c.NextSwitch(moment(t, want[i])); !got.Equal(moment(t, text)) {
				t.Errorf("%s: after %s comes %v, want %s", switches, want[i], got, text)
			}
		}
	}
}

func TestTheSetChangesAtTheNextSwitchAndNoSooner(t *testing.T) {
	// Changes of an hour, of half an hour, at midnight, and of a whole day.
	changes := [][2]string{
		{"Europe/Berlin", "2027-03-28"}, {"Europe/Berlin", "2027-10-31"}, {"Australia/Lord_Howe", "2027-04-04"},
		{"America/Havana", "2027-03-14"}, {"America/Havana", "2027-11-07"}, {"Pacific/Apia", "2011-12-30"},
	}
	rapid.Check(t, func(rt *rapid.T) {
		change := rapid.SampledFrom(changes).Draw(rt, "change")
		at := rapid.SliceOfNDistinct(rapid.IntRange(0, 16), 2, 2, rapid.ID).Draw(rt, "quarters")
		c := parse(t, scheduled(change[0],
			fmt.Sprintf(`{at: "%d:%02d", set: a}, {at: "%d:%02d", set: b}`, at[0]/4, at[0]%4*15, at[1]/4, at[1]%4*15)))
		now := moment(t, change[1]+"T00:00:00Z").Add(time.Duration(rapid.IntRange(-2000, 2000).Draw(rt, "minutes")) * time.Minute)
		next, ever := c.NextSwitch(now)
		between := now.Add(time.Duration(rapid.Int64Range(0, max(int64(next.Sub(now))-1, 0)).Draw(rt, "between")))
		if !ever || !next.After(now) || c.SetAt(next) == c.SetAt(now) || c.SetAt(between) != c.SetAt(now) {
			rt.Fatalf("at %v the next switch is %v", now, next)
		}
	})
}

func TestBadSchedulesNameTheCause(t *testing.T) {
	withSet := func(set string) string {
		return `schedule: {time_zone: UTC, switches: [{at: "1:00", set: base}], sets: {` + set + "}}"
	}
	for text, want := range map[string]string{
		"schedule: {sets: {}}":                                                   `"time_zone" is missing`,
		scheduled("Local", ""):                                                   "not a time zone",
		scheduled("Mars/Base", ""):                                               "like Europe/Berlin",
		scheduled("UTC", ""):                                                     "is empty; add one",
		scheduled("UTC", `{at: "24:00", set: a}`):                                "from 00:00 to 23:59",
		scheduled("UTC", `{at: "1:00", set: bse}`):                               `did you mean "base"?`,
		scheduled("UTC", `{at: "1:00", days: mon-fry, set: a}`):                  "not a day",
		scheduled("UTC", `{at: "1:00", set: a},{at: "1:00", days: tue, set: b}`): "on Tuesday",
		withSet("base: {}"):                                                      "name is taken",
		withSet("a: {pools: {lwo: {}}}"):                                         "did you mean root.low?",
		withSet("a: {pools: {low: {}, root.low: {}}}"):                           "the same pool",
		withSet("a: {pools: {low: {submit: nobody}}}"):                           `unknown key "submit"`,
		withSet("a: {pools: {low: {min: 95%}}}"):                                 `schedule.sets.a: pool "root.low": min.vcores is 95%`,
	} {
		_, err := Parse("f.yaml", []byte(text))
		wantError(t, text, err, want)
	}
}
