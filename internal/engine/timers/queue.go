// Package timers keeps queues of timers in stored pages. All timers of a queue run equally long and
// time never goes back, so they end in the order they started: a queue needs no sorting, and only
// its two ends need be in memory. The package has no clock. Callers say what time it is.
package timers

import (
	"iter"
	"math"
	"strconv"

	"github.com/weighvane/weighvane/internal/engine/entries"
)

// ID is a timer's place in its queue, counted from 1.
type ID uint64

// None is the ID of no timer.
const None ID = 0

// Undated is the start of a timer that was made while the time was not known.
const Undated = math.MinInt64

// Timer has its start, in Unix milliseconds, and the name of the entry that it times.
type Timer struct {
	Started int64
	Name    string
}

// State is the part of a queue that its owner stores. The rest is in the queue's pages.
type State struct {
	// First is the oldest running timer, and FirstStarted its start. Both need Live above 0.
	First        ID    `json:"first"`
	FirstStarted int64 `json:"first_started"`
	// Last is the newest timer ever started, and Dated the newest of those with a date.
	Last  ID     `json:"last"`
	Dated ID     `json:"dated"`
	Live  uint64 `json:"live"`
	// LastPage is the newest page with a running timer. It needs Live above 0.
	LastPage uint64 `json:"last_page"`
	// Marked is the timer that was newest at the last call of Mark.
	Marked ID `json:"marked,omitempty"`
	// Dating is set from BeginDating until DatePage has finished. No timer may start or stop meanwhile.
	Dating *Dating `json:"dating,omitempty"`
}

// Dating is the work of giving one start to the undated timers up to Last. They are the newest, so
// it goes backward from the last page, and Page is the next.
type Dating struct {
	Last    ID     `json:"last"`
	Started int64  `json:"started"`
	Page    uint64 `json:"page"`
}

// Damaged reports a state that no queue can reach.
func (s State) Damaged() bool {
	return s.Dated > s.Last || s.Live > 0 && (s.First > s.Last || s.First == None)
}

// AwaitsDate reports whether the queue has timers that need a date.
func (s State) AwaitsDate() bool { return s.Live > 0 && s.Dated < s.Last }

// OldestStart returns when the oldest running timer started, if there is one and it has a date.
func (s State) OldestStart() (started int64, ok bool) {
	return s.FirstStarted, s.Live > 0 && s.FirstStarted != Undated
}

// Queue is one queue of timers. It reports failures to its cache.
type Queue struct {
	*State
	cache *entries.Cache
	// owner is the name of the entry that stores State.
	owner string
	// name holds the last page name that was made, of which all share the first prefix bytes.
	name   []byte
	prefix int
}

// NewQueue continues the queue with this number, among those of a model, from its state.
func NewQueue(cache *entries.Cache, model string, number int, state *State, owner string) Queue {
	name := entries.AppendName(nil, entries.TimerPage, model, []byte(strconv.Itoa(number)+":"))
	return Queue{State: state, cache: cache, owner: owner, name: name, prefix: len(name)}
}

func (q *Queue) pageName(n uint64) []byte {
	q.name = strconv.AppendUint(q.name[:q.prefix], n, 10)
	return q.name
}

func (q *Queue) page(n uint64) *page { return q.cache.Get(q.pageName(n)).(*page) }

// changePage returns a page that must exist, marked as changed.
func (q *Queue) changePage(n uint64) *page {
	p := q.page(n)
	if !p.Exists() {
		q.cache.Fail(p.Name())
	}
	q.cache.Touch(p)
	return p
}

// Start adds a timer for the named entry. Now may be Undated. While older timers have no date,
// the new one gets none either, which keeps the queue in order.
func (q *Queue) Start(name string, now int64) ID {
	if q.AwaitsDate() {
		now = Undated
	}
	q.Last++
	if now != Undated {
		q.Dated = q.Last
	}
	n := q.Last.page()
	if q.Live == 0 || n != q.LastPage {
		q.appendPage(n)
	}
	q.Live++
	if q.Live == 1 {
		q.First = q.Last
		q.FirstStarted = now
	}
	p := q.changePage(n)
	p.timers[q.Last.slot()] = Timer{Started: now, Name: name}
	p.live++
	return q.Last
}

func (q *Queue) appendPage(n uint64) {
	p := q.cache.GetNew(q.pageName(n)).(*page)
	q.cache.Touch(p)
	if q.Live > 0 {
		p.previous = q.LastPage
		q.changePage(q.LastPage).next = n
	}
	q.LastPage = n
}

