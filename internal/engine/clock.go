package engine

import (
	"cmp"
	"time"

	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/timers"
)

// maxLeap is how far a record's timestamp may move the clock. A larger leap may be a producer's
// wrong clock, so the clock waits for a tick instead.
const maxLeap = int64(time.Hour / time.Millisecond)

// leapRest is how long the clock stands after a tick from the future, in case more such ticks are
// to drive it. Then it runs on from there, since waiting for real time would stall every window.
const leapRest = int64(time.Minute / time.Millisecond)

// clock is a partition's time, which comes from its log. Times are in Unix milliseconds.
type clock struct {
	// Now follows records' timestamps only while Running.
	Now     int64 `json:"clock"`
	Running bool  `json:"running"`
	// Ahead is how far ticks from the future have put Now before real time. LeaptAt is the
	// timestamp of the last such tick, until Ahead has been measured after it.
	Ahead   int64 `json:"ahead,omitempty"`
	LeaptAt int64 `json:"leapt_at,omitempty"`
}

// follow takes a record's timestamp, and reports whether it moved the clock.
func (c *clock) follow(stamp int64) bool {
	now := stamp + c.Ahead
	if !c.Running || now <= c.Now {
		return false
	}
	if now-c.Now > maxLeap {
		c.Running = false
		return false
	}
	c.Now = now
	return true
}

// advance moves the clock to a tick's time. The tick's record has the stamp, or 0 in a plain file.
func (c *clock) advance(now, stamp int64) {
	switch {
	case stamp <= 0:
	case now > stamp+c.Ahead+leapRest:
		c.LeaptAt = stamp
	case c.LeaptAt != 0 && stamp >= c.LeaptAt+leapRest:
		c.Ahead = max(c.Now-stamp, 0)
		c.LeaptAt = 0
	}
	if now <= stamp {
		now += c.Ahead
	}
	c.Now = max(c.Now, now)
	c.Running = true
}

// timerStart is the date of a timer that starts now.
func (c *clock) timerStart() int64 {
	if !c.Running {
		return timers.Undated
	}
	return c.Now
}

// shownTime is the time to show for the event being applied. It decides nothing.
func (p *partition) shownTime() int64 {
	if p.meta.Running && p.meta.LeaptAt == 0 {
		return p.meta.Now - p.meta.Ahead
	}
	return p.origin.Time
}

// follow moves the clock to a record's timestamp, and ends the timers that are then due.
func (e *Engine) follow(stamp int64) {
	if e.meta.follow(stamp) {
		e.endDueTimers()
	}
}

func (e *Engine) tick(event *Event) *input.Fault {
	if event.Value.Shape != input.Absent {
		return input.Faultf(input.InvalidField,
			"type: a tick only moves the clock, so its value would be lost; leave type out, or read this topic with fields")
	}
	now := cmp.Or(event.Time, event.Origin.Time)
	if now <= 0 {
		return input.Faultf(input.InvalidField, `time: a tick needs a time after 1970, such as "2026-01-05T10:00:00Z"`)
	}
	e.meta.advance(now, event.Origin.Time)
	for _, s := range e.shards {
		for id := range s.queues {
			s.queues[id].Date(e.meta.Now)
		}
	}
	e.endDueTimers()
	return nil
}

func (e *Engine) endDueTimers() {
	for _, s := range e.shards {
		s.endTimersDueBy(e.meta.Now)
	}
}

// NextTick returns the real time, in Unix milliseconds, from which a tick would close something.
// It is 0 when timers wait for a tick to date them. With no timers, needed is false.
func (e *Engine) NextTick() (due int64, needed bool) {
	for _, s := range e.shards {
		if s.awaitsTick() {
			return 0, true
		}
		for id := range queueCount {
			if deadline, running := s.deadline(id); running && (!needed || deadline < due) {
				due = deadline
				needed = true
			}
		}
	}
	due -= e.meta.Ahead
	if e.meta.LeaptAt != 0 {
		due = min(due, e.meta.LeaptAt+leapRest)
	}
	return max(due, 0), needed
}
