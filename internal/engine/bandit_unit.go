package engine

import (
	"github.com/cespare/xxhash/v2"

	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/engine/input"
)

// unitPrefix starts the id of an alias that leads from a unit to its latest decision. Aliases last
// one window, just as long as that decision can take a reward.
const unitPrefix = "\x00unit:"

// maxUnitReceipts bounds the event ids that a unit remembers across its decisions.
const maxUnitReceipts = 100

// rewardsUnit reports whether the event is a reward that names its unit, and not its decision.
// With a probability it would be a decision that was made elsewhere.
func (e *Event) rewardsUnit() bool {
	return e.Type == OutcomeEvent && len(e.ID) == 0 && len(e.Unit) > 0 && (len(e.Choice) == 0 || e.P.Shape == input.Absent)
}

// unitAliasName returns the name of a unit's alias. It lasts until the shard makes another name.
func (s *shard) unitAliasName(key, unit []byte) []byte {
	s.name = append(s.childName(entries.Round, key, []byte(unitPrefix)), unit...)
	return s.name
}

// indexByUnit lets rewards find a new decision by its unit, where neither its id nor an assignment does.
func (b *bandit) indexByUnit(trial *round) {
	if trial.unit() == trial.id {
		return
	}
	r := b.cache.Get(b.unitAliasName([]byte(trial.key), []byte(trial.unit()))).(*round)
	receipts := r.noted().receipts
	if r.Exists() {
		r.forget(unitQueue)
	}
	if len(receipts) > 0 {
		r.note().receipts = receipts
	}
	r.predictions = append(r.predictions, trial.predictions[0])
	r.trial = trial.id
	r.status = alias
	r.timer = b.startTimer(unitQueue, r.Name())
	b.cache.Touch(r)
	// No more decisions than this are open or remembered.
	for b.queues[unitQueue].Live/2 > b.model.MaxRounds && b.cache.Err() == nil {
		b.endOldest(unitQueue)
	}
}

// rewardUnit gives a checked reward to its unit's open trial. Most buyers are in no given test, so
// one that finds none is only counted.
func (b *bandit) rewardUnit(key []byte, event *Event) *input.Fault {
	for _, id := range b.trialIDsOf(key, event.Unit) {
		r := b.round(key, []byte(id))
		// A decision from a release that kept no units has none noted.
		ofUnit := r.unit() == string(event.Unit) || r.noted().unit == "" && id != string(event.Unit) && b.isAssigned(r, event.Unit)
		if len(r.predictions) > 0 && ofUnit && (r.status == open || r.status == settled) {
			return b.rewardOnce(r, event)
		}
	}
	b.Unmatched++
	return nil
}

// rewardOnce keeps a unit's reward that is retried after its next decision from counting for that
// one too. The unit's alias passes the latest event ids from one decision to the next.
func (b *bandit) rewardOnce(r *round, event *Event) *input.Fault {
	unit := b.cache.Get(b.unitAliasName([]byte(r.key), event.Unit)).(*round)
	if len(event.EventID) == 0 || !unit.Exists() {
		return b.reward(r, event)
	}
	id := xxhash.Sum64(event.EventID)
	if unit.hasReceipt(id) && !r.hasReceipt(id) {
		return input.Faultf(input.Duplicate, "event_id: %q has been counted for an earlier decision of this unit", input.Clip(event.EventID))
	}
	if fault := b.reward(r, event); fault != nil {
		return fault
	}
	notes := unit.note()
	notes.receipts = append(notes.receipts, receipt{id: id})
	notes.receipts = notes.receipts[max(len(notes.receipts)-maxUnitReceipts, 0):]
	unit.touch()
	return nil
}

// trialIDsOf returns the ids that a unit's open trial may have, the likeliest first.
func (s *shard) trialIDsOf(key, unit []byte) []string {
	ids := make([]string, 0, 3)
	if a := s.assignmentOf(key, &Event{Unit: unit}); a != nil && a.Exists() {
		ids = append(ids, a.trial)
	}
	if r := s.cache.Get(s.unitAliasName(key, unit)).(*round); r.status == alias {
		ids = append(ids, r.trial)
	}
	return append(ids, string(unit))
}

// isAssigned reports whether a round holds the decision that is assigned to a unit.
func (b *bandit) isAssigned(r *round, unit []byte) bool {
	a := b.assignmentOf([]byte(r.key), &Event{Unit: unit})
	return a != nil && a.Exists() && a.trial == r.id && len(r.predictions) > 0 && r.predictions[0].DrewAs(&a.decision)
}

// wantUnit asks for the entries that lead from an event's unit to its trial.
func (s *shard) wantUnit(key []byte, event *Event) {
	if len(event.Unit) == 0 || s.model.Settings.Arms == nil {
		return
	}
	if event.rewardsUnit() || s.model.Settings.Sticky < s.model.Window {
		s.cache.Want(s.unitAliasName(key, event.Unit))
	}
	if event.rewardsUnit() && s.model.Settings.Sticky > 0 {
		s.cache.Want(s.childName(entries.Assignment, key, event.Unit))
	}
}

// wantTrialOfUnit asks for the rounds that those entries name, once they are loaded.
func (s *shard) wantTrialOfUnit(event *Event) {
	key := s.keyOf(event)
	if s.model.Settings.Arms == nil || max(len(key), len(event.Unit)) > input.MaxKeyBytes {
		return
	}
	for _, id := range s.trialIDsOf(key, event.Unit) {
		s.cache.Want(s.childName(entries.Round, key, []byte(id)))
	}
}
