package table

import (
	"cmp"
	"context"

	"github.com/allot/allot/engine/column"
)

// A claim is the duty to fill a slot.
type claim struct {
	field int // a place in the load's fields
	slot  *slot

	chunk  *column.Chunk
	cycles bool // see [landmark]
}

// do makes the chunks of a task that nobody else has made or is making.
func (l *load) do(ctx context.Context, t task) (err error) {
	claims := l.claim(t)
	if len(claims) == 0 {
		return nil
	}
	var sound bool
	defer func() { err = cmp.Or(err, l.release(claims, t.segment, sound)) }() // even in a panic, as others may be waiting
	fields := make([]int, len(claims))
	for k, c := range claims {
		fields[k] = l.fields[c.field]
	}
	err = l.decode(ctx, fields, l.segments[t.segment], func(k int, run *column.Run) {
		c, shared := &claims[k], column.Shared{Digits: &l.listing.digits[fields[k]]}
		if run.Values.Type.InStrings() {
			shared.Dictionary, c.cycles = l.dictionary(ctx, c.field, t.segment, run)
		}
		c.chunk = encode(run, shared)
	})
	sound = err == nil
	return err
}

func (l *load) claim(t task) (claims []claim) {
	l.cache.mu.Lock()
	defer l.cache.mu.Unlock()
	segment := l.segments[t.segment]
	at := l.listing.segments[segment]
	for _, i := range t.fields {
		l.missing[i] -= int64(l.listing.rows[segment])
		switch s := &l.columns[i].slotsOf(l.listing.files[at.file])[at.number]; {
		case s.chunk != nil:
			l.chunks[i][t.segment] = s.chunk
		case s.loading != nil:
			l.claimed = append(l.claimed, s.loading)
		default:
			s.loading = make(chan struct{})
			claims = append(claims, claim{field: i, slot: s})
		}
	}
	return claims
}

// release ends the claims on place j in segments, and keeps their chunks if those are sound.
// It returns why the load cannot go on, if it cannot.
func (l *load) release(claims []claim, j int, sound bool) (err error) {
	c := l.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, claim := range claims {
		close(claim.slot.loading)
		claim.slot.loading = nil
		if !sound {
			continue
		}
		col := l.columns[claim.field]
		claim.slot.chunk, l.chunks[claim.field][j] = claim.chunk, claim.chunk
		if claim.cycles && col.rows < l.listing.total/3 {
			l.table.cyclic[col.key], err = true, errCycle
			c.drop(&col.entry)
			delete(l.table.costs, col.key)
		}
		if cost := col.count(claim.chunk); col.place != nil {
			l.table.costs[col.key] = cost
		}
	}
	if err == nil && !l.couldFit() {
		err = ErrTooLarge
	}
	for _, claim := range claims {
		// A load that is bound to fail evicts nothing.
		col := l.columns[claim.field]
		if size := col.size(); err != nil && size-col.bytes > c.capacity-c.used || !c.resize(&col.entry, size) {
			c.drop(&col.entry)
			err = cmp.Or(err, ErrTooLarge)
		}
	}
	return err
}
