package learner

import (
	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/experts"
	"github.com/weighvane/weighvane/internal/base/vec"
	"github.com/weighvane/weighvane/internal/model"
)

// scorer gives the loss of any forecast against one outcome.
type scorer struct {
	objectives []model.Objective
	// outcome is a number, or the index of a class or label.
	outcome float64
	// halved brings the Brier loss over classes into [0, 1].
	halved bool
}

// unit is the raw loss that one unit of an objective's learned loss stands for.
func (s *scorer) unit(objective int) float64 {
	if s.halved {
		return 2
	}
	return s.objectives[objective].Scale
}

// rawLoss is the loss of a whole forecast in the outcome's units: for quantiles, their mean.
func (s *scorer) rawLoss(a *Advice, forecast []float64) float64 {
	switch a.Form {
	case model.LossForm:
		return forecast[0]
	case model.ClassForm:
		return s.brier(forecast, 1)
	case model.QuantileForm:
		total := 0.0
		for objective, x := range forecast {
			total += s.objectives[objective].Raw.Value(x, s.outcome)
		}
		return total / float64(len(forecast))
	}
	return s.objectives[0].Raw.Value(forecast[0], s.outcome)
}

// brier sums squared errors over the classes, whose probabilities lie stride apart.
func (s *scorer) brier(probabilities []float64, stride int) float64 {
	total := 0.0
	for c := 0; c*stride < len(probabilities); c++ {
		miss := s.miss(c, probabilities[c*stride])
		total += float64(miss * miss)
	}
	return total
}

func (s *scorer) miss(class int, probability float64) float64 {
	if float64(class) == s.outcome {
		return probability - 1
	}
	return probability
}

// identity is the loss of a round whose "forecasts" are already losses.
type identity struct{}

func (identity) Slope(_, _ float64) float64    { return 1 }
func (identity) Value(loss, _ float64) float64 { return loss }

func (s *scorer) learned(a *Advice, objective int) experts.Loss {
	if a.Form == model.LossForm {
		return identity{}
	}
	return s.objectives[objective].Learned
}

// lossOfMix is one objective's loss as rules learn it.
func (s *scorer) lossOfMix(a *Advice, objective int, mix []float64) float64 {
	if a.Form == model.ClassForm {
		return s.brier(mix, 1) / s.unit(objective)
	}
	return s.learned(a, objective).Value(mix[0], s.outcome)
}

// describe writes to dst the round as rules take it, with the gradient at mix.
func (s *scorer) describe(dst *aggregator.Round, a *Advice, objective int, mix []float64) {
	if a.Form != model.ClassForm {
		dst.Observe(s.learned(a, objective), a.column(objective), a.mask(), mix[0], s.outcome)
		return
	}
	n, unit := len(a.Awake), s.unit(objective)
	*dst = aggregator.Round{Losses: sized(dst.Losses, n), Gradient: sized(dst.Gradient, n), Awake: a.mask(), MixLoss: s.lossOfMix(a, objective, mix)}
	clear(dst.Losses)
	clear(dst.Gradient)
	for i, awake := range a.Awake {
		if !awake {
			continue
		}
		dst.Losses[i] = s.brier(a.Forecasts[i:], n) / unit
		for c, probability := range mix {
			dst.Gradient[i] += float64(2 * s.miss(c, probability) / unit * a.Forecasts[c*n+i])
		}
	}
}

// linearGap is how much more the published mix loses than another, by the gradient at the published one.
func (s *scorer) linearGap(a *Advice, objective int, published, other []float64) float64 {
	if a.Form != model.ClassForm {
		return float64(s.learned(a, objective).Slope(published[0], s.outcome) * (published[0] - other[0]))
	}
	gap := 0.0
	for c, probability := range published {
		gap += float64(2 * s.miss(c, probability) / s.unit(objective) * (probability - other[c]))
	}
	return gap
}

// expertLosses returns each expert's learned loss. They last until the workspace describes another round.
func (s *scorer) expertLosses(w *Workspace, a *Advice, objective int, weights []float64) []float64 {
	w.mix = a.mix(w.mix[:0], objective, weights)
	s.describe(&w.round, a, objective, w.mix)
	return w.round.Losses
}

// lossOfWeights is the raw loss of predicting with weights. Where an expert would be drawn, it is
// the expected loss.
func (s *scorer) lossOfWeights(w *Workspace, a *Advice, weights []float64) float64 {
	if w.model.Sampled || a.Form == model.LossForm {
		return float64(vec.Dot(weights, s.expertLosses(w, a, 0, weights)) * s.unit(0))
	}
	w.mix = a.forecast(w.mix, weights, noChoice)
	return s.rawLoss(a, w.mix)
}
