package cli

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/units"
	"github.com/allot/allot/pools"
)

// none fills a cell that has no value.
const none = "-"

func thousandths(n float64) int64 { return int64(math.Round(n * pools.VCore)) }

func resourcesOf(r client.Resources) pools.Resources {
	return pools.Resources{VCores: thousandths(r.VCores), Memory: r.MemoryMB, GPUs: thousandths(r.GPUs)}
}

// slotText gives "2 vcores, 4 GiB".
func slotText(r client.Resources) string { return resourcesOf(r).String() }

// slotCell gives "2 / 4G": vcores and memory, rounded for a table, and then any GPUs.
func slotCell(r client.Resources) string {
	if r == (client.Resources{}) {
		return none
	}
	text := rounded(r.VCores, 3) + " / " + roughSize(float64(r.MemoryMB))
	if r.GPUs > 0 {
		text += " / " + rounded(r.GPUs, 2) + " GPU"
	}
	return text
}

// rounded writes n with at most some decimals.
func rounded(n float64, decimals int) string {
	scale := math.Pow10(decimals)
	return strconv.FormatFloat(math.Round(n*scale)/scale, 'f', -1, 64)
}

// amount writes a total for people: "12,345.6".
func amount(n float64) string { return humanize.Commaf(math.Round(n*10) / 10) }

func roughSize(mib float64) string {
	switch {
	case mib >= 1<<20:
		return rounded(mib/(1<<20), 1) + "T"
	case mib >= 1<<10:
		return rounded(mib/(1<<10), 1) + "G"
	}
	return rounded(mib, 0) + "M"
}

// roughDuration keeps about two parts: "0.4s", "12s", "3m20s", "2h5m", "3d4h".
func roughDuration(d time.Duration) string {
	switch d = max(d, 0); {
	case d < 10*time.Second:
		return rounded(d.Seconds(), 1) + "s"
	case d < time.Hour:
		d = d.Round(time.Second)
	case d < 24*time.Hour:
		d = d.Round(time.Minute)
	default:
		d = d.Round(time.Hour)
	}
	return units.FormatDuration(d)
}

// elapsed is the time between two moments, or up to now if the second has not come.
func elapsed(from, to time.Time) string {
	if to.IsZero() {
		to = time.Now()
	}
	return roughDuration(to.Sub(from))
}

func timeText(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format("2006-01-02 15:04:05 MST")
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

func exitCodeText(code *int) string {
	if code == nil {
		return ""
	}
	return strconv.Itoa(*code)
}

// commandText writes arguments so that a shell would read them back.
func commandText(argv []client.Text) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@%"
	quoted := client.Strings(argv)
	for i, word := range quoted {
		if word == "" || strings.Trim(word, plain) != "" {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

func grantText(g *client.Grant) string {
	switch {
	case g == nil:
		return "no"
	case g.Kind == "admin":
		return "as an admin"
	}
	return fmt.Sprintf("%s, in the %s list of %s", strings.TrimSpace(g.Kind+" "+g.Name), g.Right, g.Pool)
}

func placementText(p client.Placement) string {
	return fmt.Sprintf("%s, by rule %d (%s): %s", p.Pool, p.RuleNumber, p.Rule, p.Reason)
}

func jobRefText(job client.JobRef) string {
	return fmt.Sprintf("job %d (%s, %s)", job.ID, job.User, job.Pool)
}

// endText says how a job ended, in words of its own for each outcome.
func endText(job client.Job) string {
	verb := map[client.State]string{
		client.Succeeded: "succeeded", client.Failed: "failed", client.OutOfMemory: "ran out of memory",
		client.TimedOut: "timed out", client.Preempted: "was preempted", client.Cancelled: "was cancelled",
		client.Lost: "was lost",
	}[job.State]
	text := fmt.Sprintf("job %d %s", job.ID, verb)
	if job.Tasks > 1 && job.Succeeded < job.Tasks {
		text += fmt.Sprintf(" (%d of %d tasks succeeded)", job.Succeeded, job.Tasks)
	}
	switch {
	case job.Reason != "":
		return text + ": " + job.Reason
	case job.State == client.Failed && job.ExitCode != nil:
		return fmt.Sprintf("%s with exit code %d", text, *job.ExitCode)
	}
	return text
}

// exitCodeOf is the code to pass on for a job that has ended, given that of its command. It is 0
// only after success: a command that is told to stop may save its work and exit with 0.
func exitCodeOf(state client.State, code *int) int {
	const terminated, killed = 15, 9
	switch {
	case state == client.Succeeded:
		return 0
	case state == client.Lost:
		return exitRunFailure
	case code != nil && *code > 0:
		return *code
	case state == client.TimedOut:
		return exitTimedOut
	case state == client.OutOfMemory:
		return exitSignal + killed
	case state == client.Failed:
		return exitFailure
	}
	return exitSignal + terminated
}
