package engine

import (
	"cmp"

	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/engine/input"
)

// SetRoom says how much the engine may hold. Without it, the engine is never full.
func (e *Engine) SetRoom(room entries.Room) { e.cache.SetRoom(room) }

// Full reports whether the engine needs a checkpoint or a Trim before it takes more.
func (e *Engine) Full() bool { return e.cache.Full() }

// CheckpointDue reports whether it is a checkpoint that a full engine needs.
func (e *Engine) CheckpointDue() bool { return e.cache.CheckpointDue() }

// Paused reports that the last Apply stopped part way through the timers that its event made due,
// because the engine was full. Apply must get the same event again, now or after a restart from
// the next checkpoint. Where it pauses changes neither outputs nor state.
func (e *Engine) Paused() bool { return e.meta.PausedAt != nil }

// passTime does all that an event does to the clock and the timers. It reports whether the event
// itself is to be applied next, which a retry and one that has paused are not.
func (e *Engine) passTime(event *Event, sink Sink) bool {
	e.sink = sink
	e.origin = &event.Origin
	if e.Err() != nil {
		return false
	}
	if e.Paused() {
		// After a repair, the event can be another than the one that paused.
		offset := *e.meta.PausedAt
		if finished := e.runTimers(offset); !finished || offset == event.Origin.Offset {
			return finished
		}
	}
	if e.repeats(event) {
		return false
	}
	if event.Origin.Source != nil {
		return !e.followSource(event) || e.runTimers(event.Origin.Offset)
	}
	if !event.isTick() {
		return !e.meta.follow(event.Origin.Time) || e.runTimers(event.Origin.Offset)
	}
	if checkTick(event) != nil {
		return true
	}
	e.tick(event)
	return e.runTimers(event.Origin.Offset)
}

func checkTick(event *Event) *input.Fault {
	switch {
	case event.Value.Shape != input.Absent:
		return input.Faultf(input.InvalidField,
			"type: a tick only moves the clock, so its value would be lost; leave type out, or read this topic with fields")
	case cmp.Or(event.Time, event.Origin.Time) <= 0:
		return input.Faultf(input.InvalidField, `time: a tick needs a time after 1970, such as "2026-01-05T10:00:00Z"`)
	}
	return nil
}

// runTimers dates and ends timers for the record at an offset, and reports whether it finished.
// It always takes a step before it pauses, so that no room is too small.
func (e *Engine) runTimers(offset int64) (finished bool) {
	e.meta.PausedAt = nil
	// Ending a timer can start one in another queue, so all dating comes first.
	for _, step := range [...]func(*shard, queueID) bool{(*shard).datePage, (*shard).endDue} {
		for _, s := range e.shards {
			for _, id := range endingOrder {
				for e.Err() == nil && step(s, id) {
					if e.Full() {
						e.meta.PausedAt = new(offset)
						return false
					}
				}
			}
		}
	}
	return true
}

// datePage dates one page of a queue's timers, and reports whether any awaited that.
func (s *shard) datePage(id queueID) bool {
	q := &s.queues[id]
	if q.Dating == nil {
		return false
	}
	q.DatePage()
	return true
}

// endDue ends a queue's oldest timer if it is due, and reports whether it was.
func (s *shard) endDue(id queueID) bool {
	if s.bySource() {
		return s.endDueBySource()
	}
	deadline, running := s.deadline(id)
	if !running || deadline > s.meta.Now {
		return false
	}
	s.endOldest(id)
	return true
}
