package engine

import (
	"math"

	"github.com/weighvane/weighvane/internal/codec"
)

// queueID names one of a model's queues of timers. All timers of a queue run equally long and the
// clock never goes back, so they end in the order they started: a queue needs no sorting, and
// only its two ends need be in memory.
type queueID uint8

const (
	openQueue   queueID = iota // rounds within their window
	closedQueue                // closed rounds that are still remembered
	stickyQueue                // assignments of units
	idleQueue                  // keys, from their last event
	queueCount
)

// times reports whether name is one that this queue of m can hold.
func (id queueID) times(m *model, name string) bool {
	kind, modelName, rest := splitName(name)
	_, _, isChild := splitChild(rest)
	want := [queueCount]byte{roundEntry, roundEntry, unitEntry, keyEntry}[id]
	return kind == want && modelName == m.name && (isChild || id == idleQueue)
}

// timerID is a timer's place in its queue, counted from 1.
type timerID uint64

const (
	noTimer  timerID = 0
	pageSize         = 32
	// undated is the start of a timer made while the clock waits. The next tick dates it.
	undated = math.MinInt64
)

func (t timerID) page() uint64 { return uint64(t) / pageSize }
func (t timerID) slot() int    { return int(t % pageSize) }

type queue struct {
	// First is the oldest running timer, and FirstStarted its start. Both need Live above 0.
	First        timerID `json:"first"`
	FirstStarted int64   `json:"first_started"`
	// Last is the newest timer ever started, and Dated the newest of those with a date.
	Last  timerID `json:"last"`
	Dated timerID `json:"dated"`
	Live  uint64  `json:"live"`
}

func (q queue) damaged() bool {
	return q.Dated > q.Last || q.Live > 0 && (q.First > q.Last || q.First == noTimer)
}

// timer names the entry that it times. A stopped timer has no name.
type timer struct {
	started int64
	name    string
}

type page struct {
	header
	timers [pageSize]timer
	live   int
}

func (p *page) encode(w *codec.Writer) {
	for _, t := range p.timers {
		if w.Text(t.name); t.name != "" {
			w.Int(t.started)
		}
	}
}

func (p *page) decode(r *codec.Reader) {
	for i := range p.timers {
		if name := r.Text(); name != "" {
			p.timers[i] = timer{r.Int(), name}
			p.live++
		}
	}
}

func (e *Engine) page(m *model, id queueID, n uint64) *page {
	return e.get(e.pageName(m, id, n)).(*page)
}

func (e *Engine) startTimer(m *model, id queueID, name string) timerID {
	q := &m.Queues[id]
	q.Last++
	started := int64(undated)
	if e.meta.Running {
		started, q.Dated = e.meta.Clock, q.Last
	}
	if q.Live++; q.Live == 1 {
		q.First, q.FirstStarted = q.Last, started
	}
	var p *page
	if q.Last.slot() == 0 {
		p = e.getNew(e.pageName(m, id, q.Last.page())).(*page)
	} else {
		p = e.page(m, id, q.Last.page())
	}
	p.timers[q.Last.slot()] = timer{started, name}
	p.live++
	e.touch(p)
	return q.Last
}

func (e *Engine) stopTimer(m *model, id queueID, t timerID) {
	if t == noTimer {
		return
	}
	q, p := &m.Queues[id], e.page(m, id, t.page())
	if p.timers[t.slot()].name == "" || q.Live == 0 {
		e.fail(p.name)
		return
	}
	p.timers[t.slot()] = timer{}
	if p.live--; p.live == 0 {
		e.remove(p)
	} else {
		e.touch(p)
	}
	if q.Live--; q.Live > 0 && t == q.First {
		e.findFirst(m, id)
	}
}

func (e *Engine) findFirst(m *model, id queueID) {
	q := &m.Queues[id]
	for q.First <= q.Last && e.err == nil {
		n := q.First.page()
		e.prefetchPages(m, id, n)
		for p := e.page(m, id, n); q.First.page() == n; q.First++ {
			if t := p.timers[q.First.slot()]; t.name != "" {
				q.FirstStarted = t.started
				return
			}
		}
	}
	e.fail(metaName)
}

// firstTimed returns the entry whose timer is the oldest of a queue that is not empty, or nil
// after an error.
func (e *Engine) firstTimed(m *model, id queueID) entry {
	first := m.Queues[id].First
	e.prefetchPages(m, id, first.page())
	p := e.page(m, id, first.page())
	name := p.timers[first.slot()].name
	if !id.times(m, name) {
		e.fail(p.name)
		return nil
	}
	e.prefetchDue(m, id, name)
	e.name = append(e.name[:0], name...)
	timed := e.get(e.name)
	if !timed.head().exists {
		e.fail(name)
		return nil
	}
	return timed
}

// dateTimers starts, at the clock's time, the timers made while it waited.
func (e *Engine) dateTimers(m *model, id queueID) {
	q := &m.Queues[id]
	for t := max(q.Dated+1, q.First); q.Live > 0 && t <= q.Last && e.err == nil; {
		n := t.page()
		e.prefetchPages(m, id, n)
		for p := e.page(m, id, n); t.page() == n; t++ {
			if running := &p.timers[t.slot()]; running.name != "" {
				running.started = e.meta.Clock
				e.touch(p)
			}
		}
	}
	if q.Dated = q.Last; q.FirstStarted == undated {
		q.FirstStarted = e.meta.Clock
	}
}

// fail records that stored entries contradict each other.
func (e *Engine) fail(name string) {
	if e.err == nil {
		e.err = &StateError{Name: name}
	}
}
