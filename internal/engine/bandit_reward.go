package engine

import (
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/timers"
)

const (
	maxEarlyRewards = 100
	// maxReceipts bounds the event ids that one decision remembers.
	maxReceipts = 1000
	// probabilitySlack lets a reward repeat its decision's probability rounded to two decimals.
	probabilitySlack = 0.00501
)

func (b *bandit) checkReward(event *Event) *input.Fault {
	if event.BadEventID {
		return input.Faultf(input.InvalidField, "event_id: must be text or a number")
	}
	return b.model.CheckReward(&event.Value)
}

// reward adds a checked reward to its round.
func (b *bandit) reward(r *round, event *Event) *input.Fault {
	if len(r.predictions) > 0 {
		if fault := r.checkAgrees(event); fault != nil {
			return fault
		}
	}
	if r.status == alias && r.noted().void {
		b.Unmatched++
		return nil
	}
	trial, fault := b.trialFor(r, event)
	if fault == nil {
		fault = b.checkOpenable(trial, event)
	}
	if fault != nil {
		return fault
	}
	if len(trial.predictions) == 0 {
		if len(trial.early) == maxEarlyRewards {
			return input.Faultf(input.TooMany, "id: %d rewards already wait for the decision %q", maxEarlyRewards, trial.id)
		}
		if fault := trial.checkRoom(); fault != nil {
			return fault
		}
		trial.early = append(trial.early, string(event.Origin.Text))
		if trial.timer == timers.None {
			trial.openWindow()
		}
	}
	if len(event.EventID) > 0 {
		trial.note().receipts = append(trial.note().receipts, receipt{xxhash.Sum64(event.EventID), input.Saturate(event.Value.Number)})
	}
	b.credit(trial, event.Value.Number)
	return nil
}

// checkAgrees refuses an event that describes another decision than the round's.
func (r *round) checkAgrees(event *Event) *input.Fault {
	arm, probability := r.predictions[0].Drawn()
	notes := r.noted()
	switch choice := string(event.Choice); {
	case notes.void:
	case choice != "" && choice != arm:
		return input.Faultf(input.InvalidField, "choice: the event says %q, but decision %q chose %q", input.Clip(event.Choice), r.id, arm)
	case !event.allows(arm):
		return input.Faultf(input.InvalidField, "eligible: the event lists %.300q, but decision %q chose %q", event.Eligible, r.id, arm)
	case event.P.Shape == input.Number && math.Abs(event.P.Number-probability) > probabilitySlack:
		return input.Faultf(input.InvalidField, "p: the event says %g, but decision %q had %g", event.P.Number, r.id, probability)
	case len(event.Unit) > 0 && notes.unit != "" && string(event.Unit) != notes.unit:
		return input.Faultf(input.InvalidField, "unit: the event says %q, but decision %q was for %q", input.Clip(event.Unit), r.id, notes.unit)
	}
	return nil
}

// trialOf returns the round that is r's trial: r itself, unless it is an alias. It returns nil if
// that round has been forgotten.
func (b *bandit) trialOf(r *round) *round {
	if r.status != alias {
		return r
	}
	trial := b.round([]byte(r.key), []byte(r.trial))
	// A trial's id may have been forgotten, and used again for another decision.
	if len(trial.predictions) == 0 || trial.status == alias || !trial.predictions[0].DrewAs(&r.predictions[0]) && !trial.noted().void {
		return nil
	}
	return trial
}

// trialFor returns the round that a reward for r belongs to, if that can take it.
func (b *bandit) trialFor(r *round, event *Event) (*round, *input.Fault) {
	trial := b.trialOf(r)
	hasEventID := len(event.EventID) > 0
	switch {
	case trial != nil && hasEventID && trial.hasReceipt(xxhash.Sum64(event.EventID)):
		return nil, input.Faultf(input.Duplicate, "event_id: %q has been counted for decision %q already", input.Clip(event.EventID), trial.id)
	case r.status == alias && (trial == nil || trial.status == expired):
		return nil, input.Faultf(input.Late, "id: the window of the first decision for the unit of %q has closed", r.id)
	case trial.status == expired:
		return nil, input.Faultf(input.Late, "id: the window of decision %q has closed", r.id)
	case trial.status == settled || trial.noted().scored || trial.outcome.Shape != input.Absent && !b.model.SumsRewards():
		return nil, input.Faultf(input.Duplicate, "id: decision %q already has its reward; set rewards: sum to add them up", r.id)
	case hasEventID && len(trial.noted().receipts) >= maxReceipts:
		return nil, input.Faultf(input.TooMany, "event_id: decision %q has had %d rewards with one", trial.id, maxReceipts)
	}
	return trial, nil
}

func (r *round) hasReceipt(id uint64) bool {
	return slices.ContainsFunc(r.noted().receipts, func(other receipt) bool { return other.id == id })
}

func (b *bandit) credit(trial *round, amount float64) {
	trial.outcome = input.Datum{Shape: input.Number, Number: input.Saturate(trial.outcome.Number + input.Saturate(amount))}
	trial.touch()
	b.learnIfRewarded(trial)
}

// moveEarlyRewards credits a trial with rewards that came under another of its unit's ids, less
// those that it has had already.
func (b *bandit) moveEarlyRewards(trial *round, amount float64, receipts []receipt) {
	for _, receipt := range receipts {
		if trial.hasReceipt(receipt.id) {
			amount -= receipt.amount
		} else if len(trial.noted().receipts) < maxReceipts {
			trial.note().receipts = append(trial.note().receipts, receipt)
		}
	}
	b.credit(trial, amount)
}
