//go:build linux

// Package api serves the routes of package client. It finds out who is calling, from the kernel or
// from a token and never from the request's body, and decides what they may see and do. Everything
// is denied unless granted. Start reading at [Serve], then [api.routes].
package api

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/analytics"
	"github.com/allot/allot/internal/config"
	"github.com/allot/allot/internal/identity"
	"github.com/allot/allot/internal/server"
)

// Options are the flags of `allot serve`. What is zero takes its default.
type Options struct {
	StateDir        string
	ConfigFile      string
	Listen          string // HOST:PORT; if empty, [client.DefaultListen] provided that it is free
	TLSCert, TLSKey string // PEM files, needed to listen beyond loopback
	VCores          int64  // in thousandths
	Memory          int64  // in MiB
	Version         string

	Out    io.Writer     // takes the start-up text; standard output if nil
	Log    io.Writer     // standard error if nil
	Rejoin time.Duration // see [server.DefaultRejoin]
}

// api is what the handlers share.
type api struct {
	server    *server.Server
	analytics *analytics.Service
	users     *identity.Directory
	log       *zap.Logger
	options   Options
	dir       *server.Dir
	doors     *doors
	started   time.Time

	self    identity.User // whom the server runs as
	sudoers []uint32      // who started it through sudo, if anybody did

	// rehearsing holds a value for each copy of the scheduler in use, which may be large.
	rehearsing chan struct{}
	editing    sync.Mutex // held from reading the live configuration to replacing it
}

// Serve runs a server until ctx ends or the process gets SIGINT or SIGTERM, all of which leave its
// jobs running, or until an admin shuts it down. SIGHUP reloads the configuration file.
func Serve(ctx context.Context, o Options) (err error) {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP)
	defer signal.Stop(signals)
	// Otherwise the runtime would answer a log that nobody reads any more by killing the server.
	pipes := make(chan os.Signal, 1)
	signal.Notify(pipes, syscall.SIGPIPE)
	defer signal.Stop(pipes)

	a := &api{
		users: identity.New(), log: newLogger(o.Log), options: o, started: time.Now(),
		sudoers: sudoers(), rehearsing: make(chan struct{}, 2),
	}
	if err := a.open(ctx); err != nil {
		return err
	}
	running := make(chan error, 1)
	go func() { running <- a.server.Run(ctx) }()
	a.doors.serve(a.handler(), a.log)
	a.greet(ctx, cmp.Or[io.Writer](o.Out, os.Stdout))
	for {
		select {
		case <-signals:
			a.reload(ctx)
		case err := <-running:
			// In this order, a client that finds nobody listening knows that all is over.
			err = errors.Join(err, a.analytics.Close(), a.server.Close())
			a.doors.close()
			err = errors.Join(err, a.dir.Unlock())
			a.doors.drain()
			if err == nil && ctx.Err() != nil {
				a.log.Info("stopped; jobs carry on, and the next server takes them up (`allot shutdown` ends them)")
			}
			return err
		}
	}
}

// open checks all that it can before it makes anything, and listens before it recovers, so that
// early callers wait rather than fail.
func (a *api) open(ctx context.Context) (err error) {
	o := &a.options
	if o.StateDir == "" {
		if o.StateDir, err = client.DefaultStateDir(); err != nil {
			return err
		}
	}
	path := o.ConfigFile
	readConfig := sync.OnceValues(func() ([]byte, error) { return config.ReadFile(path) })
	if path != "" {
		data, err := readConfig()
		if server.IsNew(o.StateDir) { // or else the server judges the file, beside what it has stored
			if err == nil {
				_, err = config.Parse(path, data)
			}
			if err != nil {
				return err
			}
		}
		if o.ConfigFile, err = filepath.Abs(path); err != nil {
			return err
		}
	}
	if a.doors, err = planDoors(o); err != nil {
		return err
	}
	if a.self, err = a.lookUpSelf(ctx); err != nil {
		return err
	}
	if a.dir, err = server.LockDir(o.StateDir, a.sudoers...); err != nil {
		return err
	}
	if err = a.doors.open(a.dir.Socket(), a.multiUser()); err == nil {
		a.server, err = server.Open(ctx, server.Options{
			Dir: a.dir, ConfigFile: o.ConfigFile, ReadConfig: readConfig, VCores: o.VCores, Memory: o.Memory,
			User: a.self.Name, Rejoin: o.Rejoin, Log: a.log,
		})
	}
	if err == nil {
		err = a.openAnalytics(ctx)
	}
	if err != nil {
		a.doors.close()
		_ = a.dir.Unlock() // the first error is the one to tell
	}
	return err
}

func (a *api) openAnalytics(ctx context.Context) (err error) {
	a.analytics, err = analytics.Open(ctx, analytics.Options{
		Server: a.server, Socket: a.dir.EngineSocket(), Self: a.self, Log: a.log,
		Account: func(ctx context.Context, uid uint32) (identity.User, error) {
			return a.lookUp(ctx, uid, identity.Cached)
		},
	})
	if err != nil {
		return errors.Join(err, a.server.Close())
	}
	return nil
}

func (a *api) reload(ctx context.Context) {
	a.users.Flush()
	a.editing.Lock()
	defer a.editing.Unlock()
	defer a.analytics.Reconfigure()
	if err := a.server.Reload(ctx); err != nil {
		a.log.Error("the configuration was not reloaded", zap.Int64("still in force", a.server.Config().Record.Version), zap.Error(err))
	}
}

// multiUser reports whether the server can run a job as anybody.
func (a *api) multiUser() bool { return a.self.UID == 0 }

func sudoers() []uint32 {
	uid, err := strconv.ParseUint(os.Getenv("SUDO_UID"), 10, 32)
	if err != nil || os.Geteuid() != 0 {
		return nil
	}
	return []uint32{uint32(uid)}
}

func newLogger(to io.Writer) *zap.Logger {
	format := zap.NewProductionEncoderConfig()
	format.EncodeTime = zapcore.RFC3339TimeEncoder
	sink := zapcore.Lock(zapcore.AddSync(cmp.Or[io.Writer](to, os.Stderr)))
	return zap.New(zapcore.NewCore(zapcore.NewConsoleEncoder(format), sink, zap.InfoLevel))
}
