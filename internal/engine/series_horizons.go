package engine

import (
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
)

// horizonQueue holds a series' predictions at one horizon h, from 2 on. It has h places, for the
// next h values in order. A place is nil if no prediction was made for that value.
type horizonQueue []*learner.Prediction

// advance frees the first place, whose value has come, and makes it the last. It returns that
// place's prediction for reuse, or a new one.
func (q horizonQueue) advance() *learner.Prediction {
	spent := q[0]
	copy(q, q[1:])
	q[len(q)-1] = nil
	if spent == nil {
		return &learner.Prediction{}
	}
	return spent
}

func (k *keyState) further() []horizonQueue {
	if k.builtins == nil {
		return nil
	}
	return k.builtins.further
}

// pendingAt counts a series' predictions at one horizon that await their outcomes.
func (k *keyState) pendingAt(horizon int) (count uint64) {
	if p := k.pending(); p != nil && p.Horizon == horizon {
		return 1
	}
	if further := k.further(); 2 <= horizon && horizon < len(further)+2 {
		for _, p := range further[horizon-2] {
			if p != nil {
				count++
			}
		}
	}
	return count
}

// settleFurther scores the predictions that were made for an outcome from two or more steps before it.
func (s *series) settleFurther(k *keyState, outcome *input.Datum, quiet bool) {
	for _, queue := range k.further() {
		if p := queue[0]; p != nil && s.model.CheckOutcomeFits(outcome, p.Form, p.Width) == nil {
			s.settle(k, p, s.automaticID(k.lastID), outcome, quiet)
		}
	}
}

// fitHorizons brings a key in line with the setting horizons. The learner of the next value is
// kept whether it is numbered 0, as without the setting, or 1.
func (s *series) fitHorizons(k *keyState, b *builtinState) {
	first, last := min(s.model.Horizons, 1), s.model.Horizons
	if n := len(k.learners); n > 0 && (k.learners[0].Horizon <= 1 && k.learners[0].Horizon != first || k.learners[n-1].Horizon > last) {
		k.dropTraces()
		if k.learners[0].Horizon <= 1 {
			k.learners[0].Horizon = first
		}
		k.learners = slices.DeleteFunc(k.learners, func(l learner.Learner) bool { return l.Horizon > last })
	}
	if surplus := len(b.further) - max(last-1, 0); surplus > 0 {
		b.further = slices.Delete(b.further, len(b.further)-surplus, len(b.further))
	}
	for len(b.further) < last-1 {
		b.further = append(b.further, make(horizonQueue, len(b.further)+2))
	}
}

// predictFurther makes the predictions at horizons from 2 on. Each has the id of the value that it is for.
func (s *series) predictFurther(k *keyState, b *builtinState, event *Event) {
	if len(b.further) == 0 {
		return
	}
	paths := b.Paths(s.workspace, s.model.Horizons)
	for _, queue := range b.further {
		horizon, p := len(queue), queue.advance()
		var failures uint64
		s.forecasts, failures = paths.AppendForecasts(s.workspace, s.forecasts[:0], event.Features, horizon)
		s.FormulaFailures += failures
		if s.weighForecasts(k, p, horizon) {
			queue[horizon-1] = p
			s.answer(k, p, s.idAhead(k, horizon), event.Quiet)
		}
	}
}

// idAhead returns the id of the value that lies so many steps after the latest outcome.
func (s *series) idAhead(k *keyState, horizon int) []byte {
	return s.automaticID(k.lastID + uint64(max(horizon, 1)) - 1)
}

// latestPredictions returns those that the latest outcome brought, shortest horizon first.
func (k *keyState) latestPredictions(dst []*learner.Prediction) []*learner.Prediction {
	if p := k.pending(); p != nil {
		dst = append(dst, p)
	}
	for _, queue := range k.further() {
		if p := queue[len(queue)-1]; p != nil {
			dst = append(dst, p)
		}
	}
	return dst
}

func (b *builtinState) encodeFurther(w *codec.Writer) {
	w.Len(len(b.further))
	var previous *learner.Prediction
	for _, queue := range b.further {
		for _, p := range queue {
			w.Bool(p != nil)
			if p != nil {
				p.EncodeAfter(w, previous)
				p.EncodeRefinement(w)
				previous = p
			}
		}
	}
}

func (b *builtinState) decodeFurther(r *codec.Reader, s *shard) {
	var previous *learner.Prediction
	for i := range r.Index(input.MaxHorizons) {
		queue := make(horizonQueue, i+2)
		for place := range queue {
			if r.Bool() {
				p := &learner.Prediction{}
				p.DecodeAfter(r, s.workspace, previous)
				p.DecodeRefinement(r)
				r.Require(p.Horizon == len(queue))
				queue[place], previous = p, p
			}
		}
		b.further = append(b.further, queue)
	}
}
