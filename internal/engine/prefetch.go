package engine

import "slices"

// Prefetch loads, in one or two reads, the state that these events will need. It only saves
// time: Apply loads whatever is missing. An error means what it does for Apply.
func (e *Engine) Prefetch(events []Event) error {
	if e.options.Source == nil {
		return nil
	}
	for i := range events {
		event := &events[i]
		m := e.byName[string(event.Model)]
		if m == nil || event.Fault != nil {
			continue
		}
		key := m.keyOf(event)
		if len(key) > MaxKeyBytes || len(event.ID) > MaxKeyBytes || len(event.Unit) > MaxKeyBytes {
			continue
		}
		event.found = e.want(e.keyName(m, key)).(*keyState)
		if len(event.ID) > 0 {
			e.want(e.childName(roundEntry, m, key, event.ID))
		}
		if unit := unitOf(event); m.settings.Sticky > 0 && event.Type == PredictEvent && len(unit) > 0 {
			e.want(e.childName(unitEntry, m, key, unit))
		}
	}
	e.loadWithTimers()
	return e.err
}

// loadWithTimers loads the wanted entries, and then the pages that hold their timers, since an
// entry that is used usually has its timer moved.
func (e *Engine) loadWithTimers() {
	names := slices.Clone(e.wanted)
	e.load()
	for _, name := range names {
		switch loaded := e.entries[name].(type) {
		case *round:
			if loaded.status == open && loaded.timer != noTimer {
				e.want(e.pageName(loaded.model, openQueue, loaded.timer.page()))
			}
		case *keyState:
			if loaded.idleTimer != noTimer {
				e.want(e.pageName(loaded.model, idleQueue, loaded.idleTimer.page()))
			}
		}
	}
	e.load()
}

// pagesAhead is how many pages of timers are read at a time.
const pagesAhead = 32

// prefetchPages loads a run of a queue's pages, if the needed one among them is not in memory.
func (e *Engine) prefetchPages(m *model, id queueID, needed, first uint64) {
	if e.options.Source == nil || e.entries[string(e.pageName(m, id, needed))] != nil {
		return
	}
	for n := first; n < first+pagesAhead && n <= m.Queues[id].Last.page(); n++ {
		e.want(e.pageName(m, id, n))
	}
	e.load()
}

// prefetchDue loads what the next timers of a queue refer to, if the first needs loading.
func (e *Engine) prefetchDue(m *model, id queueID, first string) {
	if e.options.Source == nil {
		return
	}
	if e.wantTimed(m, id, first); len(e.wanted) == 0 {
		return
	}
	q := &m.Queues[id]
	for n := q.First.page(); n < q.First.page()+pagesAhead && n <= q.Last.page(); n++ {
		if p, ok := e.entries[string(e.pageName(m, id, n))].(*page); ok {
			for _, t := range p.timers {
				if t.name != "" && t.started != undated {
					e.wantTimed(m, id, t.name)
				}
			}
		}
	}
	e.load()
}

func (e *Engine) wantTimed(m *model, id queueID, name string) {
	if !id.times(m, name) {
		return
	}
	e.name = append(e.name[:0], name...)
	e.want(e.name)
	if r, ok := e.entries[name].(*round); ok && id == openQueue {
		e.want(e.keyName(m, []byte(r.key)))
	}
}
