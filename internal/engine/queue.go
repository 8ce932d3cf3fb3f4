package engine

import (
	"math"

	"github.com/weighvane/weighvane/internal/base/codec"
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

const noTimer timerID = 0

const (
	pageSize = 32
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
	// LastPage is the newest page with a running timer. It needs Live above 0.
	LastPage uint64 `json:"last_page"`
}

func (q queue) damaged() bool {
	return q.Dated > q.Last || q.Live > 0 && (q.First > q.Last || q.First == noTimer)
}

// timer names the entry that it times. A stopped timer has no name.
type timer struct {
	started int64
	name    string
}

// page holds a run of timers, and exists while one of them runs. Pages are linked, so that the
// end of a long wait costs nothing for the millions of timers that were stopped meanwhile.
type page struct {
	header
	// previous means nothing in a queue's first page, nor next in its last.
	previous, next uint64

	timers [pageSize]timer
	live   int
}

func (p *page) encode(w *codec.Writer) {
	w.Uint(p.previous)
	w.Uint(p.next)
	for _, t := range p.timers {
		if w.Text(t.name); t.name != "" {
			w.Int(t.started)
		}
	}
}

func (p *page) decode(r *codec.Reader) {
	p.previous, p.next = r.Uint(), r.Uint()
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

// changePage returns a page that must exist, marked as changed.
func (e *Engine) changePage(m *model, id queueID, n uint64) *page {
	p := e.page(m, id, n)
	if !p.exists {
		e.fail(p.name)
	}
	e.touch(p)
	return p
}

func (e *Engine) startTimer(m *model, id queueID, name string) timerID {
	q := &m.Queues[id]
	started := int64(undated)
	// A model that was out of the settings may have missed the tick that its timers wait for.
	if e.meta.Running && (q.Dated == q.Last || q.Live == 0) {
		started, q.Dated = e.meta.Clock, q.Last+1
	}
	q.Last++
	n := q.Last.page()
	if q.Live == 0 || n != q.LastPage {
		fresh := e.getNew(e.pageName(m, id, n)).(*page)
		if e.touch(fresh); q.Live > 0 {
			fresh.previous, e.changePage(m, id, q.LastPage).next = q.LastPage, n
		}
		q.LastPage = n
	}
	if q.Live++; q.Live == 1 {
		q.First, q.FirstStarted = q.Last, started
	}
	p := e.changePage(m, id, n)
	p.timers[q.Last.slot()] = timer{started, name}
	p.live++
	return q.Last
}

func (e *Engine) stopTimer(m *model, id queueID, t timerID) {
	if t == noTimer {
		return
	}
	q, p := &m.Queues[id], e.changePage(m, id, t.page())
	if p.timers[t.slot()].name == "" || q.Live == 0 {
		e.fail(p.name)
		return
	}
	wasFirst := t == q.First
	if q.Live--; q.Live > 0 && wasFirst {
		e.passFirst(m, id)
	}
	p.timers[t.slot()] = timer{}
	if p.live--; p.live > 0 {
		return
	}
	if t.page() == q.LastPage {
		q.LastPage = p.previous
	} else if !wasFirst {
		e.changePage(m, id, p.previous).next = p.next
		e.changePage(m, id, p.next).previous = p.previous
	}
	p.previous, p.next = 0, 0
	e.remove(p)
}

// passFirst moves First on to the next running timer, which is on its page or the next.
func (e *Engine) passFirst(m *model, id queueID) {
	q := &m.Queues[id]
	n, slot := q.First.page(), q.First.slot()+1
	for range 2 {
		e.prefetchPages(m, id, n, n)
		p := e.page(m, id, n)
		for ; slot < pageSize; slot++ {
			if t := p.timers[slot]; t.name != "" {
				q.First, q.FirstStarted = timerID(n*pageSize)+timerID(slot), t.started
				return
			}
		}
		n, slot = p.next, 0
	}
	e.fail(metaName)
}

// firstTimed returns the entry whose timer is the oldest of a queue that is not empty, or nil
// after an error.
func (e *Engine) firstTimed(m *model, id queueID) entry {
	first := m.Queues[id].First
	e.prefetchPages(m, id, first.page(), first.page())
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
	// They are the newest, so the walk goes backward from the last page.
	for n := q.LastPage; q.Live > 0 && q.Dated < q.Last && n >= (q.Dated+1).page() && e.err == nil; {
		p := e.changePage(m, id, n)
		for i := range p.timers {
			if t := &p.timers[i]; t.name != "" && t.started == undated {
				t.started = e.meta.Clock
			}
		}
		if n == q.First.page() {
			break
		}
		if p.previous >= n {
			e.fail(p.name)
		}
		n = p.previous
		e.prefetchPages(m, id, n, n-min(n, pagesAhead-1))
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
