package engine

import (
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
	"github.com/weighvane/weighvane/internal/engine/timers"
	"github.com/weighvane/weighvane/internal/model"
)

// roundStatus is stored as its number, so a new one goes last.
type roundStatus uint8

const (
	open     roundStatus = iota
	settled              // it got its outcome
	expired              // its window closed; for a bandit, the normal end
	alias                // a sticky unit's return, whose reward belongs to the unit's trial
	settling             // it has an outcome, which may still be corrected
	statusCount
)

// round is what is known under one id: open, or closed and still remembered.
type round struct {
	entries.Header
	shard   *shard
	key, id string

	status roundStatus
	// timer is in the open queue while the status is open, in the settle queue while it is settling,
	// and then in the closed queue.
	timer timers.ID
	// held is advice that awaits a predict, in order of horizon and name.
	held  []heldAdvice
	waits adviceWaits
	// predictions holds one for each horizon. A bandit's round has at most one.
	predictions []learner.Prediction
	// outcome is Absent until one arrives. For a bandit it is the reward so far.
	outcome input.Datum
	// early holds the text of outcomes that came before any predict, in case none comes.
	early []string
	// earlyQuiet is set if an outcome that is early, or settling, was quiet.
	earlyQuiet bool
	// trial is the id that an alias stands for, or under which a series published its predictions.
	trial string
	// notes is nil unless a bandit's round has some, or an outcome that is settling is void.
	notes *decisionNotes
}

// round returns the round with this id, which may be a placeholder.
func (s *shard) round(key, id []byte) *round {
	return s.cache.Get(s.childName(entries.Round, key, id)).(*round)
}

// roundOf returns the round that an event names, or nil if it has no id.
func (s *shard) roundOf(key []byte, event *Event) *round {
	if len(event.ID) == 0 {
		return nil
	}
	return s.round(key, event.ID)
}

// automaticRound makes the round for an event that has no id.
func (k *keyState) automaticRound(key []byte) *round {
	return k.shard.cache.GetNew(k.shard.childName(entries.Round, key, k.nextID())).(*round)
}

func (r *round) predictionAt(horizon int) *learner.Prediction {
	for i := range r.predictions {
		if r.predictions[i].Horizon == horizon {
			return &r.predictions[i]
		}
	}
	return nil
}

// checkOpenable says whether an event may start the round with its id; r is nil if it has none.
func (s *shard) checkOpenable(r *round, event *Event) *input.Fault {
	if r != nil && r.Exists() {
		return nil
	}
	if _, automatic := automaticNumber(event.ID); automatic {
		if event.Type == OutcomeEvent {
			return input.Faultf(input.UnknownRound, "id: no round %s is open or remembered", event.ID)
		}
		return input.Faultf(input.ReservedID, "id: %s has the form of the ids that are given to rounds without one", event.ID)
	}
	if limit := s.model.MaxRounds; s.openRounds() >= limit {
		return input.Faultf(input.TooMany, "id: %d rounds are open on this partition; raise max_rounds or shorten window", limit)
	}
	return nil
}

// openRounds counts those that have yet to be scored or to expire.
func (s *shard) openRounds() uint64 { return s.queues[openQueue].Live + s.queues[settleQueue].Live }

// openWindow starts a round's window, or starts it again.
func (r *round) openWindow() {
	s := r.shard
	s.queues[openQueue].Stop(r.timer)
	r.timer = s.startTimer(openQueue, r.Name())
	r.touch()
}

// close ends an open or new round, and remembers it for one more window.
func (r *round) close(status roundStatus) {
	s := r.shard
	s.queues[openQueue].Stop(r.timer)
	r.status = status
	r.held = nil
	r.early = nil
	r.timer = s.startTimer(closedQueue, r.Name())
	s.cache.Touch(r)
	// After max_rounds has been lowered, one event must not have to load all of the surplus.
	const mostForgotten = 1000
	for n := 0; n < mostForgotten && s.queues[closedQueue].Live > s.model.MaxRounds && s.cache.Err() == nil; n++ {
		s.endOldest(closedQueue)
	}
}

// forget deletes a round whose timer is in this queue.
func (r *round) forget(queue queueID) {
	s := r.shard
	s.queues[queue].Stop(r.timer)
	r.stopWaits()
	*r = round{Header: r.Header, shard: s, key: r.key, id: r.id}
	s.cache.Remove(r)
}

func (r *round) timeUp(queue queueID) {
	s := r.shard
	switch {
	case queue == settleQueue:
		r.endSettling()
	case queue == adviceQueue || queue == openQueue && r.waits.firstTimed() >= 0:
		r.endAdviceWait(queue)
	case r.timer != s.queues[queue].First || (r.status == open) != (queue == openQueue):
		s.cache.Fail(r.Name())
	case queue == closedQueue || queue == unitQueue:
		r.forget(queue)
	case len(r.early) > 0:
		r.rejectEach(r.early, input.Faultf(input.UnknownRound, "id: no predict for round %q came within %s of this outcome", r.id, s.model.Window))
		// Nothing was answered under this id, so it is free again.
		r.forget(openQueue)
	default:
		r.stopWaits()
		s.kind.endWindow(r)
		r.close(expired)
	}
}

func (r *round) moveTimer(id timers.ID) { r.timer = id }

// rejectEach refuses events for this round that had been kept for later.
func (r *round) rejectEach(events []string, fault *input.Fault) {
	s := r.shard
	for _, text := range events {
		s.Activity.Latest.Outcomes.noteLateFailure(s.shownTime())
		s.reject(s, fault, []byte(text), []byte(model.KafkaKey(s.model.Name, r.key)))
	}
}

// expire reports a round whose window has ended without a predict, or without an outcome.
func (r *round) expire() {
	s := r.shard
	s.Expired++
	report := Expiry{Subject: Subject{Model: s.model.Name, Key: r.key, ID: []byte(r.id)}}
	if len(r.predictions) == 0 {
		report.Fault = *input.Faultf(input.NoPredict, "the round got advice but no predict within %s", s.model.Window)
		s.sink.Expiry(&report)
		return
	}
	report.Fault = *input.Faultf(input.NoOutcome, "the round got no outcome within %s", s.model.Window)
	k := s.key([]byte(r.key))
	for i := range r.predictions {
		p := &r.predictions[i]
		if l := k.release(p); l != nil {
			l.Expired++
			s.cache.Touch(k)
		}
		if !p.Quiet {
			report.Horizon = p.Horizon
			s.sink.Expiry(&report)
		}
	}
}
