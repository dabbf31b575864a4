package parquetfile

import (
	"hash/crc32"
	"io"

	"github.com/parquet-go/parquet-go/format"

	"github.com/allot/allot/engine/vector"
)

const (
	maxPageBytes  = 1 << 30
	maxPageValues = 1 << 27
	// readAhead is enough to bring in the next header with a page, and a few pages if they are small.
	readAhead = 8 << 10
)

// A page is where one lies in a file, and what its header says.
type page struct {
	kind     format.PageType
	encoding format.Encoding
	values   int
	offset   int64 // of what follows the header
	stored   int
	raw      int
	checksum uint32 // 0 if there is none

	levelEncoding format.Encoding // in version 1
	repeatBytes   int             // in version 2, whose levels are never compressed
	levelBytes    int
	uncompressed  bool
}

func (p *page) isData() bool { return p.kind == format.DataPage || p.kind == format.DataPageV2 }

// A window reads a stretch of a file through one buffer.
type window struct {
	file   io.ReaderAt
	end    int64
	offset int64 // of buffer
	buffer []byte
}

// from returns at least n bytes from offset on, which are valid until the next call.
func (w *window) from(offset int64, n int) ([]byte, error) {
	if offset < 0 || n < 0 || int64(n) > w.end-offset {
		return nil, damaged("a page lies outside the file")
	}
	if offset < w.offset || offset+int64(n) > w.offset+int64(len(w.buffer)) {
		w.offset, w.buffer = offset, vector.Resize(w.buffer, int(min(int64(n)+readAhead, w.end-offset)))
		if _, err := w.file.ReadAt(w.buffer, offset); err != nil {
			w.buffer = w.buffer[:0]
			return nil, err
		}
	}
	return w.buffer[offset-w.offset:], nil
}

// header reads the header at offset. Its length is not known beforehand, as it may hold statistics.
func (w *window) header(offset int64) (page, error) {
	const longest = 16 << 20
	for n := int64(64); ; {
		data, err := w.from(offset, int(min(n, w.end-offset)))
		if err != nil {
			return page{}, err
		}
		var h format.PageHeader
		length, err := unmarshal(data, &h)
		if err == nil {
			return pageOf(&h, offset+int64(length))
		}
		if n = 8 * int64(len(data)); len(data) > longest || offset+int64(len(data)) >= w.end {
			return page{}, damaged("the header of a page cannot be decoded: %v", err)
		}
	}
}

func pageOf(h *format.PageHeader, offset int64) (page, error) {
	p := page{
		kind: h.Type, offset: offset, stored: int(h.CompressedPageSize), raw: int(h.UncompressedPageSize),
		checksum: uint32(h.CRC),
	}
	complete := true
	switch h.Type {
	case format.DictionaryPage:
		d := &h.DictionaryPageHeader
		complete, p.values, p.encoding = d.Valid, int(d.V.NumValues), format.Plain
	case format.DataPage:
		d := &h.DataPageHeader
		complete, p.values, p.encoding, p.levelEncoding = d.Valid, int(d.V.NumValues), d.V.Encoding, d.V.DefinitionLevelEncoding
	case format.DataPageV2:
		d := &h.DataPageHeaderV2
		complete, p.values, p.encoding = d.Valid, int(d.V.NumValues), d.V.Encoding
		p.repeatBytes, p.levelBytes = int(d.V.RepetitionLevelsByteLength), int(d.V.DefinitionLevelsByteLength)
		p.uncompressed = d.V.IsCompressed.Valid && !d.V.IsCompressed.V
	default:
	}
	if !complete || min(p.values, p.stored, p.raw, p.repeatBytes, p.levelBytes) < 0 || p.values > maxPageValues ||
		max(p.stored, p.raw) > maxPageBytes || p.repeatBytes+p.levelBytes > min(p.stored, p.raw) {
		return p, damaged("a page claims to have %d values in %d bytes", p.values, p.raw)
	}
	return p, nil
}

// body returns a page's bytes as they are stored.
func (w *window) body(p *page) ([]byte, error) {
	data, err := w.from(p.offset, p.stored)
	if err != nil {
		return nil, err
	}
	data = data[:p.stored:p.stored]
	if p.checksum != 0 && crc32.ChecksumIEEE(data) != p.checksum {
		return nil, damaged("a page does not match its checksum")
	}
	return data, nil
}

// walk calls visit with the dictionary and the data pages of a column in a row group.
func (w *window) walk(m *chunkMeta, visit func(*page) error) error {
	first := true
	for offset, left := m.start(), m.Values; left > 0; {
		p, err := w.header(offset)
		if err != nil {
			return err
		}
		offset = p.offset + int64(p.stored)
		switch {
		case int64(p.raw) > max(m.RawBytes, 16<<20): // with leeway, as writers differ on what they count
			return damaged("a page claims to have %d bytes, in a column of %d", p.raw, m.RawBytes)
		case p.isData():
			if left -= int64(p.values); left < 0 {
				return damaged("its pages hold more values than it has rows")
			}
		case p.kind != format.DictionaryPage:
			continue
		case !first:
			return damaged("a dictionary comes after another page")
		}
		if err := visit(&p); err != nil {
			return err
		}
		first = false
	}
	return nil
}
