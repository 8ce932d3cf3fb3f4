package engine

import (
	"cmp"
	"time"

	"github.com/weighvane/weighvane/internal/engine/timers"
)

const (
	// clockSlack is how far two times may differ and still be taken for the same moment.
	clockSlack = int64(time.Second / time.Millisecond)
	// leapRest is how long the clock stands after a tick from the future, in case more such ticks are
	// to drive it. Then it runs on from there, since waiting for real time would stall every window.
	leapRest = int64(time.Minute / time.Millisecond)
	// maxFollow is how far a record's timestamp may move a clock that follows records.
	maxFollow = int64(time.Hour / time.Millisecond)
	// justLeapt is LeaptAt until the owner's next tick says when that was.
	justLeapt = -1
)

// clockMode says what moves a clock. The numbers are stored.
type clockMode uint8

const (
	// followsRecords believes every tick and timestamp, and starts timers at the clock's time. It is
	// for plain events, which have no timestamps, and for logs that were written under this rule.
	followsRecords clockMode = iota
	// followsTicks believes every tick. A timer has no date until the next.
	followsTicks
	// followsOwner believes only the ticks of the partition's owner, and those that ask for a leap.
	followsOwner
)

// clock is a partition's time, which comes from its log. Times are in Unix milliseconds.
type clock struct {
	Now int64 `json:"clock"`
	// Running is set while records' timestamps move Now, which they do only under followsRecords.
	Running bool `json:"running"`
	// Ahead is how far ticks from the future have put Now before real time. LeaptAt is the
	// real time of the last such tick, until Ahead has been measured after it.
	Ahead   int64     `json:"ahead,omitempty"`
	LeaptAt int64     `json:"leapt_at,omitempty"`
	Mode    clockMode `json:"clock_mode,omitempty"`
	// MarkedAt is the offset of the tick at which each queue last marked its newest timer.
	MarkedAt int64 `json:"marked_at,omitempty"`
}

