package scheduler

import "unsafe"

// On a large cluster most of an event's time is spent waiting for memory. These ask for the records
// that it is about to change, so that they come together instead of in turn. They alter nothing.

func (a *attempt) warm() {
	warm(a.node)
	a.job.warm()
	a.node.attempts.warm()
}

func (j *job) warm() {
	warm(j)
	warm(j.owner)
	j.attempts.warm()
	warm(j.owner.parent)
	j.owner.jobs.warm()
	j.owner.parent.children.warm()
}

// warmProspects runs ahead of a scan of nodes.
func warmProspects(next []*node) {
	const lead = 8
	if len(next) > 2*lead {
		warm(&next[2*lead].room)
		warm(&next[2*lead].outlook)
		largest := next[lead].outlook.largest
		warmAll(largest[:min(len(largest), lead)])
	}
}

func (r *roster[T]) warm() {
	if last := len(r.items) - 1; last >= 0 {
		warm(&r.items[last])
		warm(&r.places[last])
	}
}

func (x *index[T, S]) warm() {
	const few = 6
	warmAll(x.root.rows[:min(len(x.root.rows), few)])
}

func warmAll[T any](records []T) {
	if len(records) > 0 {
		prefetch(unsafe.Pointer(&records[0]), uintptr(len(records))*unsafe.Sizeof(records[0]))
	}
}

func warm[T any](record *T) { prefetch(unsafe.Pointer(record), unsafe.Sizeof(*record)) }
