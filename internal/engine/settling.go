package engine

import (
	"slices"

	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
	"github.com/weighvane/weighvane/internal/engine/timers"
	"github.com/weighvane/weighvane/internal/model"
)

// This file handles outcomes that may be corrected, as the setting settle asks, or that never come.

// beginSettling keeps a round's outcome open to corrections, in place of scoring it.
func (r *round) beginSettling(k *keyState, quiet bool) {
	s := r.shard
	s.queues[openQueue].Stop(r.timer)
	r.status = settling
	r.early = nil
	r.earlyQuiet = quiet
	r.noteFreeze(k)
	r.timer = s.startTimer(settleQueue, r.Name())
	s.cache.Touch(r)
}

// correct replaces the outcome of a round that is settling with one that fits it.
func (f *forecasting) correct(k *keyState, r *round, outcome *input.Datum) {
	form := f.model.Form
	if len(r.predictions) > 0 {
		form = r.predictions[0].Form
	}
	r.outcome = f.clampOutcome(outcome.Clone(), form)
	r.noteFreeze(k)
	f.cache.Touch(r)
}

// noteFreeze follows each outcome of a round that is settling. One that came during a freeze must
// stay unlearned, although the freeze may be over by the time that it is scored.
func (r *round) noteFreeze(k *keyState) {
	r.notes = nil
	if k.isFrozen() {
		r.note().void = true
	}
}

func (f *forecasting) checkFitsRound(r *round, outcome *input.Datum) *input.Fault {
	for i := range r.predictions {
		if fault := f.model.CheckOutcomeFits(outcome, r.predictions[i].Form, r.predictions[i].Width); fault != nil {
			return fault
		}
	}
	return nil
}

// endSettling scores a round whose time for corrections is over.
func (r *round) endSettling() {
	s := r.shard
	if r.status != settling || r.timer != s.queues[settleQueue].First || s.model.Feedback != model.FullInformation {
		s.cache.Fail(r.Name())
		return
	}
	s.queues[settleQueue].Stop(r.timer)
	r.timer = timers.None
	f := forecasting{shard: s}
	f.scoreRound(s.key([]byte(r.key)), r, r.earlyQuiet, false)
	r.notes = nil
	r.closeSettled()
}

// scoreRound scores every horizon of a round on its outcome, shortest first.
func (f *forecasting) scoreRound(k *keyState, r *round, quiet, defaulted bool) {
	k.use()
	r.sortPredictions()
	id := []byte(r.id)
	if r.trial != "" {
		id = []byte(r.trial)
	}
	for i := range r.predictions {
		p := &r.predictions[i]
		k.release(p)
		if f.model.CheckOutcomeFits(&r.outcome, p.Form, p.Width) == nil {
			f.settleAs(k, p, id, &r.outcome, scoring{quiet: quiet || defaulted && p.Quiet, defaulted: defaulted, frozen: r.noted().void})
		}
	}
}

func (r *round) sortPredictions() {
	slices.SortFunc(r.predictions, func(a, b learner.Prediction) int { return a.Horizon - b.Horizon })
}

// closeSettled keeps the advice for other horizons, since their predicts may be on the way.
func (r *round) closeSettled() {
	held := r.held
	r.close(settled)
	r.held = held
}

// endWindow gives a round that was predicted the default outcome, if the model has one that fits.
func (f *forecasting) endWindow(r *round) {
	outcome := &f.model.DefaultOutcome
	if outcome.Shape == input.Absent || len(r.predictions) == 0 || f.checkFitsRound(r, outcome) != nil {
		r.expire()
		return
	}
	k := f.key([]byte(r.key))
	r.outcome = outcome.Clone()
	f.scoreRound(k, r, false, true)
	f.observe(k, &r.predictions[0], &r.outcome)
}

// refuseRepeat is the fault of an outcome whose round has one. A retry gets the usual fault. A
// correction is counted, since it means that a value was learned which its producer has withdrawn.
func (f *forecasting) refuseRepeat(r *round, outcome *input.Datum, usual *input.Fault) *input.Fault {
	if r.outcome.Shape == input.Absent || f.sameOutcome(&r.outcome, outcome) {
		return usual
	}
	f.Conflicts++
	remedy := "set settle to let a correction replace it"
	if wait := f.model.Settings.Settle; wait > 0 {
		remedy = "settle lets a correction replace it for only " + wait.String()
	}
	return input.Faultf(input.Duplicate, "id: round %q has the outcome %s, and this one is %s; %s",
		r.id, input.Clip([]byte(r.outcome.Label())), input.Clip([]byte(outcome.Label())), remedy)
}

func (f *forecasting) sameOutcome(a, b *input.Datum) bool {
	m := f.model
	switch classes := len(m.Settings.Classes); {
	case classes > 0:
		return m.ClassOf(a, classes) == m.ClassOf(b, classes)
	case m.Form == model.LabelForm:
		return a.Label() == b.Label()
	}
	return m.Clamp(a.Number) == m.Clamp(b.Number)
}
