package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/term"
)

// errLineDropped means that the user should start the statement again.
var errLineDropped = errors.New("the line was dropped")

// longestLine is where a [term.Terminal] stops taking characters, without a word.
const longestLine = 4096

// A keyboard reads lines that the user can edit.
type keyboard struct {
	fd     int
	keys   *bufio.Reader
	screen io.Writer
	past   *history

	interrupted bool
}

func newKeyboard(terminal *os.File, screen io.Writer, past *history) *keyboard {
	return &keyboard{fd: int(terminal.Fd()), keys: bufio.NewReader(terminal), screen: screen, past: past}
}

// readLine has the terminal in raw mode only while it reads, so that Ctrl-C interrupts a query.
func (k *keyboard) readLine(prompt string) (string, error) {
	before, err := term.MakeRaw(k.fd)
	if err != nil {
		return "", fmt.Errorf("cannot read from the terminal: %w", err)
	}
	defer term.Restore(k.fd, before) //nolint:errcheck // it fails only if the terminal has gone

	editor := term.NewTerminal(k, prompt)
	editor.History, k.interrupted = k.past, false
	if width, height, err := term.GetSize(k.fd); err == nil && width > 0 {
		_ = editor.SetSize(width, height) // which writes nothing, as nothing has been shown
	}
	line, err := editor.ReadLine()
	switch {
	case err != nil:
		fmt.Fprint(k.screen, "\r\n")
	case k.interrupted:
		err = errLineDropped
	case utf8.RuneCountInString(line) == longestLine:
		fmt.Fprintf(k.screen, "allot: a line must have fewer than %d characters; break it up, or run `allot sql < FILE`\r\n", longestLine)
		err = errLineDropped
	}
	return line, err
}

// Read gives the editor one byte at a time, so that it takes nothing of the next line. It also
// mends two keys: the editor takes Ctrl-C for the end of input, and drops the tabs of pasted text.
func (k *keyboard) Read(p []byte) (int, error) {
	const ctrlC = 3
	key, err := k.keys.ReadByte()
	switch {
	case err != nil:
		return 0, err
	case key == ctrlC:
		key, k.interrupted = '\r', true
	case key == '\t':
		key = ' '
	}
	p[0] = key
	return 1, nil
}

func (k *keyboard) Write(p []byte) (int, error) { return k.screen.Write(p) }
