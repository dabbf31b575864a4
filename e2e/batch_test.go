//go:build linux

package e2e

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allot/allot/client"
)

func TestAnArrayRetriesItsTasks(t *testing.T) {
	t.Parallel()
	s := serve(t)
	const script = `echo $ALLOT_JOB_ID.$ALLOT_TASK_INDEX.$ALLOT_ATTEMPT; [ $ALLOT_TASK_INDEX != 6 ] || [ $ALLOT_ATTEMPT = 2 ] || exit 4`
	id := s.submit("--array 5-7 --retries 1 --wait", script)
	expectEqual(t, "the output", strings.Join(slices.Sorted(strings.FieldsSeq(s.ok("logs", id))), " "), "1.5.1 1.6.1 1.6.2 1.7.1")
	expectEqual(t, "one task's output", s.ok("logs", id, "--task", "6"), "1.6.1\n1.6.2")
	expectEqual(t, "the attempts", len(decoded[[]client.Attempt](s.shell, "show", id, "--attempts")), 4)

	failed := s.allot("submit", "--array", "5-7", "--wait", "sh", "-c", script).exits(4, "job 2 failed", "2 of 3")
	expectEqual(t, "stdout", failed.stdout, "2\n")
	s.allot("wait", "1", "2").exits(4)
	s.allot("wait", "1").exits(0)
}

func TestPriorityOrdersOnesOwnJobs(t *testing.T) {
	t.Parallel()
	s := serve(t, "--vcores", "1")
	s.submit("", until("release"))
	later, sooner := s.submit("", "echo later >>order"), s.submit("--priority 5", "echo sooner >>order")
	s.write("release", "")
	s.ok("wait", later, sooner)
	expectEqual(t, "the order", s.read("order"), "sooner\nlater\n")
}

func TestAKeySubmitsOnce(t *testing.T) {
	t.Parallel()
	s := serve(t)
	first := s.submit("--key nightly --wait", "echo ran >>runs")
	s.kill()
	s.boot()
	expectEqual(t, "the second id", s.submit("--key nightly --wait", "echo ran >>runs"), first)
	expectEqual(t, "the runs", s.read("runs"), "ran\n")
}

func TestUsageFollowsAMoveAndPeriodsAddUp(t *testing.T) {
	t.Parallel()
	s := serve(t)
	id := s.submit("--vcores 0.5 --memory 100M", "echo >began; "+until("release"))
	s.awaitFile("began")
	middle := time.Now().Format(time.RFC3339Nano)
	expectText(t, s.ok("move", id, "--queue", "high"), "root.high")
	expectEqual(t, "high's tasks", s.pool("root.high").Running, 1)
	s.write("release", "")
	s.ok("wait", id)

	total := func(args ...string) (vcoreSeconds float64) {
		for _, row := range decoded[[]client.Usage](s.shell, append([]string{"usage"}, args...)...) {
			vcoreSeconds += row.VCoreSeconds
		}
		return vcoreSeconds
	}
	job := s.job(id)
	for what, got := range map[string]float64{
		"by user":               total("--by", "user"),
		"in two periods":        total("--until", middle) + total("--since", middle),
		"from memory":           job.MemoryMBSeconds / 200,
		"from its start to end": job.Finished.Sub(job.Started).Seconds() / 2,
	} {
		if got <= 0 || math.Abs(got-job.VCoreSeconds) > 0.002 {
			t.Errorf("vcore-seconds %s are %v, but the job shows %v", what, got, job.VCoreSeconds)
		}
	}
	expectText(t, s.ok("usage", "--by", "user,pool", "--format", "csv"), "user,pool,vcore_seconds,", job.User+",root.high,", job.User+",root.low,")
	expectEqual(t, "an empty period", s.ok("usage", "--until", "2001-01", "--tz", "UTC", "--format", "json"), "[]")
}

func TestJSONHasItsFixedNames(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.submit("--wait", "sleep 0.01")
	const job = "id name user pool state reason exit_code running waiting suspended preemptions vcore_seconds memory_mb_seconds"
	for command, keys := range map[string]string{
		"jobs --json":                   job,
		"pools --json":                  "name steady_share fair_share allocated running waiting suspended preemptions",
		"usage --by user --format json": "user vcore_seconds memory_mb_seconds",
	} {
		var list []map[string]any
		must(t, json.Unmarshal([]byte(s.ok(strings.Fields(command)...)), &list))
		for key := range strings.FieldsSeq(keys) {
			if _, ok := list[0][key]; !ok {
				t.Errorf("%s has no %s: %v", command, key, list[0])
			}
		}
	}
}

func TestCompletionKnowsPoolsAndJobs(t *testing.T) {
	t.Parallel()
	s := serve(t)
	id := s.submit("", until("never"))
	expectText(t, s.ok("__complete", "run", "--queue", ""), "high\n", "low\n")
	expectText(t, s.ok("__complete", "cancel", ""), id+"\trunning")
	expectText(t, s.ok("completion", "bash"), "__complete")
}
