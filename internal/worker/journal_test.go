//go:build linux

package worker

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/zap"

	"github.com/allot/allot/internal/protocol"
)

func TestTheJournalStaysSmallAndSurvivesATornLine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "outcomes")
	reopen := func() *journal {
		j, err := openJournal(path, zap.NewNop())
		must(t, err)
		return j
	}
	want := []protocol.Exited{{Attempt: 1, ExitCode: 3}, {Attempt: 2, OutOfMemory: true}}
	j := reopen()
	j.add(want[0])
	for id := range uint64(5 * compactAfter) {
		j.add(protocol.Exited{Attempt: 10 + id})
		j.forget(10 + id)
	}
	j.add(protocol.Exited{Attempt: 3})
	info, err := os.Stat(path)
	must(t, err)
	if info.Size() > 1<<20 {
		t.Errorf("the journal has grown to %d bytes", info.Size())
	}
	must(t, os.Truncate(path, info.Size()-5))
	reopen().add(want[1])
	if diff := cmp.Diff(want, reopen().outcomes()); diff != "" {
		t.Error(diff)
	}
}
