//go:build linux

// Package opener lists and opens files as the users who have a right to them. Neither the server nor
// the engine ever opens a user's path: a small process that has become that user does, and passes the
// descriptor, so the kernel judges every access. Start reading at [Pool], then [Serve].
package opener

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"

	"github.com/allot/allot/client"
	"github.com/allot/allot/engine"
	"github.com/allot/allot/engine/table"
	"github.com/allot/allot/internal/conduit"
	"github.com/allot/allot/internal/identity"
)

// Command is the hidden subcommand that must call [Serve].
const Command = "opener"

// describeMemory is what a process may take to describe a table: a footer can claim any size.
const describeMemory = 4 << 30

type verb uint8

const (
	become verb = iota // the first request, which has no reply
	list
	open
	describe
)

// Use is for whom a path is read.
type Use uint8

// The uses.
const (
	Own          Use = iota // by a user who has named it
	OwnTable                // by a table's owner: no link of another user's is followed
	GrantedTable            // likewise, for somebody else, whom an error tells less
)

type request struct {
	ID   uint64
	Verb verb
	User identity.User // to become
	Path string        // a file, a folder or a glob
	Use  Use
	File string // to open
}

type reply struct {
	ID          uint64
	Error       *client.Error
	Files       []table.File
	Description engine.Description
}

// Serve is the body of an opener, whose standard input is a socket to the server. It returns when
// that is closed.
func Serve(ctx context.Context) error {
	conn, err := conduit.FromFile[reply, request](os.Stdin)
	if err != nil {
		return fmt.Errorf("only a server starts this command: %w", err)
	}
	first, _, err := conn.Receive()
	if err != nil {
		return err
	}
	if err := identity.Become(first.User); err != nil {
		return err
	}
	for {
		r, _, err := conn.Receive()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		go func() { // one hung file system holds up no other
			answer, file, err := r.do(ctx)
			if answer.ID = r.ID; err != nil {
				answer.Error = refusal(err)
			}
			_ = conn.Send(answer, file) // if the server has gone, the loop ends
			if file != nil {
				_ = file.Close()
			}
		}()
	}
}

func (r *request) do(ctx context.Context) (answer reply, file *os.File, err error) {
	source := table.Local(r.Path)
	if r.Use != Own {
		source = guarded{source, r.Use == GrantedTable}
	}
	switch r.Verb {
	case open:
		file, err = source.Open(ctx, r.File)
	case describe:
		debug.SetMemoryLimit(describeMemory / 2)
		_ = unix.Setrlimit(unix.RLIMIT_DATA, &unix.Rlimit{Cur: describeMemory, Max: describeMemory}) // refused only if it is lower already
		answer.Description, err = engine.New(engine.Options{Threads: 1, CacheBytes: describeMemory / 4}).Describe(ctx, source)
	default:
		answer.Files, err = source.List(ctx)
	}
	return answer, file, err
}

func refusal(err error) *client.Error {
	code := client.CodeBadQuery
	switch {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, errPlanted):
		code = client.CodeForbidden
	case errors.Is(err, fs.ErrNotExist):
		code = client.CodeNotFound
	case errors.Is(err, table.ErrChanged):
		code = client.CodeConflict
	}
	return &client.Error{Code: code, Message: err.Error()}
}
