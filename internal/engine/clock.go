package engine

import "time"

// maxLeap is how far a record's timestamp may move the clock. A larger leap may be a producer's
// wrong clock, so the clock waits for a tick instead.
const maxLeap = int64(time.Hour / time.Millisecond)

// leapRest is how long the clock stands after a tick from the future, in case more such ticks are
// to drive it. Then it runs on from there, since waiting for real time would stall every window.
const leapRest = int64(time.Minute / time.Millisecond)

// follow moves the clock to a record's timestamp.
func (e *Engine) follow(stamp int64) {
	switch now := stamp + e.meta.Ahead; {
	case !e.meta.Running || now <= e.meta.Clock:
	case now-e.meta.Clock > maxLeap:
		e.meta.Running = false
	default:
		e.meta.Clock = now
		e.closeDue()
	}
}

func (e *Engine) tick(event *Event) *Fault {
	if event.Value.Shape != Absent {
		return Faultf(InvalidField, "type: a tick only moves the clock, so its value would be lost; leave type out, or read this topic with fields")
	}
	now := event.Time
	if now == 0 {
		now = event.Origin.Time
	}
	if now <= 0 {
		return Faultf(InvalidField, `time: a tick needs a time after 1970, such as "2026-01-05T10:00:00Z"`)
	}
	e.meta.advance(now, event.Origin.Time)
	for _, m := range e.models {
		for id := range queueCount {
			e.dateTimers(m, id)
		}
	}
	e.closeDue()
	return nil
}

// advance moves the clock to a tick's time. The tick's record has the stamp, or 0 in a plain file.
func (s *meta) advance(now, stamp int64) {
	switch {
	case stamp <= 0:
	case now > stamp+s.Ahead+leapRest:
		s.LeaptAt = stamp
	case s.LeaptAt != 0 && stamp >= s.LeaptAt+leapRest:
		s.Ahead, s.LeaptAt = max(s.Clock-stamp, 0), 0
	}
	if now <= stamp {
		now += s.Ahead
	}
	s.Clock, s.Running = max(s.Clock, now), true
}

// now is the time to show for the event being applied. It decides nothing.
func (e *Engine) now() int64 {
	if e.meta.Running && e.meta.LeaptAt == 0 {
		return e.meta.Clock - e.meta.Ahead
	}
	return e.origin.Time
}

// deadline returns when the oldest timer of a queue ends, if one is running.
func (m *model) deadline(id queueID) (int64, bool) {
	q, length := &m.Queues[id], m.window
	switch id {
	case stickyQueue:
		length = m.settings.Sticky
	case idleQueue:
		length = m.settings.Idle + m.settings.Idle/idleSlack
	}
	running := q.Live > 0 && q.FirstStarted != undated && (id != idleQueue || length > 0)
	return q.FirstStarted + length.millis(), running
}

func (e *Engine) closeDue() {
	for _, m := range e.models {
		for id := range queueCount {
			for m.Queues[id].Live > 0 && e.err == nil {
				if deadline, running := m.deadline(id); !running || deadline > e.meta.Clock {
					break
				}
				e.endFirst(m, id)
			}
		}
	}
}

// endFirst ends the oldest timer of a queue. Each handler stops the timer.
func (e *Engine) endFirst(m *model, id queueID) {
	first := m.Queues[id].First
	switch timed := e.firstTimed(m, id).(type) {
	case *round:
		switch {
		case timed.timer != first || (timed.status == open) != (id == openQueue):
			e.fail(timed.name)
		case id == closedQueue:
			e.forgetRound(timed)
		default:
			e.closeWindow(timed)
		}
	case *assignment:
		e.dropAssignment(timed)
	case *keyState:
		e.deleteIdle(timed)
	}
	if q := &m.Queues[id]; q.Live > 0 && q.First == first {
		e.fail(metaName)
	}
}

// NextTick returns the real time, in Unix milliseconds, from which a tick would close something.
// It is 0 when timers wait for a tick to date them. With no timers, needed is false.
func (e *Engine) NextTick() (due int64, needed bool) {
	for _, m := range e.models {
		for id := range queueCount {
			if q := &m.Queues[id]; q.Live > 0 && q.Dated < q.Last {
				return 0, true
			}
			if deadline, running := m.deadline(id); running && (!needed || deadline < due) {
				due, needed = deadline, true
			}
		}
	}
	if due -= e.meta.Ahead; e.meta.LeaptAt != 0 {
		due = min(due, e.meta.LeaptAt+leapRest)
	}
	return max(due, 0), needed
}
