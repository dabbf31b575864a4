package parquetfile

import (
	"errors"
	"io"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"github.com/allot/allot/engine/column"
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/vector"
)

// maxTextBytes keeps a small file from inflating without end.
const maxTextBytes = 2 << 30

var errTooMuchText = errors.New("it has over 2 GiB of strings in one place; write the file with smaller row groups")

// Reader decodes one column of one segment at a time. Its zero value is ready, and it keeps its
// memory from one to the next.
type Reader struct {
	window window
	column *Column
	codec  format.CompressionCodec

	// What has been decoded so far, in the terms of a column.Run.
	present mask
	values  vector.Vector
	picks   []uint32
	entries int // how many of values are the dictionary's, or -1 if there is none
	run     column.Run

	arena             []byte // pages, which strings point into
	held              int64  // bytes, in this arena and those that it outgrew
	strings           []string
	lengths, prefixes []int32
	flags             mask
	borrowed          *Reader // keeps the page alive that the next segment is likely to start in
}

// Read decodes a supported column of a segment. The result is valid until the next call.
func (r *Reader) Read(file io.ReaderAt, l *Layout, segment, col int) (_ *column.Run, err error) {
	defer recoverDamage(&err)
	s, c := &l.Segments[segment], &l.Columns[col]
	meta := &s.group.Chunks[c.leaf].Meta
	r.start(window{file: file, end: l.dataEnd}, c, meta.Codec, s.Rows)
	if s.directories == nil {
		err = r.window.walk(meta, r.addPage)
	} else {
		err = r.addPart(&s.directories[col], meta, s.first, s.first+int64(s.Rows))
	}
	if err != nil {
		return nil, err
	}
	r.run = column.Run{Rows: s.Rows, Present: r.present.words[:(s.Rows+63)/64], Values: r.values, Picks: r.picks}
	return &r.run, nil
}

func (r *Reader) start(w window, c *Column, codec format.CompressionCodec, rows int) {
	w.buffer = r.window.buffer[:0]
	r.window, r.column, r.codec = w, c, codec
	r.present.reset(rows)
	r.values.Reset(c.Type, 0)
	r.picks, r.entries, r.arena, r.held = r.picks[:0], -1, r.arena[:0], 0
}

// room returns n bytes with [padding] after them. They are left alone until the next Read if the
// column is of strings, and else until the next page.
func (r *Reader) room(n int) []byte {
	size := (n + padding + 7) &^ 7
	if cap(r.arena)-len(r.arena) < size {
		r.arena = make([]byte, 0, max(size+size/4, min(2*cap(r.arena), segmentBytes)))
	}
	at := len(r.arena)
	r.arena, r.held = r.arena[:at+size], r.held+int64(n)
	return r.arena[at : at+n : at+size]
}

func (r *Reader) addPage(p *page) error {
	if !r.column.Type.InStrings() {
		r.arena, r.held = r.arena[:0], 0
	}
	if r.held+int64(p.raw) > maxTextBytes {
		return errTooMuchText
	}
	data, err := r.inflate(p)
	if err != nil {
		return err
	}
	if p.kind == format.DictionaryPage {
		r.entries = p.values
		return r.addValues(format.Plain, data, p.values)
	}
	n, data, err := r.addLevels(p, data)
	switch {
	case err != nil || n == 0:
		return err
	case p.encoding == format.RLEDictionary || p.encoding == format.PlainDictionary: //nolint:staticcheck // writers still use it
		return r.addPicks(data, n)
	}
	r.pickNext(n)
	return r.addValues(p.encoding, data, n)
}

// inflate returns a page's bytes, decompressed.
func (r *Reader) inflate(p *page) ([]byte, error) {
	stored, err := r.window.body(p)
	if err != nil {
		return nil, err
	}
	codec, data := r.codec, r.room(p.raw)
	if p.uncompressed {
		codec = format.Uncompressed
	}
	levels := copy(data, stored[:p.repeatBytes+p.levelBytes])
	return data, decompress(codec, data[levels:], stored[levels:])
}

// addLevels notes which of a page's rows are not NULL. It returns their number, and their bytes.
func (r *Reader) addLevels(p *page, data []byte) (n int, rest []byte, err error) {
	levels, rest := data[p.repeatBytes:][:p.levelBytes], data[p.repeatBytes+p.levelBytes:]
	switch {
	case !r.column.optional || p.values == 0:
		return r.present.addRepeated(1<<64-1, p.values), rest, nil
	case p.kind == format.DataPageV2:
	case p.levelEncoding == format.BitPacked: // an early encoding, from the highest bit down
		for row := 0; row < p.values; row += 8 {
			n += r.present.add(uint64(bits.Reverse8(data[row/8])), min(p.values-row, 8))
		}
		return n, data[(p.values+7)/8:], nil
	default:
		levels, rest = cutSized(data)
	}
	n, err = r.present.addRuns(levels, p.values)
	return n, rest, err
}

// addPicks appends n numbers of entries of the dictionary.
func (r *Reader) addPicks(data []byte, n int) error {
	picks := extend(&r.picks, n)
	if err := decodeRuns(picks, data[1:], int(data[0])); err != nil {
		return err
	}
	if _, highest := kernel.Extremes(picks); int64(highest) >= int64(r.entries) {
		return damaged("a page asks for entry %d of a dictionary of %d", highest, max(r.entries, 0))
	}
	return nil
}

// pickNext picks the next n values to be added, if there is a dictionary: writers give theirs up
// when it grows large.
func (r *Reader) pickNext(n int) {
	if r.entries < 0 {
		return
	}
	next, picks := uint32(r.values.Len()), extend(&r.picks, n)
	for i := range picks {
		picks[i] = next + uint32(i)
	}
}
