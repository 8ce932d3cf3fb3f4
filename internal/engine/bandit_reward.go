package engine

import (
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/timers"
)

const maxEarlyRewards = 100

// reward adds a checked reward to its round. Nothing is learned until the window closes, since
// learning conversions at once and zeros later would favour whichever arm has most traffic.
func (b *bandit) reward(r *round, event *Event) *input.Fault {
	trial, fault := b.trialFor(r)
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
		trial.early = append(trial.early, string(event.Origin.Text))
		if trial.timer == timers.None {
			trial.openWindow()
		}
	}
	b.credit(trial, event.Value.Number)
	return nil
}

// trialFor returns the round that a reward for r belongs to, if that can take one.
func (b *bandit) trialFor(r *round) (*round, *input.Fault) {
	trial := r
	if r.status == alias {
		trial = b.round([]byte(r.key), []byte(r.trial))
		// A trial's id may have been forgotten, and used again for another decision.
		if len(trial.predictions) == 0 || trial.status != open || !trial.predictions[0].DrewAs(&r.predictions[0]) {
			return nil, input.Faultf(input.Late, "id: the window of the first decision for the unit of %q has closed", r.id)
		}
	}
	switch {
	case trial.status != open:
		return nil, input.Faultf(input.Late, "id: the window of decision %q has closed", r.id)
	case trial.outcome.Shape != input.Absent && !b.model.SumsRewards():
		return nil, input.Faultf(input.Duplicate, "id: decision %q already has its reward; set rewards: sum to add them up", r.id)
	}
	return trial, nil
}

func (b *bandit) credit(trial *round, amount float64) {
	trial.outcome = input.Datum{Shape: input.Number, Number: input.Saturate(trial.outcome.Number + input.Saturate(amount))}
	b.cache.Touch(trial)
}

// endWindow scores a decision, and learns from it.
func (b *bandit) endWindow(r *round) {
	if len(r.predictions) == 0 {
		r.expire()
		return
	}
	k, p := b.key([]byte(r.key)), &r.predictions[0]
	defaulted := r.outcome.Shape == input.Absent
	reward := input.Datum{Shape: input.Number, Number: b.model.DefaultReward()}
	if !defaulted {
		reward.Number = b.clamp(r.outcome.Number)
	}
	if reward.Number > b.model.High {
		b.Clamps++ // a sum of rewards, with no range given
	}
	if b.model.Publishes.Scores && !p.Quiet {
		k.publishReward(p, []byte(r.id), reward, defaulted)
	}
	l := k.release(p)
	if l != nil {
		b.cache.Touch(k)
	}
	// A pinned decision was no experiment. One that was open during a freeze may have lost its reward.
	if l == nil || p.Pinned || k.frozenSince(p.Controls) {
		b.countSkipped(l)
		return
	}
	result, learned := l.LearnReward(b.workspace, p, reward.Number)
	if !learned {
		b.countSkipped(l)
		return
	}
	k.countLearned(l, result)
	if k.watch != 0 {
		k.record(l, input.Datum{}, reward)
	}
}
