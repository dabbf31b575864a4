package cli

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/allot/allot/client"
)

func hasControls(text, allowed string) bool {
	return !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsGraphic(r) && !strings.ContainsRune(allowed, r)
	})
}

func TestUsersTextCannotDriveATerminal(t *testing.T) {
	pieces := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"\x1b[2J", "\u009b", "\u202e", "\r", "\n", "\t", "\xff", "\xe6\x97", "\U000e0001"}))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), "")
		if got := harmless(text); hasControls(got, "") || !hasControls(text, "") && got != text {
			t.Fatalf("a cell became %q", got)
		}

		var whole, split strings.Builder
		for out, cut := range map[*strings.Builder]int{&whole: 0, &split: rapid.IntRange(0, len(text)).Draw(t, "cut")} {
			w := escapingWriter{to: out}
			_, _ = w.Write([]byte(text[:cut]))
			_, _ = w.Write([]byte(text[cut:]))
			w.flush()
		}
		if hasControls(whole.String(), "\n\t") || whole.String() != split.String() {
			t.Fatalf("a stream became %q, or in two parts %q", whole.String(), split.String())
		}

		var printed strings.Builder
		var back client.Text
		if err := printJSON(&printed, client.Text(text)); err != nil || hasControls(printed.String(), "\n") ||
			json.Unmarshal([]byte(printed.String()), &back) != nil || string(back) != text {
			t.Fatalf("JSON became %q, %v", printed.String(), err)
		}
	})
}

func TestTablesLineUpOnATerminal(t *testing.T) {
	table := newTable(">ID", "NAME", "STATE")
	table.add(7, "日本語", "running")
	table.add(120, "a\nb", "")
	var got strings.Builder
	table.print(&got)
	if diff := cmp.Diff(" ID  NAME    STATE\n  7  日本語  running\n120  a\\nb\n", got.String()); diff != "" {
		t.Error(diff)
	}
}

func TestCSVHoldsNoFormula(t *testing.T) {
	var got strings.Builder
	err := writeUsageCSV(&got, []string{"user"}, []client.Usage{
		{User: "=1+1", VCoreSeconds: 1e21}, {User: " @x"}, {User: "\t=1"}, {User: "a,b-c"},
	})
	_, rows, _ := strings.Cut(got.String(), "\n")
	want := "'=1+1,1000000000000000000000,0,0,0,0,0,0\n' @x,0,0,0,0,0,0,0\n\\t=1,0,0,0,0,0,0,0\n\"a,b-c\",0,0,0,0,0,0,0\n"
	if diff := cmp.Diff(want, rows); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestTimesAreReadInTheirZone(t *testing.T) {
	now := time.Date(2027, 3, 1, 0, 30, 0, 0, time.FixedZone("", -5*60*60))
	for text, want := range map[string]string{
		"2027-02": "2027-02-01T05:00:00Z", "2027-02-14": "2027-02-14T05:00:00Z", "2027-02-14 09:30": "2027-02-14T14:30:00Z",
		"2027-02-14T09:30:15.5Z": "2027-02-14T09:30:15.5Z", "2027-02-14T09:30+01:00": "2027-02-14T08:30:00Z",
		"today": "2027-03-01T05:00:00Z", "yesterday": "2027-02-28T05:00:00Z", "now": "2027-03-01T05:30:00Z",
		"7d": "2027-02-22T05:30:00Z", "2 hours ago": "2027-03-01T03:30:00Z",
	} {
		if got, err := parseTime(text, now); err != nil || got.UTC().Format(time.RFC3339Nano) != want {
			t.Errorf("%s is %v, %v", text, got.UTC(), err)
		}
	}
}

func TestWhyTellsAllThatItKnows(t *testing.T) {
	var got strings.Builder
	printWhy(&got, client.Why{
		Job: client.Job{ID: 9, Pool: "root.low", State: client.Waiting, Tasks: 1, Waiting: 1, Slot: client.Resources{VCores: 32, MemoryMB: 1024}},
		Wait: &client.Wait{
			Code: "no_node_fits", Message: "no room", Ahead: []client.JobRef{{ID: 8, User: "ann", Pool: "root.high"}}, AheadJobs: 3,
			ClaimsIn: new(client.Seconds(95)), StartsNow: &client.Resources{VCores: 20, MemoryMB: 1024},
		},
		Estimate: &client.Estimate{Earliest: 95, Latest: new(client.Seconds(7200))},
	})
	if diff := cmp.Diff(`job 9 is waiting in root.low: no room
Slot        32 vcores, 1 GiB
Ahead       job 8 (ann, root.high), 2 other jobs
Preemption  may act for it in 1m35s
Sooner      with --vcores 20 it starts now
Start       in 1m35s to 2h, if nothing else is submitted
`, got.String()); diff != "" {
		t.Error(diff)
	}
}

func TestEachOutcomeHasItsOwnWordsAndOnlySuccessExitsZero(t *testing.T) {
	seen := map[string]bool{}
	for _, state := range jobStates() {
		if !state.Final() {
			continue
		}
		text := endText(client.Job{ID: 1, State: state})
		if seen[text] || text == "job 1 " {
			t.Errorf("%s is told as %q", state, text)
		}
		seen[text] = true
		for _, code := range []*int{nil, new(0), new(-1)} {
			if got := exitCodeOf(state, code); got < 0 || (got == 0) != (state == client.Succeeded) {
				t.Errorf("%s exits %d", state, got)
			}
		}
	}
}
