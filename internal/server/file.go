//go:build linux

package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/config"
	"github.com/allot/allot/internal/store"
)

// A reading is the configuration file as it is now, beside what it was when it was last taken in.
type reading struct {
	*config.Config
	now, taken store.ConfigFile
}

func (s *Server) readFile(ctx context.Context, read func() ([]byte, error)) (file reading, err error) {
	err = s.store.Read(ctx, func(r store.Reader) (err error) {
		file.taken, err = r.ConfigFile()
		return err
	})
	if err != nil {
		return file, err
	}
	data, err := read()
	if err != nil {
		return file, err
	}
	file.now = store.ConfigFile{Path: s.options.ConfigFile, Text: string(data)}
	file.Config, err = s.ParseConfig(file.now.Path, data)
	if err == nil {
		err = s.CheckShelters(file.Config)
	}
	return file, err
}

func (s *Server) rereadFile(ctx context.Context) (reading, error) {
	return s.readFile(ctx, func() ([]byte, error) { return config.ReadFile(s.options.ConfigFile) })
}

// wasEdited reports whether the file means anything new.
func (s *Server) wasEdited(f reading) bool {
	before, err := s.ParseConfig(f.taken.Path, []byte(f.taken.Text))
	return err != nil || !bytes.Equal(before.Marshal(), f.Marshal())
}

// isCutShort reports whether the file is what it was, up to the middle of a line.
func (f reading) isCutShort() bool {
	lost, isStart := strings.CutPrefix(f.taken.Text, f.now.Text)
	return isStart && !strings.HasSuffix(f.now.Text, "\n") && strings.TrimSpace(lost) != ""
}

// vet refuses a valid file that `config apply` would ask about, since a signal or a restart can confirm nothing.
func (s *Server) vet(ctx context.Context, file reading) error {
	path, live := file.now.Path, s.Config()
	versions, err := s.Versions(ctx)
	base, removed := client.BaseOf(versions, path, file.now.Text), config.Removed(live.Config, file.Config)
	switch {
	case err != nil:
		return err
	case file.isCutShort():
		return fmt.Errorf("%s:%d: the file stops short in this line, as if half written; if it is whole, end it with a line break",
			path, strings.Count(file.now.Text, "\n")+1)
	case base != 0 && base != live.Record.Version:
		return fmt.Errorf("%w: %s was edited from version %d, but %s has since made version %d (%s); to overwrite that, run `allot config apply --force %[2]s`",
			ErrStale, path, base, live.Record.User, live.Record.Version, live.Record.Summary)
	case len(removed) > 0:
		return fmt.Errorf("%s does not declare %s; to confirm the removal, run `allot config apply --yes %[1]s`", path, strings.Join(removed, ", "))
	}
	return nil
}

func (s *Server) draftFromFile(file reading) *Config {
	return s.Config().Draft(file.Config, store.Config{User: s.options.User, Source: store.FromFile, File: file.now.Path})
}

// takeFile takes in the file at start. The stored configuration stays, with the edits that were made
// to it by command, unless the file has changed. It also stays if its own file has since been spoilt:
// a service must come back all the same, and [Server.ConfigFile] tells of it.
func (s *Server) takeFile(ctx context.Context) error {
	file, err := s.readFile(ctx, s.options.ReadConfig)
	stored := s.Config()
	familiar := stored.Config != nil && file.taken.Path == s.options.ConfigFile
	switch {
	case err != nil && !familiar:
		return err
	case err != nil || familiar && s.hasFile() && s.vet(ctx, file) != nil:
		return nil //nolint:nilerr // see above
	}
	s.writer.SaveConfigFile(file.now)
	if draft := s.draftFromFile(file); draft != stored && (stored.Config == nil || s.wasEdited(file)) {
		s.adopt(draft)
	}
	return nil
}

// hasFile reports whether the server was started with a file that can be read again, as a pipe cannot.
func (s *Server) hasFile() bool {
	info, err := os.Stat(s.options.ConfigFile)
	return s.options.ConfigFile != "" && (err != nil || info.Mode().IsRegular())
}

// Reload puts the file that the server was started with in force. If it fails, nothing changes.
func (s *Server) Reload(ctx context.Context) error {
	if !s.hasFile() {
		return errors.New("the server was not started with a file to reload; use `allot config apply FILE`")
	}
	file, err := s.rereadFile(ctx)
	if err != nil {
		return err
	}
	draft := s.draftFromFile(file)
	if draft != s.Config() {
		if err := s.vet(ctx, file); err != nil {
			return err
		}
	}
	return s.reconfigure(draft, func() { s.writer.SaveConfigFile(file.now) })
}

// ConfigFile says how the file stands to the live version, or is nil if there is no file.
func (s *Server) ConfigFile(ctx context.Context) *client.ConfigFile {
	if !s.hasFile() {
		return nil
	}
	file, err := s.rereadFile(ctx)
	shown := &client.ConfigFile{Path: s.options.ConfigFile, Differs: err != nil || string(file.Marshal()) != s.Config().Record.Text}
	if err == nil && shown.Differs && s.wasEdited(file) {
		err = s.vet(ctx, file)
	}
	if err != nil {
		shown.Error = err.Error()
	}
	return shown
}
