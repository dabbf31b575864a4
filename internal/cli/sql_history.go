package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

const keptStatements = 1000

// A history is the statements of this session and earlier ones, a line each. It is a [term.History].
type history struct {
	path     string   // empty if they cannot be kept
	entries  []string // the oldest first
	warnings io.Writer
}

func loadHistory(warnings io.Writer) *history {
	h := &history{warnings: warnings}
	h.check(h.load())
	return h
}

func (h *history) load() error {
	// This is not always the server's default directory: root's server keeps its state in the system's.
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		home, err := os.UserHomeDir()
		if err != nil {
			return err
		}
		state = filepath.Join(home, ".local", "state")
	}
	dir := filepath.Join(state, "allot")
	h.path = filepath.Join(dir, "sql_history")
	text, err := os.ReadFile(h.path)
	if errors.Is(err, fs.ErrNotExist) {
		return os.MkdirAll(dir, 0o700)
	}
	h.entries = strings.FieldsFunc(string(text), unicode.IsControl)
	if len(h.entries) > 2*keptStatements {
		h.entries = h.entries[len(h.entries)-keptStatements:]
		return h.write(os.O_TRUNC, h.entries...)
	}
	return err
}

// remember appends at once, so that sessions side by side, and one that is killed, lose nothing.
func (h *history) remember(entry string) {
	if h.Len() > 0 && h.At(0) == entry {
		return
	}
	if h.entries = append(h.entries, entry); h.path != "" {
		h.check(h.write(os.O_APPEND, entry))
	}
}

func (h *history) write(flag int, entries ...string) error {
	file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_CREATE|flag, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, strings.Join(entries, "\n"))
	return errors.Join(err, file.Close())
}

func (h *history) check(err error) {
	if err != nil {
		notify(h.warnings, "warning: this session's history will not be kept: %v", err)
		h.path = ""
	}
}

// Add ignores the editor's lines: only whole statements are worth bringing back.
func (*history) Add(string) {}

func (h *history) Len() int { return len(h.entries) }

func (h *history) At(back int) string { return h.entries[len(h.entries)-1-back] }

// oneLine joins the lines of a statement. It drops the comments that would swallow what follows.
func oneLine(statement string) string {
	var joined []string
	var quote byte
	for line := range strings.Lines(statement) {
		for i := 0; i < len(line); i++ {
			switch c := line[i]; {
			case quote == 0 && strings.HasPrefix(line[i:], "--"):
				line = line[:i]
			case quote == 0 && (c == '\'' || c == '"'):
				quote = c
			case c == quote:
				quote = 0
			}
		}
		if line = strings.TrimSpace(line); line != "" {
			joined = append(joined, line)
		}
	}
	return strings.Join(joined, " ")
}
