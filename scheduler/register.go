package scheduler

// register finds announced attempts by id. Ids are consecutive, so most attempts sit in a ring, which
// is written in order and read with one access. One that outlives a turn of the ring moves to a map.
type register struct {
	ring []*attempt // its length is a power of two
	aged map[AttemptID]*attempt
	size int
}

func (r *register) place(id AttemptID) **attempt { return &r.ring[id&AttemptID(len(r.ring)-1)] }

func newRegister(places int) register {
	return register{ring: make([]*attempt, places), aged: map[AttemptID]*attempt{}}
}

func (r *register) get(id AttemptID) *attempt {
	if a := *r.place(id); a != nil {
		if warm(a); a.ID == id {
			return a
		}
	}
	return r.aged[id]
}

func (r *register) add(a *attempt) {
	if 4*r.size >= len(r.ring) {
		larger := newRegister(2 * len(r.ring))
		r.each(larger.add)
		*r = larger
	}
	at := r.place(a.ID)
	if old := *at; old != nil {
		r.aged[old.ID] = old
	}
	*at = a
	r.size++
}

func (r *register) remove(a *attempt) {
	if at := r.place(a.ID); *at == a {
		*at = nil
	} else {
		delete(r.aged, a.ID)
	}
	r.size--
}

// each visits them in no particular order.
func (r *register) each(visit func(*attempt)) {
	for _, a := range r.ring {
		if a != nil {
			visit(a)
		}
	}
	for _, a := range r.aged {
		visit(a)
	}
}
