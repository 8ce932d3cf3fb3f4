package engine

import (
	"encoding/json"
	"slices"

	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/engine/timers"
	"github.com/weighvane/weighvane/internal/model"
)

// queueID names one of a shard's queues of timers. The numbers are stored, so a new one goes last.
type queueID uint8

const (
	openQueue   queueID = iota // rounds within their window
	closedQueue                // closed rounds that are still remembered
	stickyQueue                // assignments of units
	idleQueue                  // keys, from their last event
	adviceQueue                // horizons of rounds, from their first advice until predict_when's after
	settleQueue                // rounds whose outcome may still be corrected
	unitQueue                  // aliases that lead from a unit to its latest decision
	queueCount
)

// endingOrder is that in which the queues end timers that are due together. A round must be
// predicted before its window ends, and scored before its key goes idle.
var endingOrder = [queueCount]queueID{adviceQueue, settleQueue, openQueue, closedQueue, unitQueue, stickyQueue, idleQueue}

// queueStates is stored without the queues after idleQueue, unless one has been used.
type queueStates [queueCount]timers.State

func (q *queueStates) fitsVersion1() bool {
	return !slices.ContainsFunc(q[idleQueue+1:], func(state timers.State) bool { return state.Last != timers.None })
}

func (q *queueStates) MarshalJSON() ([]byte, error) {
	if q.fitsVersion1() {
		return json.Marshal(q[:idleQueue+1])
	}
	return json.Marshal(q[:])
}

// queueKinds says, for each queue, what it times and for how long. While runs is false, none of its timers end.
var queueKinds = [queueCount]struct {
	times  entries.Kind
	length func(m *model.Model) (length model.Duration, runs bool)
}{
	openQueue:   {entries.Round, func(m *model.Model) (model.Duration, bool) { return m.Window, true }},
	closedQueue: {entries.Round, func(m *model.Model) (model.Duration, bool) { return m.Window, true }},
	stickyQueue: {entries.Assignment, func(m *model.Model) (model.Duration, bool) { return m.Settings.Sticky, true }},
	idleQueue: {entries.Key, func(m *model.Model) (model.Duration, bool) {
		return m.Settings.Idle + m.Settings.Idle/idleSlack, m.Settings.Idle > 0
	}},
	adviceQueue: {entries.Round, func(m *model.Model) (model.Duration, bool) { return m.PredictWhen.After, true }},
	settleQueue: {entries.Round, func(m *model.Model) (model.Duration, bool) { return m.Settings.Settle, true }},
	unitQueue:   {entries.Round, func(m *model.Model) (model.Duration, bool) { return m.Window, true }},
}

// timed is an entry that has a timer.
type timed interface {
	entries.Entry
	// timeUp handles the end of the entry's timer, which is the oldest of the queue, and stops it.
	timeUp(queue queueID)
	// moveTimer tells the entry the timer that replaces its own after a move to another partition.
	moveTimer(id timers.ID)
}

// startTimer starts a timer for the named entry, as of the partition's clock.
func (s *shard) startTimer(id queueID, name string) timers.ID {
	return s.queues[id].Start(name, s.timerStart())
}

// deadline returns when the oldest timer of a queue ends, if one is running.
func (s *shard) deadline(id queueID) (at int64, running bool) {
	started, running := s.queues[id].OldestStart()
	if !running {
		return 0, false
	}
	length, runs := queueKinds[id].length(s.model)
	return started - s.SetBack + length.Millis(), runs
}

// endOldest ends the oldest timer of a queue that is not empty.
func (s *shard) endOldest(id queueID) {
	q := &s.queues[id]
	first := q.First
	timer, ok := s.oldestTimer(id)
	if !ok {
		return
	}
	s.prefetchDue(id, timer.Name)
	entry := s.cache.Get(s.nameBytes(timer.Name)).(timed)
	if !entries.Exists(entry) {
		s.cache.Fail(timer.Name)
		return
	}
	entry.timeUp(id)
	if q.Live > 0 && q.First == first {
		s.cache.Fail(MetaName)
	}
}

func (s *shard) oldestTimer(id queueID) (timers.Timer, bool) {
	return s.queues[id].Oldest(func(name string) bool { return s.canTime(id, name) })
}

// canTime reports whether a stored name is one that a queue of this shard can hold.
func (s *shard) canTime(id queueID, name string) bool {
	kind, modelName, rest := entries.SplitName(name)
	_, _, isChild := entries.SplitChild(rest)
	return kind == queueKinds[id].times && modelName == s.model.Name && (isChild || kind == entries.Key)
}

// awaitsTick reports whether some timer has no date yet.
func (s *shardState) awaitsTick() bool {
	return slices.ContainsFunc(s.QueueStates[:], timers.State.AwaitsDate)
}
