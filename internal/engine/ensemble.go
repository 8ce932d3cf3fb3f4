package engine

import (
	"cmp"
	"slices"

	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
)

// ensemble is the kind whose forecasts arrive in events, and whose outcomes may come much later.
type ensemble struct {
	forecasting
	// draft is a buffer for a prediction that is not yet kept in a round.
	draft learner.Prediction
}

func newEnsemble(s *shard) kind { return &ensemble{forecasting: forecasting{shard: s}} }

func (*ensemble) answersLatest(event *Event) bool { return len(event.Losses) > 0 }

func (e *ensemble) mayHave(k *keyState, name string) bool {
	return e.model.Knows(name) || len(k.learners) == 0 || k.learners.Has(name)
}

func (e *ensemble) apply(key []byte, event *Event) *input.Fault {
	blankMissing(event.Losses)
	if !e.model.Loss.Labels && event.PlainAdvice.Order == 0 { // NA can be a label.
		blankMissing(event.Advice)
	}
	if len(event.Losses) > 0 {
		return e.lossVector(key, event)
	}
	if event.Type == OutcomeEvent {
		if fault := e.model.CheckOutcome(&event.Value); fault != nil {
			return fault
		}
	}
	k, r := e.key(key), e.roundOf(key, event)
	switch {
	case event.Type == AdviceEvent:
		return e.holdAdvice(k, r, event)
	case event.Type == PredictEvent:
		return e.predict(k, key, r, event)
	case r == nil:
		return e.wholeRound(k, event)
	default:
		return e.outcome(k, r, event)
	}
}

// combine writes to dst the prediction from the event's advice, the built-in experts and the advice
// that the round holds. The round may be nil, and so may the outcome that the event brings.
func (e *ensemble) combine(dst *learner.Prediction, k *keyState, r *round, event *Event, outcome *input.Datum) (*learner.Learner, *input.Fault) {
	if r != nil && len(r.predictions) == input.MaxHorizons {
		return nil, input.Faultf(input.TooMany, "horizon: a round can have at most %d horizons", input.MaxHorizons)
	}
	if fault := r.checkRoom(); fault != nil {
		return nil, fault
	}
	advice := learner.Submission{Forecasts: event.Advice, Fresh: len(event.Advice), Plain: event.PlainAdvice, Horizon: event.Horizon, Outcome: outcome}
	var failures uint64
	if len(e.model.Builtins) > 0 || r != nil && len(r.held) > 0 {
		e.forecasts = append(e.forecasts[:0], event.Advice...)
		// Once a round is settled the built-in experts have seen its outcome, and cannot forecast it.
		if len(e.model.Builtins) > 0 && (r == nil || r.status == open) {
			e.forecasts, failures = e.appendBuiltins(e.forecasts, k, event)
		}
		advice.Fresh = len(e.forecasts)
		if r != nil {
			e.forecasts = r.appendHeld(e.forecasts, event.Horizon)
		}
		advice.Forecasts, advice.Plain = e.forecasts, input.Plain{}
	}
	l, fault := e.accept(k, dst, &advice)
	if fault != nil {
		return nil, fault
	}
	e.FormulaFailures += failures
	e.weigh(k, l, dst)
	dst.Quiet = event.Quiet
	return l, nil
}

// appendBuiltins leaves the key as it is, since the event may yet be refused.
func (e *ensemble) appendBuiltins(dst []input.Named, k *keyState, event *Event) (all []input.Named, failures uint64) {
	if k.builtins == nil {
		untrained := learner.NewBuiltins(e.model)
		return untrained.AppendForecasts(e.workspace, dst, event.Features, event.Horizon)
	}
	return k.builtins.AppendForecasts(e.workspace, dst, event.Features, event.Horizon)
}

// wholeRound predicts and settles an event that has no id, and so leaves nothing to remember.
func (e *ensemble) wholeRound(k *keyState, event *Event) *input.Fault {
	if len(event.Advice) == 0 && len(e.model.Builtins) == 0 {
		return input.Faultf(input.NoAdvice, "advice: an outcome for model %s needs either advice or the id of its round; "+
			"for outcomes alone, use a model of kind series", e.model.Name)
	}
	p := &e.draft
	_, fault := e.combine(p, k, nil, event, &event.Value)
	if fault != nil && fault.Reason == input.NoAdvice && len(event.Advice) == 0 {
		// The built-in experts need these first outcomes to wake.
		k.use()
		outcome := e.clampOutcome(event.Value, e.model.Form)
		e.observe(k, nil, &outcome)
		return nil
	}
	if fault != nil {
		return fault
	}
	id := k.nextID()
	e.answer(k, p, id, event.Quiet)
	outcome := e.clampOutcome(event.Value, p.Form)
	e.settle(k, p, id, &outcome, event.Quiet)
	e.observe(k, p, &outcome)
	return nil
}

