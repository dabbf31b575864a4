//go:build linux

// Package enginehost is the process in which the analytics engine runs as a job, and what it and the
// server say to each other. It knows no user's rights and opens no path: for each query it asks the
// server for tables, and is given listings and open files. Start reading at [Run], then [Request].
package enginehost

import (
	"context"
	"net"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/engine/table"
	"github.com/allot/allot/internal/admission"
	"github.com/allot/allot/internal/conduit"
)

// Version changes when a message changes its meaning. Adding a field does not need a new one.
// A server keeps an engine of another build if their versions agree, and otherwise restarts it.
const Version = 1

// Request is a message from the server, with one field set. A connection carries one piece of work
// at a time, so a result that is read slowly holds back its own query and no other.
type Request struct {
	Watch  bool   // answered by a Status now and whenever Pressed changes, until the connection ends
	Status bool   // answered by a Status
	Cache  bool   // answered by a Cache
	Forget string // a path whose columns are no longer wanted; answered by a Status

	Query  *Query  // answered by any number of Ask and Rows, then Done
	Answer *Answer // to an Ask; a file that was asked for comes with it
	Cancel bool
}

// Reply is a message from the engine, with one field set.
type Reply struct {
	Status *Status
	Cache  *Cache
	Ask    *Ask
	Rows   []byte // the next part of the result; only an export sends any before it has succeeded
	Done   *Done
}

// Status describes the engine.
type Status struct {
	Version int
	Build   string
	PID     int
	Started time.Time
	Size
	Cached, Working int64 // bytes in use
	Pressed         bool  // new queries should wait for working memory
}

// Cache is what the engine has cached.
type Cache struct {
	Bytes, Capacity int64
	Columns         []table.Usage
}

// Query is a statement that has been admitted.
type Query struct {
	SQL    string
	CSV    bool // or else JSON
	Export bool
	Pool   string
	Shares []admission.Share
	Memory int64 // in bytes; 0 is the whole budget

	Listed map[string]Answer // by name, the tables that the server guessed it would ask for
}

// Ask is the engine's question about a table. It asks to list one, or to open one of its files.
type Ask struct {
	ID     uint64
	Name   string
	IsPath bool   // it is FROM 'name'
	File   string // to open, if not empty
}

// Answer is the server's reply to an [Ask].
type Answer struct {
	ID    uint64
	Error *client.Error
	Path  string
	Files []table.File
}

// Done ends a query.
type Done struct {
	Error *client.Error
	Rest  []byte // the last part of the result

	Rows, Scanned, PeakMemory int64
	Elapsed, CPU              time.Duration
}

// Conn is the server's end of a connection.
type Conn = conduit.Conn[Request, Reply]

// Dial connects to the engine that listens at a path.
func Dial(ctx context.Context, socket string) (conn *Conn, err error) {
	err = client.WithSocketPath(socket, func(short string) error {
		raw, err := new(net.Dialer).DialContext(ctx, "unix", short)
		if err == nil {
			conn = conduit.New[Request, Reply](raw.(*net.UnixConn))
		}
		return err
	})
	return conn, err
}
