//go:build linux

package worker

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/allot/allot/internal/protocol"
)

const (
	syncDelay     = time.Second
	compactAfter  = 4096 // lines
	keepForgotten = 4096
)

// A journal holds the outcomes that the server has yet to store, as lines of JSON. Each is written
// before it is reported, so it survives the death of the worker. A running server stores it within
// milliseconds, so only those that linger are flushed to the disk, against a loss of power.
type journal struct {
	path string
	log  *zap.Logger

	mu      sync.Mutex
	file    *os.File
	lines   int
	held    map[uint64]protocol.Exited
	syncing bool
	// The attempts forgotten last, in two generations, so that a stray Start cannot rerun one.
	forgotten, older map[uint64]bool
}

type entry struct {
	Exited *protocol.Exited `json:"exited,omitempty"`
	Forget uint64           `json:"forget,omitempty"`
}

func openJournal(path string, log *zap.Logger) (*journal, error) {
	j := &journal{path: path, log: log, held: map[uint64]protocol.Exited{}, forgotten: map[uint64]bool{}}
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the outcomes of earlier attempts: %w", err)
	}
	for line := range bytes.Lines(text) {
		var e entry
		switch err := json.Unmarshal(line, &e); {
		case len(line) == 1:
		case err != nil: // torn by a crash or a full disk; the server will show that attempt as lost
			log.Warn("an outcome cannot be read", zap.String("file", path), zap.Error(err))
		case e.Exited != nil:
			j.held[e.Exited.Attempt] = *e.Exited
		default:
			delete(j.held, e.Forget)
		}
		j.lines++
	}
	if j.file, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
		return nil, fmt.Errorf("cannot keep the outcomes of attempts: %w", err)
	}
	return j, nil
}

func (j *journal) add(outcome protocol.Exited) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.held[outcome.Attempt] = outcome
	j.append(entry{Exited: &outcome})
	if !j.syncing {
		j.syncing = true
		time.AfterFunc(syncDelay, j.sync)
	}
}

func (j *journal) forget(id uint64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if _, ok := j.held[id]; !ok {
		return
	}
	delete(j.held, id)
	if len(j.forgotten) == keepForgotten {
		j.older, j.forgotten = j.forgotten, map[uint64]bool{}
	}
	j.forgotten[id] = true
	j.append(entry{Forget: id})
	if j.lines > compactAfter+4*len(j.held) {
		j.warn(j.compact())
	}
}

func (j *journal) knows(id uint64) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	_, held := j.held[id]
	return held || j.forgotten[id] || j.older[id]
}

func (j *journal) outcomes() []protocol.Exited {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.SortedFunc(maps.Values(j.held), func(a, b protocol.Exited) int {
		return cmp.Or(a.Ended.Compare(b.Ended), cmp.Compare(a.Attempt, b.Attempt))
	})
}

// encode puts the newline first, so that a torn line cannot spoil the next.
func (e entry) encode(to []byte) []byte {
	text, _ := json.Marshal(e) // plain fields cannot fail
	return append(append(to, '\n'), text...)
}

func (j *journal) append(e entry) {
	_, err := j.file.Write(e.encode(nil))
	j.lines++
	j.warn(err)
}

// warn is all that a failure needs: the outcome is still in memory, and is still reported.
func (j *journal) warn(err error) {
	if err != nil {
		j.log.Warn("cannot keep outcomes on disk", zap.Error(err))
	}
}

func (j *journal) compact() error {
	j.lines = len(j.held)
	if len(j.held) == 0 {
		return j.file.Truncate(0)
	}
	var text []byte
	for _, outcome := range j.held {
		text = entry{Exited: &outcome}.encode(text)
	}
	file, err := os.OpenFile(j.path+".new", os.O_WRONLY|os.O_APPEND|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(text); err == nil {
		err = file.Sync()
	}
	if err == nil {
		err = os.Rename(file.Name(), j.path)
	}
	if err == nil {
		j.file, file = file, j.file
	}
	return errors.Join(err, file.Close())
}

func (j *journal) sync() {
	j.mu.Lock()
	j.syncing = false
	lingering := len(j.held) > 0
	j.mu.Unlock()
	if !lingering {
		return
	}
	for _, path := range []string{j.path, filepath.Dir(j.path)} {
		if file, err := os.Open(path); err == nil { // a second descriptor, so that no lock is held
			j.warn(errors.Join(file.Sync(), file.Close()))
		}
	}
}
