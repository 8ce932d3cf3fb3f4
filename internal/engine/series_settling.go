package engine

import (
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
)

// maySettle reports whether an outcome is one that may be corrected later.
func (s *series) maySettle(event *Event) bool {
	return s.model.Settings.Settle > 0 && len(event.ID) > 0
}

func (s *series) checkSettlingRoom(event *Event) *input.Fault {
	if limit := s.model.MaxRounds; s.maySettle(event) && s.openRounds() >= limit {
		return input.Faultf(input.TooMany, "id: %d outcomes are settling on this partition; raise max_rounds or shorten settle", limit)
	}
	return nil
}

// holdForCorrection copies the predictions of a value to a round under the event's id, where they
// are scored once the value has settled.
func (s *series) holdForCorrection(k *keyState, key []byte, event *Event, outcome *input.Datum) {
	r := s.round(key, event.ID)
	r.outcome = outcome.Clone()
	r.trial = string(s.automaticID(k.lastID))
	hold := func(p *learner.Prediction) {
		if p == nil {
			return
		}
		r.predictions = append(r.predictions, p.Clone())
		if l := k.learnerOf(p); l != nil {
			l.Open++
		}
	}
	hold(k.pending())
	for _, queue := range k.further() {
		hold(queue[0])
	}
	r.beginSettling(k, event.Quiet)
	r.touch()
}

func (s *series) correctValue(k *keyState, r *round, outcome *input.Datum) *input.Fault {
	fault := s.checkFitsRound(r, outcome)
	if fault == nil {
		s.correct(k, r, outcome)
	}
	return fault
}
