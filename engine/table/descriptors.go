package table

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"
)

// ErrChanged means that a file is no longer the version that a query started with.
var ErrChanged = errors.New("the file changed while it was being read")

// maxIdle is how many files stay open for one query while it is not reading them.
const maxIdle = 8

// descriptors lends out the open files of one query. Opening one may be a call to another process.
type descriptors struct {
	source Source
	mu     sync.Mutex
	idle   []descriptor // the last used last
}

type descriptor struct {
	*os.File
	of File
}

// with calls read on an open file, and fails with [ErrChanged] unless that is the given version
// both before and after. Its errors name the file.
func (d *descriptors) with(ctx context.Context, f File, read func(*os.File) error) error {
	open, err := d.take(ctx, f)
	if err != nil {
		return err
	}
	defer d.put(open)
	if err = open.check(); err == nil {
		err = read(open.File)
		if changed := open.check(); changed != nil {
			err = changed
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.Path, err)
	}
	return nil
}

func (d descriptor) check() error {
	info, err := d.Stat()
	if err == nil && versionOf(info) != d.of.Version {
		return ErrChanged
	}
	return err
}

func (d *descriptors) take(ctx context.Context, f File) (descriptor, error) {
	d.mu.Lock()
	if i := slices.IndexFunc(d.idle, func(idle descriptor) bool { return idle.of == f }); i >= 0 {
		defer d.mu.Unlock()
		open := d.idle[i]
		d.idle = slices.Delete(d.idle, i, i+1)
		return open, nil
	}
	d.mu.Unlock()
	open, err := d.source.Open(ctx, f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s: %w", f.Path, ErrChanged)
	}
	return descriptor{File: open, of: f}, err
}

func (d *descriptors) put(open descriptor) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.idle = append(d.idle, open); len(d.idle) > maxIdle {
		d.idle[0].Close()
		d.idle = slices.Delete(d.idle, 0, 1)
	}
}

func (d *descriptors) close() {
	for _, open := range d.idle {
		open.Close()
	}
	d.idle = nil
}

// unsettled returns how much longer a write might leave v as it is. File systems take times from a
// clock that moves in ticks, so what is read in the tick of the last change cannot be cached by version.
func (v Version) unsettled(now time.Time) time.Duration {
	tick := 15 * time.Millisecond // Linux's longest is 10
	if v.Changed%int64(time.Second) == 0 {
		tick += 2 * time.Second // FAT's
	}
	return min(time.Unix(0, v.Changed).Add(tick).Sub(now), tick)
}

// settle waits until any further write to the files would change their versions.
func settle(ctx context.Context, files []*file) error {
	var wait time.Duration
	now := time.Now()
	for _, f := range files {
		wait = max(wait, f.Version.unsettled(now))
	}
	if wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}
