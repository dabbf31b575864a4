package exec

import (
	"errors"
)

// aggregate runs a step that groups. Each thread gathers a partial of its own; the partials are then
// merged a part of the groups at a time, again in parallel.
func (r *Run) aggregate(s source, emit func(segment) error) error {
	s, err := r.segmentsWithRows(s)
	if err != nil {
		return err
	}
	p, err := r.open(s)
	if err != nil {
		return err
	}
	keys := s.step.Aggregate.Keys
	numberings := make([]*numbering, len(keys))
	for i, key := range keys {
		numberings[i] = p.numberingOf(key)
	}
	var segments []segment
	for err = errCollision; errors.Is(err, errCollision); {
		calls := p.newCalls(s.step.Aggregate.Calls, len(keys) == 0)
		if dense := p.newDense(numberings, calls); dense != nil {
			segments, err = p.group(dense, calls)
		} else {
			segments, err = p.group(p.newHashed(keys, numberings, calls), calls)
		}
	}
	for i := 0; i < len(segments) && err == nil; i++ {
		err = emit(segments[i])
	}
	return err
}

// grouping is a way to find the group of a row.
type grouping interface {
	// add takes rows into a worker's partial.
	add(worker int, b *batch) error
	// settle is called for each worker, if some call is slow to finish.
	settle(worker int)
	// parts is called once all rows are in, and says into how many parts the groups divide.
	parts() int
	// merge returns the finished groups of one part.
	merge(worker, part int) (segment, error)
	release()
}

func (p *pass) group(g grouping, c *calls) ([]segment, error) {
	defer g.release()
	err := p.scan(p.morsels, consumer{rows: func(v *visit, b *batch) error { return g.add(v.worker, b) }})
	if err == nil && c.slowToFinish {
		err = p.team.Each(p.ctx, p.team.Size, func(_, worker int) error { g.settle(worker); return nil })
	}
	if err != nil {
		return nil, err
	}
	made := holdings{run: p.Run}
	defer made.release()
	segments := make([]segment, g.parts())
	return segments, p.team.Each(p.ctx, len(segments), func(worker, part int) (err error) {
		if segments[part], err = g.merge(worker, part); err != nil {
			return err
		}
		return made.add(segments[part].size())
	})
}

// partRows is about how many groups are merged at a time, so that they stay in the cache.
const partRows = 16 << 10
