package learner

import "github.com/weighvane/weighvane/internal/model"

// ExpertLoss is the loss, in the outcome's units, of the expert at a place of the prediction's
// roster. For quantiles it is the mean over the levels. The expert must have been awake.
func (s *Score) ExpertLoss(place int) float64 {
	a, n := s.advice, len(s.advice.Awake)
	switch a.Form {
	case model.LossForm:
		return float64(a.Forecasts[place] * s.unit(0))
	case model.ClassForm:
		return s.brier(a.Forecasts[place:], n)
	}
	total := 0.0
	for objective := range s.objectives {
		total += s.objectives[objective].Raw.Value(a.Forecasts[objective*n+place], s.outcome)
	}
	return total / float64(len(s.objectives))
}

// ExpertWeight is the weight that was published for a place; for quantiles, its mean over the levels.
func (p *Prediction) ExpertWeight(w *Workspace, place int) float64 {
	n, levels := len(p.Awake), len(w.model.Objectives)
	total := 0.0
	for level := range levels {
		total += p.weights[level*n+place]
	}
	return total / float64(levels)
}
