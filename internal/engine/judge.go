package engine

import (
	"math"
	"slices"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/experts"
	"github.com/weighvane/weighvane/internal/base/vec"
)

// judge scores forecasts against one outcome.
type judge struct {
	*scoring
	// outcome is a number, or the place of a class or label.
	outcome float64
	// mixes is false when the loss of weights is the weighted mean of the experts' losses.
	mixes bool
	// halved brings the Brier loss over classes into [0, 1].
	halved bool
}

// newJudge also returns the panel as the loss sees it, and the outcome as the score shows it.
// The outcome must have passed checkOutcomeFits.
func (e *Engine) newJudge(m *model, p *panel, outcome *Datum) (judge, *panel, Datum) {
	j := judge{scoring: &m.scoring, outcome: outcome.Number, mixes: !m.sampled && p.form != labelForm && p.form != lossForm}
	shown := *outcome
	switch {
	case p.form == labelForm:
		label := outcome.label()
		j.outcome, shown = float64(slices.Index(p.labels, label)), labelDatum(label)
	case p.form == classForm && m.lossName == "brier":
		j.outcome, j.halved = float64(m.classOf(outcome, p.width)), m.ranged
	case p.form == classForm:
		// The log loss looks only at the probability given to what happened.
		j.outcome = 1
		p = e.restate(p, p.column(m.classOf(outcome, p.width)))
	case m.lossName == "percentage" && p.form == numberForm && j.outcome == 0:
		// No error is a percentage of zero, so errors count against the round's largest forecast.
		j.outcome = 1
		largest := math.SmallestNonzeroFloat64
		for _, x := range p.forecasts {
			largest = max(largest, math.Abs(x))
		}
		p = e.restate(p, p.forecasts)
		for i, x := range p.forecasts {
			p.forecasts[i] = 1 + x/largest
		}
	}
	return j, p, shown
}

// clampOutcome returns a checked outcome as it is learned.
func (m *model) clampOutcome(d Datum, f form) Datum {
	if d.Shape == Number && (f == numberForm || f == quantileForm) && m.lossName != "log_wealth" {
		d.Number = m.clamp(d.Number)
	}
	return d
}

func (e *Engine) restate(p *panel, forecasts []float64) *panel {
	e.restated.reset(p.roster, numberForm, 1)
	copy(e.restated.awake, p.awake)
	copy(e.restated.forecasts, forecasts)
	e.restated.sleepers = p.sleepers
	return &e.restated
}

// unit is the raw loss that one unit of a head's learned loss stands for.
func (j *judge) unit(head int) float64 {
	if j.halved {
		return 2
	}
	return j.heads[head].scale
}

// rawLoss is the loss of a whole forecast in the outcome's units: for quantiles, their mean.
func (j *judge) rawLoss(p *panel, forecast []float64) float64 {
	switch p.form {
	case lossForm:
		return forecast[0]
	case classForm:
		return j.brier(forecast, 1)
	case quantileForm:
		total := 0.0
		for h, x := range forecast {
			total += j.heads[h].raw.Value(x, j.outcome)
		}
		return total / float64(len(forecast))
	}
	return j.heads[0].raw.Value(forecast[0], j.outcome)
}

// brier sums squared errors over the classes, whose probabilities lie stride apart.
func (j *judge) brier(probabilities []float64, stride int) float64 {
	total := 0.0
	for c := 0; c*stride < len(probabilities); c++ {
		miss := j.miss(c, probabilities[c*stride])
		total += float64(miss * miss)
	}
	return total
}

func (j *judge) miss(class int, probability float64) float64 {
	if float64(class) == j.outcome {
		return probability - 1
	}
	return probability
}

func (j *judge) learned(p *panel, head int) experts.Loss {
	if p.form == lossForm {
		return given{}
	}
	return j.heads[head].learned
}

// lossOfMix is one head's loss as rules learn it.
func (j *judge) lossOfMix(p *panel, head int, mix []float64) float64 {
	if p.form == classForm {
		return j.brier(mix, 1) / j.unit(head)
	}
	return j.learned(p, head).Value(mix[0], j.outcome)
}

// describe fills in a round for the rules, with the gradient taken at mix.
func (j *judge) describe(r *aggregator.Round, p *panel, head int, mix []float64) {
	if p.form != classForm {
		r.Observe(j.learned(p, head), p.column(head), p.mask(), mix[0], j.outcome)
		return
	}
	n, unit := len(p.awake), j.unit(head)
	*r = aggregator.Round{Losses: sized(r.Losses, n), Gradient: sized(r.Gradient, n), Awake: p.mask(), MixLoss: j.lossOfMix(p, head, mix)}
	for i, awake := range p.awake {
		if r.Losses[i], r.Gradient[i] = 0, 0; !awake {
			continue
		}
		r.Losses[i] = j.brier(p.forecasts[i:], n) / unit
		for c, probability := range mix {
			r.Gradient[i] += float64(2 * j.miss(c, probability) / unit * p.forecasts[c*n+i])
		}
	}
}

// linearGap is how much more the played mix loses than another, by the gradient at the played one.
func (j *judge) linearGap(p *panel, head int, played, other []float64) float64 {
	if p.form != classForm {
		return float64(j.learned(p, head).Slope(played[0], j.outcome) * (played[0] - other[0]))
	}
	gap := 0.0
	for c, probability := range played {
		gap += float64(2 * j.miss(c, probability) / j.unit(head) * (probability - other[c]))
	}
	return gap
}

// expectedLoss is the mean learned loss of an expert drawn by weights.
func (e *Engine) expectedLoss(j *judge, p *panel, weights []float64) float64 {
	e.mix = p.mix(e.mix[:0], 0, weights)
	j.describe(&e.round, p, 0, e.mix)
	return vec.Dot(weights, e.round.Losses)
}

// lossOfWeights is the raw loss of playing weights: expected, where an expert would be drawn.
func (e *Engine) lossOfWeights(j *judge, m *model, p *panel, weights []float64) float64 {
	if m.sampled || p.form == lossForm {
		return float64(e.expectedLoss(j, p, weights) * j.unit(0))
	}
	e.mix = p.forecast(e.mix, weights, -1)
	return j.rawLoss(p, e.mix)
}
