package engine

import "time"

// sourceClock is the time of a model that sources feed. Its timers end by this time, not the
// partition's. So a source that lags closes no window early, and a backlog closes each where it
// would have closed live. Times are in Unix milliseconds, plus what the partition's clock is ahead.
//
// Only relayed events start timers at this time. Those of other events date from the partition's
// clock: a decision made now must not lose the part of its window by which a source lags.
type sourceClock struct {
	// SourceTime is 0 for a model that no relay feeds.
	SourceTime int64 `json:"source_time,omitempty"`
	// SourceGoal is where SourceTime is going, while there are timers to end on the way.
	SourceGoal int64 `json:"source_goal,omitempty"`
	// RelayedAt is the timestamp of the relay's latest record.
	RelayedAt int64 `json:"relayed_at,omitempty"`
}

// sourceLinger is how long a model that has no source in the settings keeps its source time after
// the relay's last record. Instances take up new settings one after another.
const sourceLinger = int64(time.Minute / time.Millisecond)

// followSource moves the time of a relayed event's model, and reports whether timers are then due.
func (e *Engine) followSource(event *Event) (due bool) {
	s := e.byName[string(event.Model)]
	if s == nil {
		return false
	}
	s.RelayedAt = event.Origin.Time + e.meta.Ahead
	goal := event.Origin.Source.Time + e.meta.Ahead
	if goal <= s.SourceTime {
		return false
	}
	if _, deadline, running := s.nextDeadline(); running && deadline <= goal {
		s.SourceTime = max(s.SourceTime, deadline, 1)
		s.SourceGoal = goal
		return true
	}
	s.SourceTime = goal
	return false
}

// endDueBySource ends the model's first timer if its source time has got there, and reports whether
// it had. Time moves from one deadline to the next, so what a timer starts is dated as it would be live.
func (s *shard) endDueBySource() bool {
	goal := max(s.SourceTime, s.SourceGoal)
	if s.meta.LeaptAt != 0 { // A tick from the future closes all that is due by then, here too.
		goal = max(goal, s.meta.Now)
	}
	id, deadline, running := s.nextDeadline()
	if !running || deadline > goal {
		s.SourceTime = goal
		s.SourceGoal = 0
		return false
	}
	s.SourceTime = max(s.SourceTime, deadline)
	s.endOldest(id)
	return true
}

// nextDeadline returns which of the shard's timers ends first and when, if one is running.
func (s *shard) nextDeadline() (queue queueID, first int64, found bool) {
	for _, id := range endingOrder {
		if deadline, running := s.deadline(id); running && (!found || deadline < first) {
			queue, first, found = id, deadline, true
		}
	}
	return queue, first, found
}

// clockDeadline returns the first time of the partition's clock at which the shard has something to do.
func (s *shard) clockDeadline() (at int64, found bool) {
	if s.SourceTime != 0 {
		return s.RelayedAt + sourceLinger, !s.model.Settings.Sourced
	}
	_, at, found = s.nextDeadline()
	return at, found
}

// bySource reports whether the model goes by its source time. Once its sources are gone, it is
// returned to the partition's clock.
func (s *shard) bySource() bool {
	if s.SourceTime != 0 && s.SourceGoal == 0 && !s.model.Settings.Sourced && s.meta.Now >= s.RelayedAt+sourceLinger {
		s.sourceClock = sourceClock{}
	}
	return s.SourceTime != 0
}

// isRelayed reports whether the event being applied is one that the model's source time dates.
func (s *shard) isRelayed() bool { return s.SourceTime != 0 && s.origin.Source != nil }
