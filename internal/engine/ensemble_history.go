package engine

import "github.com/weighvane/weighvane/internal/engine/input"

// addsHorizon reports whether an outcome repeats that of a settled round, with advice for a horizon
// that the round lacks. History comes so when each horizon has an event of its own.
func (e *ensemble) addsHorizon(r *round, event *Event) bool {
	if r.status != settled || len(r.predictions) == 0 || len(event.Advice) == 0 || r.predictionAt(event.Horizon) != nil {
		return false
	}
	told := event.Value
	if told.Label() == r.outcome.Label() {
		return true
	}
	// The round keeps its outcome as it was learned.
	return told.Shape == input.Number && r.outcome.Shape == input.Number && e.model.Clamp(told.Number) == r.outcome.Number
}

// addHorizon predicts and scores one more horizon of a settled round.
func (e *ensemble) addHorizon(k *keyState, r *round, event *Event) *input.Fault {
	l, fault := e.combine(&e.draft, k, r, event, &r.outcome)
	if fault != nil {
		return fault
	}
	p := e.keep(k, l, r, &e.draft)
	k.release(p)
	e.settle(k, p, event.ID, &r.outcome, event.Quiet)
	return nil
}
