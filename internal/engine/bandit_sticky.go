package engine

import (
	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
	"github.com/weighvane/weighvane/internal/engine/timers"
)

// assignment is the arm that a sticky unit was given, and the round that is its one trial.
type assignment struct {
	entries.Header
	shard    *shard
	timer    timers.ID
	trial    string
	decision learner.Prediction
	repeats  repeatCount
}

// stickyUnit returns the unit that keeps the arm that this event is given; none if nothing sticks.
func (s *shard) stickyUnit(event *Event) []byte {
	switch {
	case s.model.Settings.Sticky == 0:
		return nil
	case len(event.Unit) > 0:
		return event.Unit
	}
	return event.ID
}

// assignmentOf returns the event's assignment, which may be a placeholder, or nil if nothing sticks.
func (s *shard) assignmentOf(key []byte, event *Event) *assignment {
	unit := s.stickyUnit(event)
	if len(unit) == 0 {
		return nil
	}
	return s.cache.Get(s.childName(entries.Assignment, key, unit)).(*assignment)
}

// holds reports whether the unit's arm is on offer, in the experiment that assigned it.
func (a *assignment) holds(k *keyState, offer *learner.Advice) bool {
	if !a.Exists() || k.learnerOf(&a.decision) == nil {
		return false
	}
	arm, _ := a.decision.Drawn()
	return offer.AwakePlace(arm) >= 0
}

func (a *assignment) assign(trial *round) {
	s := a.shard
	s.queues[stickyQueue].Stop(a.timer)
	a.timer = s.startTimer(stickyQueue, a.Name())
	a.trial = trial.id
	a.decision = trial.predictions[0]
	a.repeats = 0
	s.cache.Touch(a)
}

// repeatAssignment answers a returning unit as it was first answered, and starts no new trial.
func (b *bandit) repeatAssignment(k *keyState, r *round, a *assignment, event *Event) {
	early, amount, receipts := r.early, r.outcome.Number, r.noted().receipts
	r.predictions = []learner.Prediction{a.decision}
	r.trial = a.trial
	r.outcome = input.Datum{}
	r.close(alias)
	b.countRepeat(r)
	if !event.Quiet {
		b.publishDecision(k, r, event, false)
	}
	if len(early) == 0 {
		return
	}
	// Rewards that came before this request belong to the unit's trial.
	trial, fault := b.trialFor(r, &Event{})
	if fault != nil {
		r.rejectEach(early, fault)
		return
	}
	b.moveEarlyRewards(trial, amount, receipts)
}

func (a *assignment) timeUp(queueID) {
	s := a.shard
	s.queues[stickyQueue].Stop(a.timer)
	*a = assignment{Header: a.Header, shard: s}
	s.cache.Remove(a)
}

func (a *assignment) moveTimer(id timers.ID) { a.timer = id }

func (*assignment) Newest() entries.Version { return assignmentVersion }

func (a *assignment) Encode(w *codec.Writer) entries.Version {
	w.Uint(uint64(a.timer))
	w.Text(a.trial)
	a.decision.Encode(w)
	if a.repeats == 0 {
		return entries.Version1
	}
	w.Uint(uint64(a.repeats))
	return assignmentVersion
}

func (a *assignment) Decode(r *codec.Reader, version entries.Version) {
	a.timer = timers.ID(r.Uint())
	a.trial = r.Text()
	a.decision.Decode(r, a.shard.workspace)
	if version > entries.Version1 {
		a.repeats = decodeRepeatCount(r)
	}
}
