package scheduler

// roster is an unordered set, for items that keep their own place in it.
type roster[T any] struct {
	items  []*T
	places []*place
}

// place is an item's position in a roster, from 1; it is 0 while the item is not in it.
type place int32

// keep puts the item in the roster or takes it out, if that is not so already.
func (r *roster[T]) keep(item *T, at *place, in bool) {
	switch last := len(r.items) - 1; {
	case in && *at == 0:
		r.items, r.places = append(r.items, item), append(r.places, at)
		*at = place(len(r.items))
	case !in && *at != 0:
		i := *at - 1
		r.items[i], r.places[i] = r.items[last], r.places[last]
		*r.places[i] = i + 1
		r.items[last], r.places[last] = nil, nil
		r.items, r.places, *at = r.items[:last], r.places[:last], 0
	}
}