// predict answers a request for a prediction; r is nil if the event has no id.
func (e *ensemble) predict(k *keyState, key []byte, r *round, event *Event) *input.Fault {
	if r != nil {
		if earlier := r.predictionAt(event.Horizon); earlier != nil {
			if !event.Quiet {
				k.publishPrediction(earlier, event.ID)
			}
			return nil
		}
		if r.status == expired || r.status == settled && len(r.predictions) == 0 {
			return input.Faultf(input.Late, "id: round %q has closed", r.id)
		}
	}
	if fault := e.checkOpenable(r, event); fault != nil {
		return fault
	}
	l, fault := e.combine(&e.draft, k, r, event, nil)
	if fault != nil {
		return fault
	}
	if r == nil {
		r = k.automaticRound(key)
	}
	p := e.keep(k, l, r, &e.draft)
	switch {
	case r.status == settling:
	case r.status == settled:
		k.release(p)
		if e.model.CheckOutcomeFits(&r.outcome, p.Form, p.Width) == nil {
			e.settle(k, p, event.ID, &r.outcome, event.Quiet)
		}
	case len(r.early) > 0:
		e.useEarlyOutcome(k, r, p)
	default:
		r.openWindow()
	}
	return nil
}

// useEarlyOutcome settles a round whose outcome came before its first prediction, if the two fit.
func (e *ensemble) useEarlyOutcome(k *keyState, r *round, p *learner.Prediction) {
	fault := e.model.CheckOutcomeFits(&r.outcome, p.Form, p.Width)
	if fault == nil {
		e.settleRound(k, r, r.outcome, r.earlyQuiet)
		return
	}
	r.rejectEach(r.early, fault)
	r.early = nil
	r.outcome = input.Datum{}
	r.openWindow()
}

// keep answers with a prediction, and returns the copy of it that the round then holds.
func (e *ensemble) keep(k *keyState, l *learner.Learner, r *round, p *learner.Prediction) *learner.Prediction {
	e.answer(k, p, []byte(r.id), p.Quiet)
	l.Open++
	r.stopWait(l.Horizon)
	r.held = slices.DeleteFunc(r.held, func(h heldAdvice) bool { return h.horizon == l.Horizon })
	r.predictions = append(r.predictions, p.Clone())
	r.touch()
	return &r.predictions[len(r.predictions)-1]
}

// outcome takes the outcome of a round that has an id.
func (e *ensemble) outcome(k *keyState, r *round, event *Event) *input.Fault {
	switch {
	case r.status == expired:
		return input.Faultf(input.Late, "id: the window of round %q has closed", r.id)
	case e.addsHorizon(r, event):
		return e.addHorizon(k, r, event)
	case r.status == settled || len(r.early) > 0 && e.model.Settings.Settle == 0:
		return e.refuseRepeat(r, &event.Value, input.Faultf(input.Duplicate, "id: round %q already has its outcome", r.id))
	}
	if fault := cmp.Or(e.checkOpenable(r, event), e.checkFitsRound(r, &event.Value)); fault != nil {
		return fault
	}
	if len(event.Advice) > 0 && r.predictionAt(event.Horizon) == nil {
		l, fault := e.combine(&e.draft, k, r, event, &event.Value)
		if fault != nil {
			return fault
		}
		e.keep(k, l, r, &e.draft)
	}
	if r.status == settling {
		e.correct(k, r, &event.Value)
		return nil
	}
	if len(r.predictions) > 0 {
		e.settleRound(k, r, event.Value.Clone(), event.Quiet)
		return nil
	}
	r.outcome = event.Value.Clone()
	r.early = []string{string(event.Origin.Text)}
	r.earlyQuiet = event.Quiet
	r.openWindow()
	return nil
}

// settleRound takes the first outcome of a round that has been predicted. The built-in experts
// see it at once even if it may be corrected, since they must forecast the next.
func (e *ensemble) settleRound(k *keyState, r *round, outcome input.Datum, quiet bool) {
	k.use()
	r.sortPredictions()
	r.outcome = e.clampOutcome(outcome, r.predictions[0].Form)
	if e.model.Settings.Settle > 0 {
		e.observe(k, &r.predictions[0], &r.outcome)
		r.beginSettling(k, quiet)
		return
	}
	e.scoreRound(k, r, quiet, false)
	e.observe(k, &r.predictions[0], &r.outcome)
	r.closeSettled()
}
