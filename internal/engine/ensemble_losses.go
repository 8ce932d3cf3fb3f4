package engine

import (
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
	"github.com/weighvane/weighvane/internal/model"
)

// lossVector applies a round that is given as φ(z) itself, then draws the expert for the next.
func (e *ensemble) lossVector(key []byte, event *Event) *input.Fault {
	switch m := e.model; {
	case event.Type != OutcomeEvent:
		return input.Faultf(input.InvalidField, "losses: only an outcome can carry them")
	case len(event.Advice) > 0:
		return input.Faultf(input.InvalidField, "losses: give either losses or advice, not both")
	case m.Form == model.QuantileForm || !m.LiveRule().Simplex:
		return input.Faultf(input.Unsupported, "losses: model %s needs forecasts, because of its rule or its quantiles", m.Name)
	}
	k, p := e.key(key), &e.draft
	var awaited uint64
	if l := k.learners.At(event.Horizon); l != nil {
		awaited = l.Awaited
	}
	if fault := k.checkUnlearned(key, event.ID, awaited); fault != nil {
		return fault
	}
	l, fault := e.accept(k, p, &learner.Submission{Forecasts: event.Losses, Fresh: len(event.Losses), Losses: true, Horizon: event.Horizon})
	if fault != nil {
		return fault
	}
	e.weigh(k, l, p)
	id := event.ID
	switch {
	case awaited == 0 && len(id) == 0:
		id = k.nextID()
	case len(id) == 0:
		id = e.automaticID(awaited)
	}
	e.settle(k, p, id, &input.Datum{}, event.Quiet)
	e.rememberID(key, event.ID, input.Datum{})

	// Nobody is known to sleep through the next round.
	p.WakeAll()
	e.weigh(k, l, p)
	id = k.nextID()
	l.Awaited = k.lastID
	k.draw(p, id)
	if !event.Quiet {
		k.publishPrediction(p, id)
	}
	return nil
}