// Stop removes a running timer. It does nothing for None.
func (q *Queue) Stop(id ID) {
	if id == None {
		return
	}
	p := q.changePage(id.page())
	if p.timers[id.slot()].Name == "" || q.Live == 0 {
		q.cache.Fail(p.Name())
		return
	}
	wasFirst := id == q.First
	q.Live--
	if q.Live > 0 && wasFirst {
		q.advanceFirst()
	}
	p.timers[id.slot()] = Timer{}
	p.live--
	if p.live > 0 {
		return
	}
	if id.page() == q.LastPage {
		q.LastPage = p.previous
	} else if !wasFirst {
		q.changePage(p.previous).next = p.next
		q.changePage(p.next).previous = p.previous
	}
	p.previous, p.next = 0, 0
	q.cache.Remove(p)
}

// Skip passes over the oldest timer without changing any page. It is for reading out a queue that
// will not be stored again.
func (q *Queue) Skip() {
	q.Live--
	if q.Live > 0 {
		q.advanceFirst()
	}
}

// advanceFirst moves First on to the next running timer, which is on its page or the next.
func (q *Queue) advanceFirst() {
	n, slot := q.First.page(), q.First.slot()+1
	for range 2 {
		q.prefetchPages(n, n)
		p := q.page(n)
		for ; slot < pageSize; slot++ {
			if t := p.timers[slot]; t.Name != "" {
				q.First = ID(n*pageSize) + ID(slot)
				q.FirstStarted = t.Started
				return
			}
		}
		n, slot = p.next, 0
	}
	q.cache.Fail(q.owner)
}

// Oldest returns the oldest timer of a queue that is not empty. If valid refuses the name that is
// stored there, the page is damaged, and ok is false.
func (q *Queue) Oldest(valid func(name string) bool) (t Timer, ok bool) {
	q.prefetchPages(q.First.page(), q.First.page())
	p := q.page(q.First.page())
	t = p.timers[q.First.slot()]
	if !valid(t.Name) {
		q.cache.Fail(p.Name())
		return Timer{}, false
	}
	return t, true
}

// Mark notes the newest timer, so that the timers up to it can be dated later.
func (q *Queue) Mark() { q.Marked = q.Last }

// BeginDating makes now the start of the undated timers up to last. Call DatePage while Dating is set.
func (q *Queue) BeginDating(last ID, now int64) {
	if q.Live > 0 && last > q.Dated && last >= q.First {
		q.Dating = &Dating{Last: last, Started: now, Page: q.LastPage}
		return
	}
	q.Dated = max(q.Dated, last)
	if q.Live == 0 && q.FirstStarted == Undated {
		q.FirstStarted = now
	}
}

// DatePage does one page of the work that BeginDating began.
func (q *Queue) DatePage() {
	work := q.Dating
	n := work.Page
	q.prefetchPages(n, n-min(n, pagesAhead-1))
	p := q.page(n)
	for i := range p.timers {
		if t := &p.timers[i]; t.Name != "" && t.Started == Undated && ID(n*pageSize)+ID(i) <= work.Last {
			t.Started = work.Started
			q.cache.Touch(p)
		}
	}
	isFirst := n == q.First.page()
	if !p.Exists() || !isFirst && p.previous >= n {
		q.cache.Fail(p.Name())
	}
	if !isFirst && p.previous >= (q.Dated+1).page() {
		work.Page = p.previous
		return
	}
	q.Dated = work.Last
	q.Dating = nil
	if q.FirstStarted == Undated {
		q.FirstStarted = work.Started
	}
}

// pagesAhead is how many pages are read at a time.
const pagesAhead = 32

// prefetchPages loads a run of pages, if the needed one among them is not in memory.
func (q *Queue) prefetchPages(needed, first uint64) {
	if !q.cache.HasSource() || q.cache.InMemory(q.pageName(needed)) != nil {
		return
	}
	for n := first; n < first+pagesAhead && n <= q.Last.page(); n++ {
		q.cache.Want(q.pageName(n))
	}
	q.cache.Load()
}

// Want has the cache's next Load read what stopping a timer needs. It does nothing for None.
func (q *Queue) Want(id ID) {
	if id != None {
		q.cache.Want(q.pageName(id.page()))
	}
}

// Upcoming yields the names of the dated timers that end next, as far as their pages are in memory.
func (q *Queue) Upcoming() iter.Seq[string] {
	return func(yield func(string) bool) {
		for n := q.First.page(); n < q.First.page()+pagesAhead && n <= q.Last.page(); n++ {
			p, inMemory := q.cache.InMemory(q.pageName(n)).(*page)
			if !inMemory {
				continue
			}
			for _, t := range p.timers {
				if t.Name != "" && t.Started != Undated && !yield(t.Name) {
					return
				}
			}
		}
	}
}
