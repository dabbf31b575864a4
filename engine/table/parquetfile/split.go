package parquetfile

import (
	"sync"
	"weak"

	"github.com/parquet-go/parquet-go/format"
)

// A directory lists the pages of a column in a row group that is split, so that each of its
// segments can go straight to its own.
type directory struct {
	mu    sync.Mutex
	pages []*listedPage
}

type listedPage struct {
	page
	first int64 // its first row

	// A page that lies in several segments is decoded once for them all, since some writers make
	// pages of many millions of rows. It is kept only while the collector has no need of the memory.
	mu      sync.Mutex
	decoded weak.Pointer[Reader]
}

func (d *directory) list(w *window, meta *chunkMeta) ([]*listedPage, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.pages != nil {
		return d.pages, nil
	}
	var pages []*listedPage
	var row int64
	err := w.walk(meta, func(p *page) error {
		pages = append(pages, &listedPage{page: *p, first: row})
		if p.isData() {
			row += int64(p.values)
		}
		return nil
	})
	if err == nil {
		d.pages = pages
	}
	return pages, err
}

// addPart decodes rows from to to of a row group.
func (r *Reader) addPart(d *directory, meta *chunkMeta, from, to int64) error {
	pages, err := d.list(&r.window, meta)
	for i := 0; i < len(pages) && err == nil; i++ {
		p := pages[i]
		switch end := p.first + int64(p.values); {
		case p.kind == format.DictionaryPage, from <= p.first && end <= to:
			err = r.addPage(&p.page)
		case p.first < to && from < end:
			err = r.addRows(p, int(max(from, p.first)-p.first), int(min(to, end)-p.first))
		}
	}
	return err
}

// addRows adds some of the rows of a page.
func (r *Reader) addRows(p *listedPage, from, to int) error {
	whole, err := p.decode(r)
	if err != nil {
		return err
	}
	r.borrowed = whole
	first := whole.present.before(from)
	n := r.present.addMask(&whole.present, from, to)
	if whole.values.Len() == 0 {
		copy(extend(&r.picks, n), whole.picks[first:])
		return nil
	}
	r.pickNext(n)
	values := whole.values.Slice(first, first+n)
	r.values.Append(&values)
	return nil
}

// decode returns a reader that holds the page alone: its values or else its picks, with no dictionary.
func (p *listedPage) decode(like *Reader) (*Reader, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if whole := p.decoded.Value(); whole != nil {
		return whole, nil
	}
	whole := new(Reader)
	whole.start(window{file: like.window.file, end: like.window.end}, like.column, like.codec, p.values)
	whole.entries = like.entries
	if err := whole.addPage(&p.page); err != nil {
		return nil, err
	}
	whole.window, whole.arena = window{}, nil
	p.decoded = weak.Make(whole)
	return whole, nil
}
