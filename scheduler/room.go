package scheduler

import "github.com/allot/allot/pools"

// occupancy is what attempts take up, on a node or under a max.
type occupancy struct {
	used     pools.Resources
	dying    pools.Resources // the part of used whose attempts have been told to stop
	frozen   pools.Resources // the part of used whose attempts are suspended
	promised pools.Resources // to claimants, who wait for the dying to go
}

func (o *occupancy) add(d *occupancy) {
	o.used, o.dying = o.used.Add(d.used), o.dying.Add(d.dying)
	o.frozen, o.promised = o.frozen.Add(d.frozen), o.promised.Add(d.promised)
}

// settled returns what will be used once the dying have gone and the claimants have come.
func (o *occupancy) settled() pools.Resources { return o.used.Sub(o.dying).Add(o.promised) }

// taken returns what no new task may have, either now or then.
func (o *occupancy) taken() pools.Resources { return o.used.Add(o.promised.Beyond(o.dying)) }

// room is a node's capacity or a pool's max. Both are filled, reserved and claimed alike.
type room struct {
	limit pools.Resources
	occupancy
	ends      calendar[attempt] // the time limits of the attempts in it
	borrowers []*attempt        // those in it that could give vcores back
}

// free returns what a new task may take.
func (r *room) free() pools.Resources { return r.limit.Beyond(r.taken()) }

// vacant returns what no attempt is in, whether or not it is promised.
func (r *room) vacant() pools.Resources { return r.limit.Beyond(r.used) }

// lacks returns how much must go for need to fit beside so much.
func (r *room) lacks(need, beside pools.Resources) pools.Resources {
	short := beside.Add(need).Beyond(r.limit)
	// A room that has shrunk may be overfull in a resource that the task does not use.
	return pools.Each(func(kind pools.Resource) int64 {
		if need.Of(kind) == 0 {
			return 0
		}
		return short.Of(kind)
	})
}

// load is an attempt's or a job's part in the books of its queues.
type load struct {
	occupancy
	held pools.Resources // what counts towards a share
	tally
}

// tally counts tasks.
type tally struct {
	tasks              int // unfinished
	running, suspended int
	throttled          int // of those running
	wanting            int // waiting and allowed to run, or short of vcores
}

func (t *tally) count(d tally) {
	t.tasks, t.wanting = t.tasks+d.tasks, t.wanting+d.wanting
	t.running, t.suspended, t.throttled = t.running+d.running, t.suspended+d.suspended, t.throttled+d.throttled
}

func (l *load) subtract(o *load) {
	l.used, l.dying, l.held = l.used.Sub(o.used), l.dying.Sub(o.dying), l.held.Sub(o.held)
	l.frozen, l.promised = l.frozen.Sub(o.frozen), l.promised.Sub(o.promised)
	l.count(tally{-o.tasks, -o.running, -o.suspended, -o.throttled, -o.wanting})
}
