package learner

import "github.com/weighvane/weighvane/internal/model"

// ExpertLosses returns the loss, in the outcome's units, at each place of the prediction's roster.
// For quantiles it is the mean over the levels. That of a sleeper means nothing. The result lasts
// until the next call with this workspace.
func (s *Score) ExpertLosses(w *Workspace) []float64 {
	a, n := s.advice, len(s.advice.Awake)
	w.rawLosses = sized(w.rawLosses, n)
	losses := w.rawLosses
	switch a.Form {
	case model.LossForm:
		for place := range losses {
			losses[place] = float64(a.Forecasts[place] * s.unit(0))
		}
	case model.ClassForm:
		for place := range losses {
			losses[place] = s.brier(a.Forecasts[place:], n)
		}
	default:
		clear(losses)
		for objective := range s.objectives {
			raw := s.objectives[objective].Raw
			for place, forecast := range a.Forecasts[objective*n:][:n] {
				losses[place] += raw.Value(forecast, s.outcome)
			}
		}
		divide(losses, len(s.objectives))
	}
	return losses
}

// ExpertWeights returns the published weights; for quantiles, their means over the levels. The
// result lasts until the next call with this workspace.
func (p *Prediction) ExpertWeights(w *Workspace) []float64 {
	n, levels := len(p.Awake), len(w.model.Objectives)
	if levels == 1 {
		return p.weights[:n]
	}
	w.meanWeights = sized(w.meanWeights, n)
	clear(w.meanWeights)
	for level := range levels {
		for place, weight := range p.weights[level*n:][:n] {
			w.meanWeights[place] += weight
		}
	}
	divide(w.meanWeights, levels)
	return w.meanWeights
}

func divide(sums []float64, count int) {
	if count == 1 {
		return
	}
	for i := range sums {
		sums[i] /= float64(count)
	}
}