// follow takes a record's timestamp, and reports whether it moved the clock.
func (c *clock) follow(stamp int64) bool {
	now := stamp + c.Ahead
	if !c.Running || now <= c.Now {
		return false
	}
	if now-c.Now > maxFollow {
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
	c.Running = c.Mode == followsRecords
}

// timerStart is the date of a timer that starts now.
func (s *shard) timerStart() int64 {
	switch {
	case s.isRelayed():
		return s.SourceTime + s.SetBack
	case !s.meta.Running:
		return timers.Undated
	}
	return s.now()
}

// now is the time that the shard's timers go by.
func (s *shard) now() int64 { return s.meta.Now + s.SetBack }

// shownTime is the time to show for the event being applied. It decides nothing.
func (p *partition) shownTime() int64 {
	switch c := &p.meta.clock; {
	case c.LeaptAt != 0:
	case c.Running:
		return c.Now - c.Ahead
	case c.Mode != followsRecords:
		return max(c.Now-c.Ahead, p.origin.Time)
	}
	return p.origin.Time
}

// tick takes a tick that has been checked.
func (e *Engine) tick(event *Event) {
	c, stamp := &e.meta.clock, event.Origin.Time
	now := cmp.Or(event.Time, stamp)
	// A copy that is sent through our own writers speaks of another log.
	source := event.TickSource
	if event.Origin.Writer != 0 || event.Origin.Key != nil {
		source = ProducerTick
	}
	switch {
	case source == OwnerTick:
		e.ownerTick(now, event.Seen, event.Origin.Offset)
		return
	case c.Mode == followsOwner:
	case source == EarlierOwnerTick:
		c.Mode = followsRecords
	case c.Now == 0 && stamp > 0:
		c.Mode = followsTicks
	}
	switch leaps := stamp > 0 && now > stamp+clockSlack; {
	case c.Mode == followsRecords || c.Mode == followsTicks && !leaps:
		c.advance(now, stamp)
		e.dateTimers(newestTimer)
	case c.Mode == followsTicks:
		c.advance(stamp, stamp)
		e.dateTimers(newestTimer)
		c.advance(now, stamp)
	case leaps && now > c.Now:
		c.Now = max(c.Now, min(stamp+c.Ahead, now))
		e.dateTimers(newestTimer)
		e.markTimers(event.Origin.Offset)
		c.Now = now
		c.LeaptAt = justLeapt
	}
}

// ownerTick takes a tick whose owner read the time now after the log had reached offset seen.
//
// The tick may have been long on its way, behind records that were written after now. Those must
// not date from it, or their windows would close early. So it dates all timers only if nothing
// came between, and otherwise those that an earlier tick has marked.
func (e *Engine) ownerTick(now, seen, offset int64) {
	c := &e.meta.clock
	// A mark that lies ahead is one of another log.
	marked := c.Mode == followsOwner && c.MarkedAt < offset
	sawAll, sawMark := seen >= offset, marked && seen > c.MarkedAt
	c.Mode = followsOwner
	c.Running = false
	if c.LeaptAt == justLeapt || c.LeaptAt > now {
		c.LeaptAt = now
	}
	if sawAll || sawMark {
		e.correctClock(now)
	}
	c.Now = max(c.Now, now+c.Ahead)
	switch {
	case sawAll:
		e.dateTimers(newestTimer)
	case sawMark:
		e.dateTimers(markedTimer)
	case marked:
		return // the mark waits for a tick that has seen it
	}
	e.markTimers(offset)
}

// correctClock lets a clock that is ahead of the real time run on at once. The timers keep the time
// that they have left.
func (e *Engine) correctClock(now int64) {
	c := &e.meta.clock
	switch excess := c.Now - c.Ahead - now; {
	case c.LeaptAt == 0 && excess > clockSlack:
		c.Now -= excess
		for _, state := range e.meta.Shards {
			if state.SourceTime == 0 {
				state.SetBack += excess
			}
		}
	case c.LeaptAt != 0 && now >= c.LeaptAt+leapRest:
		c.Ahead = max(c.Now-now, 0)
		c.LeaptAt = 0
	}
}

func newestTimer(q *timers.Queue) timers.ID { return q.Last }
func markedTimer(q *timers.Queue) timers.ID { return q.Marked }

// dateTimers makes the present time the start of each queue's undated timers, up to the given one.
func (e *Engine) dateTimers(last func(*timers.Queue) timers.ID) {
	for _, s := range e.shards {
		for id := range s.queues {
			q := &s.queues[id]
			q.BeginDating(last(q), s.now())
		}
	}
}

func (e *Engine) markTimers(offset int64) {
	e.meta.MarkedAt = offset
	for _, s := range e.shards {
		for id := range s.queues {
			s.queues[id].Mark()
		}
	}
}

// NextTick returns the real time, in Unix milliseconds, from which a tick would close something.
// It is 0 when timers wait for a tick to date them. With no timers, needed is false.
func (e *Engine) NextTick() (due int64, needed bool) {
	for _, s := range e.shards {
		if s.awaitsTick() {
			return 0, true
		}
		if deadline, running := s.clockDeadline(); running && (!needed || deadline < due) {
			due = deadline
			needed = true
		}
	}
	due -= e.meta.Ahead
	if e.meta.LeaptAt != 0 {
		due = min(due, e.meta.LeaptAt+leapRest)
	}
	return max(due, 0), needed
}

// ClockNeedsOwner reports whether the owner, whose real time is now, should tick even if no timer
// is due: because others can move the clock, or have moved it ahead.
func (e *Engine) ClockNeedsOwner(now int64) bool {
	c := &e.meta.clock
	if c.Mode != followsOwner {
		return c.Now > 0
	}
	return c.LeaptAt == justLeapt || c.LeaptAt == 0 && c.Now-c.Ahead > now+2*clockSlack
}
