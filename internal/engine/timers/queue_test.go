package timers_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/engine/timers"
)

type store map[string][]byte

func (s store) Load(names []string) ([][]byte, error) {
	values := make([][]byte, len(names))
	for i, name := range names {
		values[i] = s[name]
	}
	return values, nil
}

// storedQueue is a queue whose pages are in a store.
type storedQueue struct {
	timers.Queue
	state timers.State
	store store
	cache *entries.Cache
}

func newStoredQueue() *storedQueue {
	q := &storedQueue{store: store{}}
	q.reopen()
	return q
}

func (q *storedQueue) reopen() {
	q.cache = entries.NewCache(q.store, timers.NewPage)
	q.Queue = timers.NewQueue(q.cache, "m", 0, &q.state, "owner")
}

func (q *storedQueue) checkpoint(t *testing.T) {
	changes, err := q.cache.Changes(func([]entries.Entry, *entries.Changes) error { return nil })
	require.NoError(t, err)
	for _, name := range changes.Delete {
		delete(q.store, name)
	}
	for _, put := range changes.Put {
		q.store[put.Name] = put.Value
	}
	q.cache.Saved()
}

func isNamed(name string) bool { return name != "" }

// list is the naive twin of a queue: every running timer, oldest first.
type list []listed

type listed struct {
	timers.Timer
	id timers.ID
}

func (l list) date(now int64) {
	for i := range l {
		if l[i].Started == timers.Undated {
			l[i].Started = now
		}
	}
}

func (l list) requireSameAs(t *testing.T, q *storedQueue) {
	require.NoError(t, q.cache.Err())
	require.False(t, q.Damaged())
	require.Equal(t, uint64(len(l)), q.Live)
	started, dated := q.OldestStart()
	require.Equal(t, len(l) > 0 && l[0].Started != timers.Undated, dated)
	if len(l) == 0 {
		return
	}
	oldest, ok := q.Oldest(isNamed)
	require.True(t, ok)
	require.Equal(t, l[0].Timer, oldest)
	require.Equal(t, l[0].Started, started)
}

func TestAQueueAgreesWithAList(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		q := newStoredQueue()
		var twin list
		var now int64
		// Once a timer lacks a date, later ones lack one too until the queue is dated.
		undated := false
		for step := range 600 {
			now += random.Int64N(5)
			// Queues grow and shrink in turn, so that pages empty at the front, the middle and the back.
			growing := step/100%2 == 0
			switch action := random.IntN(20); {
			case action == 0:
				q.checkpoint(t)
				q.reopen()
			case action == 1:
				q.BeginDating(q.Last, now)
				for q.Dating != nil {
					q.DatePage()
				}
				twin.date(now)
				undated = false
			case len(twin) == 0 || growing && action > 4 || action > 15:
				given := now
				if random.IntN(30) == 0 {
					given = timers.Undated
				}
				undated = given == timers.Undated || undated && len(twin) > 0
				timer := timers.Timer{Name: fmt.Sprint("t", step), Started: now}
				if undated {
					timer.Started = timers.Undated
				}
				twin = append(twin, listed{timer, q.Start(timer.Name, given)})
			default:
				i := []int{0, len(twin) / 2, len(twin) - 1, random.IntN(len(twin))}[seed%4]
				q.Stop(twin[i].id)
				twin = slices.Delete(twin, i, i+1)
			}
			twin.requireSameAs(t, q)
		}
		for len(twin) > 0 {
			q.Stop(twin[0].id)
			twin = twin[1:]
			twin.requireSameAs(t, q)
		}
		q.checkpoint(t)
		require.Empty(t, q.store, "an empty queue stores no page")
	}
}

func TestStoppedTimersLeaveNoPagesBehindALongWait(t *testing.T) {
	q := newStoredQueue()
	first := q.Start("first", 1)
	for range 10_000 {
		q.Stop(q.Start("brief", 2))
	}
	q.Start("last", 3)
	q.checkpoint(t)
	require.Len(t, q.store, 2)

	q.reopen()
	q.Stop(first)
	oldest, _ := q.Oldest(isNamed)
	require.Equal(t, timers.Timer{Name: "last", Started: 3}, oldest)
}

func TestSkippingReadsAQueueOutAndChangesNoPage(t *testing.T) {
	q := newStoredQueue()
	var want, got []timers.Timer
	for i := range int64(100) {
		want = append(want, timers.Timer{Name: fmt.Sprint("t", i), Started: i})
		q.Start(want[i].Name, i)
	}
	q.checkpoint(t)
	for q.Live > 0 {
		oldest, _ := q.Oldest(isNamed)
		got = append(got, oldest)
		q.Skip()
	}
	require.Equal(t, want, got)
	unsaved, _ := q.cache.Unsaved()
	require.Zero(t, unsaved)
}

func TestALostPageIsReportedAsDamage(t *testing.T) {
	q := newStoredQueue()
	id := q.Start("t", 1)
	q.checkpoint(t)
	clear(q.store)
	q.reopen()
	q.Stop(id)
	require.Equal(t, &entries.StateError{Name: "q:m:0:0"}, q.cache.Err())
}
