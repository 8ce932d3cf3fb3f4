package engine

import (
	"slices"

	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
)

// series is the kind for which only outcomes arrive. Each scores the last prediction and brings the next.
type series struct {
	forecasting
	// latest is a buffer for the predictions that a predict repeats.
	latest []*learner.Prediction
}

func newSeries(s *shard) kind { return &series{forecasting: forecasting{shard: s}} }

func (*series) answersLatest(*Event) bool { return true }

func (s *series) mayHave(k *keyState, name string) bool {
	return s.model.Knows(name) || k.learners.Has(name)
}

func (s *series) checkChange(k *keyState, op Op, name string) *input.Fault {
	fault := s.forecasting.checkChange(k, op, name)
	if fault == nil && op == Add && !s.model.Knows(name) {
		return input.Faultf(input.UnknownExpert, "expert: %q is not in the settings of this series", name)
	}
	return fault
}

func (s *series) apply(key []byte, event *Event) *input.Fault {
	const remedy = "model %s is a series, which makes its own forecasts; use a model of kind ensemble"
	switch {
	case len(event.Advice) > 0 || event.Type == AdviceEvent:
		return input.Faultf(input.WrongKind, "advice: "+remedy, s.model.Name)
	case len(event.Losses) > 0:
		return input.Faultf(input.WrongKind, "losses: "+remedy, s.model.Name)
	case event.Type == PredictEvent:
		return s.repeat(key, event)
	}
	return s.outcome(key, event)
}

// pending returns a series' prediction that awaits its outcome, or nil.
func (k *keyState) pending() *learner.Prediction {
	if k.builtins == nil || !k.builtins.pending {
		return nil
	}
	return &k.builtins.next
}

// repeat publishes the latest predictions again or, in a model with horizons, the one that the event names.
func (s *series) repeat(key []byte, event *Event) *input.Fault {
	k := s.key(key)
	asked := event.Horizon
	if asked > s.model.Horizons {
		return input.Faultf(input.OutOfRange, "horizon: model %s has horizons 1 to %d", s.model.Name, s.model.Horizons)
	}
	s.latest = slices.DeleteFunc(k.latestPredictions(s.latest[:0]), func(p *learner.Prediction) bool {
		return asked > 0 && max(p.Horizon, 1) != asked
	})
	defer clear(s.latest)
	if len(s.latest) == 0 {
		return input.Faultf(input.NoAdvice, "key: %q has too little history for a prediction; send outcomes first", key)
	}
	for _, p := range s.latest {
		if !event.Quiet {
			k.publishPrediction(p, s.idAhead(k, p.Horizon))
		}
	}
	return nil
}

func (s *series) outcome(key []byte, event *Event) *input.Fault {
	m, k := s.model, s.key(key)
	pending := k.pending()
	form, width := m.Form, len(m.Objectives)
	var awaited uint64
	if pending != nil {
		form, width = pending.Form, pending.Width
	}
	if pending != nil || len(k.further()) > 0 {
		awaited = k.lastID
	}
	fault := m.CheckOutcome(&event.Value)
	// Until formulas have given a forecast, its form is unknown.
	if fault == nil && (pending != nil || m.HistoryLength == 0) {
		fault = m.CheckOutcomeFits(&event.Value, form, width)
	}
	if fault != nil {
		return fault
	}
	r := s.roundOf(key, event)
	if r != nil && r.status == settling {
		return s.correctValue(k, r, &event.Value)
	}
	if fault := k.checkUnlearned(key, event.ID, awaited); fault != nil {
		return s.refuseRepeat(r, &event.Value, fault)
	}
	if fault := s.checkSettlingRoom(event); fault != nil {
		return fault
	}
	k.use()
	outcome := s.clampOutcome(event.Value, form)
	if s.maySettle(event) {
		s.holdForCorrection(k, key, event, &outcome)
	} else {
		if pending != nil {
			s.settle(k, pending, s.automaticID(k.lastID), &outcome, event.Quiet)
		}
		s.settleFurther(k, &outcome, event.Quiet)
		s.rememberID(key, event.ID, outcome)
	}
	s.observe(k, pending, &outcome)
	s.predictNext(k, event)
	return nil
}

func (s *series) predictNext(k *keyState, event *Event) {
	b := s.builtinsOf(k)
	s.fitHorizons(k, b)
	horizon := min(s.model.Horizons, 1)
	var failures uint64
	s.forecasts, failures = b.AppendForecasts(s.workspace, s.forecasts[:0], event.Features, horizon)
	s.FormulaFailures += failures
	b.pending = s.weighForecasts(k, &b.next, horizon)
	switch {
	case b.pending:
		s.answer(k, &b.next, k.nextID(), event.Quiet)
	case len(b.further) > 0:
		k.nextID() // predictions from further back have promised this value its id
	}
	s.predictFurther(k, b, event)
}

// weighForecasts makes s.forecasts a prediction, and reports whether it could.
func (s *series) weighForecasts(k *keyState, dst *learner.Prediction, horizon int) bool {
	l, fault := s.accept(k, dst, &learner.Submission{Forecasts: s.forecasts, Fresh: len(s.forecasts), Horizon: horizon})
	if fault != nil {
		// Either every expert sleeps, or formulas disagree on the number of classes.
		if fault.Reason != input.NoAdvice {
			s.FormulaFailures++
		}
		return false
	}
	if !s.model.LiveRule().Elastic {
		dst.FillSleepers(s.workspace)
	}
	s.weigh(k, l, dst)
	return true
}
