//go:build linux

package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/dustin/go-humanize"
	"go.uber.org/zap"
)

// outputState is what an upgrade carries of an output.
type outputState struct {
	Size int64
	Cut  bool // nothing more is kept
}

// output is the file of what an attempt writes. Most short tasks write nothing, and get none.
type output struct {
	path  string
	limit int64
	log   *zap.Logger

	mu sync.Mutex
	outputState
	file   *os.File
	closed bool
	growth beacon
}

// write never fails: a job is worth more than its log.
func (o *output) write(p []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.Cut {
		return
	}
	defer o.growth.fire()
	keep := min(int64(len(p)), o.limit-o.Size)
	err := o.append(p[:keep])
	switch {
	case err != nil:
		o.log.Warn("cannot keep an attempt's output", zap.Error(err))
		o.cut(fmt.Sprintf("the rest could not be written: %v", errors.Unwrap(err)))
	case keep < int64(len(p)):
		o.cut(fmt.Sprintf("only the first %s is kept; redirect more than that to a file", humanize.IBytes(uint64(o.limit))))
	}
}

func (o *output) cut(why string) {
	o.Cut = true
	_ = o.append([]byte("\n[allot: output truncated: " + why + "]\n")) // on a full disk the log must do
}

func (o *output) append(p []byte) (err error) {
	if o.file == nil {
		if o.file, err = o.open(); err != nil {
			return err
		}
	}
	n, err := o.file.Write(p)
	o.Size += int64(n)
	return err
}

func (o *output) open() (*os.File, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	file, err := os.OpenFile(o.path, flags, 0o600)
	if errors.Is(err, os.ErrNotExist) {
		_ = os.Mkdir(filepath.Dir(o.path), 0o700) // another attempt may be quicker
		return os.OpenFile(o.path, flags, 0o600)
	}
	return file, err
}

// close returns the size of the file.
func (o *output) close() int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.file != nil {
		_ = o.file.Close()
	}
	o.closed = true
	o.growth.fire()
	return o.Size
}

// watch returns a channel that is closed at the next change, or nil if there will be none.
func (o *output) watch() <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return nil
	}
	return o.growth.next()
}

// Output implements [protocol.Handler].
func (w *worker) Output(ctx context.Context, id uint64, follow bool, to io.Writer) error {
	a := w.find(id)
	for sent := int64(0); ; {
		var more <-chan struct{}
		if follow && a != nil {
			more = a.output.watch()
		}
		n, err := copyFrom(w.home.output(id), sent, to)
		if sent += n; err != nil || more == nil {
			return err
		}
		select {
		case <-more:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// copyFrom copies what a file holds now, even if it grows faster than to can take it.
func copyFrom(path string, offset int64, to io.Writer) (int64, error) {
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() <= offset {
		return 0, err
	}
	chunk := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(chunk)
	return io.CopyBuffer(to, io.NewSectionReader(file, offset, info.Size()-offset), chunk[:])
}

func (w *worker) removeOutput(ids []uint64) {
	for _, id := range ids {
		if w.find(id) != nil {
			continue
		}
		if err := os.Remove(w.home.output(id)); err != nil && !errors.Is(err, os.ErrNotExist) {
			w.log.Warn("cannot remove an attempt's output", zap.Error(err))
		}
	}
}
