//go:build linux

package server

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/zap"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/config"
	"github.com/allot/allot/internal/store"
	"github.com/allot/allot/scheduler"
)

// Config is a version of the configuration, with its entry in the history. It never changes.
type Config struct {
	*config.Config
	Record store.Config
}

// Config returns the version in force.
func (s *Server) Config() *Config { return s.live.Load() }

// ParseStored reads a version from the history.
func ParseStored(record store.Config) (*config.Config, error) {
	return config.Parse(fmt.Sprintf("version %d", record.Version), []byte(record.Text))
}

// Draft returns the version that would follow c. Of entry it takes who made it, from where, and how
// its summary begins. If next equals c, it returns c.
func (c *Config) Draft(next *config.Config, entry store.Config) *Config {
	if entry.Text = string(next.Marshal()); entry.Text == c.Record.Text {
		return c
	}
	entry.Version = c.Record.Version + 1
	if c.Config == nil {
		entry.Summary = "the first configuration"
	} else {
		entry.Summary += summarise(Changes(c.Config, next))
	}
	return &Config{next, entry}
}

// Reconfigure puts a draft in force. It fails with [ErrStale] unless it was made from the version
// that is in force now.
func (s *Server) Reconfigure(draft *Config) error { return s.reconfigure(draft, func() {}) }

func (s *Server) reconfigure(draft *Config, also func()) error {
	err := s.do(func() error {
		if live := s.Config(); draft != live {
			if draft.Record.Version != live.Record.Version+1 {
				return fmt.Errorf("%w: %s has just made version %d; look at it with `allot config show`, and try again",
					ErrStale, live.Record.User, live.Record.Version)
			}
			if err := checkShelters(draft.Config, s.engine.livePool()); err != nil {
				return err
			}
			s.adopt(draft)
			s.configure()
		}
		also()
		return nil
	}, nil)
	if err == nil {
		s.log.Info("the configuration is in force", zap.Int64("version", draft.Record.Version),
			zap.String("by", draft.Record.User), zap.String("summary", draft.Record.Summary))
	}
	return err
}

// adopt adds a draft to the history, and makes it the live version.
func (s *Server) adopt(draft *Config) {
	draft.Record.Applied = s.now()
	s.writer.AddConfig(draft.Record)
	s.live.Store(draft)
}

// configure gives the scheduler the policy for this moment, and notes when that next changes.
func (s *Server) configure() {
	live, now := s.Config(), Date(s.now())
	s.core.Configure(live.At(now))
	s.nextSwitch = scheduler.Never
	if next, ok := live.NextSwitch(now); ok {
		s.nextSwitch = scheduler.Time(next.UnixNano())
	}
}

// loadConfig chooses the configuration at start.
func (s *Server) loadConfig(ctx context.Context) (err error) {
	stored := &Config{}
	var unreadable error
	if stored.Record, err = s.writer.Reader().LiveConfig(); err == nil {
		stored.Config, unreadable = ParseStored(stored.Record)
	} else if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	s.live.Store(stored)

	switch {
	case s.options.ConfigFile != "":
		return s.takeFile(ctx)
	case unreadable != nil:
		return fmt.Errorf("cannot read the stored configuration: %w; replace it by starting with --config FILE", unreadable)
	case stored.Config == nil:
		s.adopt(stored.Draft(config.Default(), store.Config{User: s.options.User, Source: store.FromDefaults}))
	}
	return nil
}

// Versions lists the history, oldest first.
func (s *Server) Versions(ctx context.Context) (versions []client.ConfigVersion, err error) {
	err = s.store.Scan(ctx, func(r store.Reader) error {
		return r.Configs(func(v store.Config) bool {
			versions = append(versions, Version(v))
			return true
		})
	})
	return versions, err
}

// Version shows an entry of the history.
func Version(v store.Config) client.ConfigVersion {
	return client.ConfigVersion{
		Version: v.Version, Time: Date(v.Applied), User: v.User, Source: string(v.Source), File: v.File, Summary: v.Summary,
	}
}
