package engine

import (
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
)

// By default nothing is learned until a decision's window closes. Even under learn: on_reward the
// results wait for that while a default reward may still come, since conversions that are counted
// sooner than their zeros would inflate the rates.

// isTrial reports whether a decision counts. A pinned one was no experiment, and one that was open
// during a freeze may have lost its reward.
func (b *bandit) isTrial(k *keyState, r *round) bool {
	p := &r.predictions[0]
	return k.learnerOf(p) != nil && !p.Pinned && !k.frozenSince(p.Controls) && !k.isVoid(r)
}

// learnIfRewarded scores a decision as soon as it has its reward, if the model asks for that.
func (b *bandit) learnIfRewarded(r *round) {
	if !b.model.LearnsOnReward() || len(r.predictions) == 0 || r.outcome.Shape == input.Absent {
		return
	}
	if b.model.SkipsUnrewarded() {
		b.endWindow(r)
		r.close(settled)
		return
	}
	b.score(b.key([]byte(r.key)), r)
	r.note().scored = true
}

// endWindow scores a decision, unless that has been done, and adds it to the results.
func (b *bandit) endWindow(r *round) {
	if len(r.predictions) == 0 {
		r.expire()
		return
	}
	k := b.key([]byte(r.key))
	l := k.release(&r.predictions[0])
	if l != nil {
		b.cache.Touch(k)
	}
	if r.outcome.Shape == input.Absent && b.model.SkipsUnrewarded() {
		b.countNoTrial(l)
		return
	}
	if !r.noted().scored {
		b.score(k, r)
	}
	if trial, counts := b.trialFrom(k, r); counts {
		b.Evidence.Add(l.Count(trial))
	}
	if r.notes != nil {
		// The round is remembered for another window, but only to be answered again.
		r.notes.context = learner.Context{}
		r.notes.receipts = nil
	}
}

// score publishes how a decision went, and lets it change the allocation.
func (b *bandit) score(k *keyState, r *round) {
	reward := b.rewardOf(r)
	if r.outcome.Shape != input.Absent && (reward != r.outcome.Number || reward > b.model.High) {
		b.Clamps++ // also for a sum of rewards, with no range given
	}
	trial, counts := b.trialFrom(k, r)
	b.publishScore(k, r, reward, counts)
	l := k.learnerOf(&r.predictions[0])
	if l != nil {
		b.cache.Touch(k)
	}
	var result learner.Comparison
	if counts {
		result, counts = l.Adapt(b.workspace, trial)
	}
	if !counts {
		b.countSkipped(l)
		return
	}
	k.countLearned(l, result)
	if size := l.ContextBytes(); size > 0 {
		b.expect(k, size)
	}
	if k.watch != 0 {
		k.record(l, input.Datum{}, input.Datum{Shape: input.Number, Number: reward}, nil)
	}
}

func (b *bandit) rewardOf(r *round) float64 {
	if r.outcome.Shape == input.Absent {
		return b.model.DefaultReward
	}
	return b.model.Clamp(r.outcome.Number)
}

// trialFrom returns a decision with its reward as the learner takes them, if it counts.
func (b *bandit) trialFrom(k *keyState, r *round) (trial learner.Trial, counts bool) {
	p := &r.predictions[0]
	if !b.isTrial(k, r) || !k.learnerOf(p).HasExperts() {
		return trial, false
	}
	void := func(arm string) bool { return k.stopped(arm, p.Controls) }
	return k.learnerOf(p).Trial(b.workspace, p, r.noted().context, b.rewardOf(r), void)
}
