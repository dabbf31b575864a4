//go:build linux

// Package store keeps the server's records in SQLite. A commit that returns nil survives a power
// cut, and one that fails is the last. There is one [Writer]; each [Reader] sees one commit, on a
// connection of its own, and never holds the writer up. Start reading at [Open].
package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/ncruces/go-sqlite3"
)

// The errors that callers tell apart.
var (
	ErrNotFound = errors.New("no such record")
	ErrDamaged  = errors.New("the store is damaged")
	ErrNewer    = errors.New("the store was written by a newer Allot")
	ErrClosed   = errors.New("the store is closed")
)

const (
	readers     = 4
	scanners    = 2 // of the readers, so that reports leave some for look-ups
	busyTimeout = 10 * time.Second
)

// The Nth file in order of name takes the schema from version N-1 to N. None changes once released.
//
//go:embed migrations/*.sql
var migrations embed.FS

// Store is an open store.
type Store struct {
	path     string
	writer   *Writer
	idle     chan *conn    // readers' connections that are open and unused
	reading  chan struct{} // holds one value for each reader at work
	scanning chan struct{}
	closed   chan struct{}
}

// Open opens the store at path, making it if there is none and migrating it if it is older. The
// caller sees to it that no other process has it open.
func Open(path string) (*Store, error) {
	s := &Store{
		path: path, idle: make(chan *conn, readers), closed: make(chan struct{}),
		reading: make(chan struct{}, readers), scanning: make(chan struct{}, scanners),
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = create(path)
	case err == nil && info.Size() == 0: // SQLite would take it for new, and delete its log
		err = fmt.Errorf("%w: the file is empty", sqlite3.CORRUPT)
	}
	if err != nil {
		return nil, s.explain(err)
	}
	c, err := connect(path, sqlite3.OPEN_READWRITE)
	if err != nil {
		return nil, s.explain(err)
	}
	if err = migrate(c, 1); err == nil {
		err = c.Exec("PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 16777216")
	}
	if err != nil {
		_ = c.close()
		return nil, s.explain(err)
	}
	s.writer = &Writer{store: s, conn: c}
	return s, nil
}

// create builds a store aside and renames it, so that one without a schema can only be damaged.
func create(path string) error {
	draft := path + ".new"
	if _, err := os.Stat(path + "-wal"); err == nil {
		return fmt.Errorf("%w: the file is missing, though its log is there", sqlite3.CORRUPT)
	}
	if err := errors.Join(os.RemoveAll(draft+"-journal"), os.WriteFile(draft, nil, 0o600)); err != nil {
		return err
	}
	c, err := connect(draft, sqlite3.OPEN_READWRITE)
	if err != nil {
		return err
	}
	if err := errors.Join(migrate(c, 0), c.close()); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func connect(path string, flags sqlite3.OpenFlag) (*conn, error) {
	db, err := sqlite3.OpenFlags(path, flags)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(db.BusyTimeout(busyTimeout), db.Exec("PRAGMA synchronous = FULL")); err != nil {
		_ = db.Close()
		return nil, err
	}
	return &conn{Conn: db, prepared: map[string]*sqlite3.Stmt{}}, nil
}

// migrate brings a schema of at least the oldest version up to date, all at once or not at all.
func migrate(c *conn, oldest int) error {
	files, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	var version int
	if err := c.scan([]column{{"user_version", &version}}, "pragma_user_version", nil, func() bool { return false }); err != nil {
		return err
	}
	switch {
	case version < oldest:
		return fmt.Errorf("%w: it has no schema version", sqlite3.CORRUPT)
	case version > len(files):
		return fmt.Errorf("%w: its schema is version %d, and this program knows up to %d", ErrNewer, version, len(files))
	case version == len(files):
		return nil
	}
	script := []byte("BEGIN IMMEDIATE;")
	for _, file := range files[version:] {
		text, err := migrations.ReadFile(file)
		if err != nil {
			return err
		}
		script = fmt.Appendf(script, "\n%s", text)
	}
	return c.Exec(fmt.Sprintf("%s\nPRAGMA user_version = %d; COMMIT", script, len(files)))
}

// explain adds the place and the repair to an error from SQLite.
func (s *Store) explain(err error) error {
	switch {
	case err == nil || errors.Is(err, ErrNotFound):
		return err
	case errors.Is(err, ErrNewer):
		return fmt.Errorf("%s: %w; run the newer Allot, or give this one another --state-dir", s.path, err)
	case errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB):
		return fmt.Errorf("%w: %s: %w; restore it from a backup, or salvage it with "+
			"`sqlite3 %[2]s .recover | sqlite3 salvaged.db` and put that in its place, "+
			"or move the state directory aside to start afresh", ErrDamaged, s.path, err)
	case errors.Is(err, sqlite3.FULL):
		return fmt.Errorf("%s: %w; free some space on its file system", s.path, err)
	}
	return fmt.Errorf("%s: %w", s.path, err)
}

// Writer returns the store's one writer.
func (s *Store) Writer() *Writer { return s.writer }

// Read calls use with a view of the latest commit. It is for look-ups; see [Store.Scan].
func (s *Store) Read(ctx context.Context, use func(Reader) error) error {
	if err := s.enter(ctx, s.reading); err != nil {
		return err
	}
	defer func() { <-s.reading }()
	var c *conn
	select {
	case c = <-s.idle:
	default:
		var err error
		if c, err = connect(s.path, sqlite3.OPEN_READONLY); err != nil {
			return s.explain(err)
		}
	}
	defer func() { s.idle <- c }()
	if err := c.exec("BEGIN"); err != nil {
		return s.explain(err)
	}
	defer func() {
		c.SetInterrupt(context.Background())
		_ = c.exec("ROLLBACK") // it fails only if an error has ended the transaction already
	}()
	c.SetInterrupt(ctx)
	err := use(Reader{s, c})
	if errors.Is(err, sqlite3.INTERRUPT) {
		return ctx.Err()
	}
	return err
}

// Scan is [Store.Read] for work that may take long. Only a few run at once.
func (s *Store) Scan(ctx context.Context, use func(Reader) error) error {
	if err := s.enter(ctx, s.scanning); err != nil {
		return err
	}
	defer func() { <-s.scanning }()
	return s.Read(ctx, use)
}

func (s *Store) enter(ctx context.Context, room chan struct{}) error {
	select {
	case room <- struct{}{}:
		return nil
	case <-s.closed:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Size returns how many bytes the store takes, its log apart.
func (s *Store) Size() int64 {
	info, err := os.Stat(s.path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// Verify reads every page, and fails with [ErrDamaged] if the structure is broken.
func (s *Store) Verify(ctx context.Context) error {
	return s.Scan(ctx, func(r Reader) error {
		var finding string
		err := r.conn.scan([]column{{"quick_check", &finding}}, "pragma_quick_check", nil, func() bool { return false })
		if err == nil && finding != "ok" {
			err = fmt.Errorf("%w: %.200q", sqlite3.CORRUPT, finding)
		}
		return s.explain(err)
	})
}

// Close waits for the readers at work and closes the store. What was not committed is dropped.
func (s *Store) Close() error {
	close(s.closed)
	for range readers {
		s.reading <- struct{}{}
	}
	var err error
	for len(s.idle) > 0 {
		err = errors.Join(err, (<-s.idle).close())
	}
	return s.explain(errors.Join(err, s.writer.conn.close()))
}
