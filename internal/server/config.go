//go:build linux

package server

import (
	"errors"
	"fmt"
	"os"
	"strings"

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

func (s *Server) draftFromFile(file *config.Config) (*Config, store.ConfigFile) {
	draft := s.Config().Draft(file, store.Config{User: s.options.User, Source: store.FromFile, File: s.options.ConfigFile})
	return draft, store.ConfigFile{Path: s.options.ConfigFile, Text: draft.Record.Text}
}

// loadConfig chooses the configuration at start. The stored one stays, with the edits that were
// made to it while the server ran, unless the file has changed since it was last taken in.
func (s *Server) loadConfig() error {
	r := s.writer.Reader()
	taken, err := r.ConfigFile()
	if err != nil {
		return err
	}
	stored := &Config{}
	var unreadable error
	if stored.Record, err = r.LiveConfig(); err == nil {
		stored.Config, unreadable = ParseStored(stored.Record)
	} else if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	s.live.Store(stored)

	path := s.options.ConfigFile
	switch {
	case path == "" && unreadable != nil:
		return fmt.Errorf("cannot read the stored configuration: %w; replace it by starting with --config FILE", unreadable)
	case path == "" && stored.Config == nil:
		s.adopt(stored.Draft(config.Default(), store.Config{User: s.options.User, Source: store.FromDefaults}))
		return nil
	case path == "":
		return nil
	}
	file, err := s.options.ReadConfig()
	if err != nil {
		if path == taken.Path && stored.Config != nil {
			return nil // a service must come back even if its file is half edited; see ConfigFile
		}
		return err
	}
	if draft, now := s.draftFromFile(file); now != taken || stored.Config == nil {
		s.writer.SaveConfigFile(now)
		if draft != stored && (now.Text != taken.Text || stored.Config == nil) {
			s.adopt(draft)
		}
	}
	return nil
}

// reread reads the file as a reload would. Since a file cut short may still be valid, and a signal
// cannot confirm anything, one that removes pools is refused.
func (s *Server) reread() (file *config.Config, differs bool, err error) {
	path, live := s.options.ConfigFile, s.Config()
	if file, err = config.Load(path); err != nil {
		return nil, true, err
	}
	if removed := config.Removed(live.Config, file); len(removed) > 0 {
		return nil, true, fmt.Errorf("%s does not declare %s; to confirm the removal, run `allot config apply --yes %[1]s`",
			path, strings.Join(removed, ", "))
	}
	return file, string(file.Marshal()) != live.Record.Text, nil
}

// hasFile reports whether the server was started with a file that can be read again, as a pipe cannot.
func (s *Server) hasFile() bool {
	info, err := os.Stat(s.options.ConfigFile)
	return s.options.ConfigFile != "" && (err != nil || info.Mode().IsRegular())
}

// Reload puts the file that the server was started with in force. If it fails, nothing changes.
func (s *Server) Reload() error {
	if !s.hasFile() {
		return errors.New("the server was not started with a file to reload; use `allot config apply FILE`")
	}
	file, _, err := s.reread()
	if err != nil {
		return err
	}
	draft, taken := s.draftFromFile(file)
	return s.reconfigure(draft, func() { s.writer.SaveConfigFile(taken) })
}

// ConfigFile says how the file stands to the live version, or is nil if there is no file.
func (s *Server) ConfigFile() *client.ConfigFile {
	if !s.hasFile() {
		return nil
	}
	_, differs, err := s.reread()
	shown := &client.ConfigFile{Path: s.options.ConfigFile, Differs: differs}
	if err != nil {
		shown.Error = err.Error()
	}
	return shown
}
