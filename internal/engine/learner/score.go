package learner

import (
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
)

// Score is a prediction set against its outcome. It lasts until its workspace makes another.
type Score struct {
	// Outcome is as outputs show it, and Loss is in its units.
	Outcome input.Datum
	Loss    float64
	// MixLoss is the loss without a correction, and CorrectedLoss that with the one that was learned,
	// published or not. Loss is one of the two.
	MixLoss, CorrectedLoss float64

	scorer
	// advice is the prediction's, as the loss sees it.
	advice *Advice
}

// Score writes to dst how the prediction did. The outcome must have passed the model's
// CheckOutcomeFits, and been clamped.
func (p *Prediction) Score(w *Workspace, dst *Score, outcome *input.Datum) {
	m := w.model
	*dst = Score{Outcome: *outcome, scorer: scorer{objectives: m.Objectives, outcome: outcome.Number}, advice: &p.Advice}
	switch {
	case p.Form == model.LabelForm:
		label := outcome.Label()
		dst.outcome = float64(slices.Index(p.labels, label))
		dst.Outcome = input.FromLabel(label)
	case p.Form == model.ClassForm && m.Loss.Name == model.Brier:
		dst.outcome = float64(m.ClassOf(outcome, p.Width))
		dst.halved = m.Ranged
	case p.Form == model.ClassForm:
		// The log loss looks only at the probability given to what happened.
		dst.outcome = 1
		dst.advice = p.restated(w, p.column(m.ClassOf(outcome, p.Width)))
	case p.Form == model.NumberForm && outcome.Number == 0 && m.Loss.Name == model.Percentage:
		// No error is a percentage of zero, so errors count against the round's largest forecast.
		dst.outcome = 1
		dst.advice = p.restated(w, p.Forecasts)
		largest := p.largestForecast()
		for i, x := range p.Forecasts {
			dst.advice.Forecasts[i] = 1 + x/largest
		}
	}
	w.mix = dst.advice.forecast(w.mix, p.Weights(w), p.choice)
	dst.Loss = dst.rawLoss(dst.advice, w.mix)
	dst.MixLoss, dst.CorrectedLoss = dst.Loss, dst.Loss
	if p.refined == nil || p.refined.Centre == p.refined.Mix {
		return
	}
	if dst.advice == &p.Advice {
		dst.CorrectedLoss = m.Objectives[0].Raw.Value(p.refined.Centre, dst.outcome)
	} else {
		dst.CorrectedLoss = min(math.Abs(p.refined.Centre)/p.largestForecast(), 1) // a percentage of zero
	}
	if p.refined.Corrected {
		dst.Loss = dst.CorrectedLoss
	}
}

// largestForecast is in magnitude, and above 0.
func (a *Advice) largestForecast() float64 {
	largest := math.SmallestNonzeroFloat64
	for _, x := range a.Forecasts {
		largest = max(largest, math.Abs(x))
	}
	return largest
}

// restated returns advice from the same experts with one other number each.
func (a *Advice) restated(w *Workspace, forecasts []float64) *Advice {
	restated := &w.restated
	restated.reset(a.Roster, model.NumberForm, 1)
	copy(restated.Awake, a.Awake)
	copy(restated.Forecasts, forecasts)
	restated.hasSleepers = a.hasSleepers
	return restated
}

// LossVector returns φ(z): each expert's learned loss, a column for each objective. It lasts until
// the next call with this workspace.
func (s *Score) LossVector(w *Workspace) []float64 {
	w.even = s.advice.evenWeights(w.even)
	w.lossVector = w.lossVector[:0]
	for objective := range s.objectives {
		w.lossVector = append(w.lossVector, s.expertLosses(w, s.advice, objective, w.even)...)
	}
	return w.lossVector
}
