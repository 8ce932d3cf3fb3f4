package evaluate

import (
	"math"

	"github.com/weighvane/weighvane/internal/engine/bandit"
)

// z95 is the normal quantile of a two-sided 95% interval.
const z95 = 1.959963984540054

// Estimate is a mean reward per decision, with a 95% interval.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Policy is what one way of choosing would have earned.
type Policy struct {
	Name          string   `json:"name"`
	Decisions     int      `json:"decisions"` // logged decisions that it might have made too
	IPS           Estimate `json:"ips"`
	SNIPS         Estimate `json:"snips"`
	EffectiveSize float64  `json:"effective_sample_size"`
	MeanWeight    float64  `json:"mean_weight"` // near 1 when the log suits the policy
}

// span is the range of an experiment's rewards. It includes 0.
type span struct{ low, width float64 }

func spanOf(decisions []decision) span {
	low, high := 0.0, 1.0
	for _, d := range decisions {
		low, high = min(low, d.reward), max(high, d.reward)
	}
	return span{low, high - low}
}

func (s span) scale(reward float64) float64 { return (reward - s.low) / s.width }

// estimator sums the decisions for one policy. Those it is not given have weight 0.
type estimator struct {
	rewards      span
	scaled       bandit.WeightedMean
	sum, squares float64 // of weight × reward
	decisions    int
}

// add takes a decision that the policy makes with the given probability.
func (e *estimator) add(d decision, probability float64) {
	weight := probability / d.p
	term := float64(weight * d.reward)
	e.scaled.Add(weight, e.rewards.scale(d.reward))
	e.sum += term
	e.squares += float64(term * term)
	e.decisions++
}

func (e *estimator) policy(name string, logged int) Policy {
	n := float64(logged)
	return Policy{
		Name: name, Decisions: e.decisions, IPS: e.ips(n), SNIPS: e.snips(),
		EffectiveSize: e.scaled.EffectiveSize(), MeanWeight: e.scaled.Weight / n,
	}
}

// ips has a score interval: a mean further out would come from more rewards of the extreme
// size, and so have more variance. A plain normal interval is empty where nothing converted.
func (e *estimator) ips(n float64) Estimate {
	value := e.sum / n
	variance := max(0, e.squares/n-float64(value*value)) / n
	typicalWeight := e.scaled.Squares / max(e.scaled.Weight, math.SmallestNonzeroFloat64)
	reach := func(growth float64) float64 {
		half := float64(z95 * z95 * growth / 2)
		return half + math.Sqrt(float64(half*half)+float64(z95*z95*variance))
	}
	high := value + reach(typicalWeight*(e.rewards.low+e.rewards.width)/n)
	switch {
	case e.rewards.low < 0:
		return Estimate{value, value - reach(typicalWeight*-e.rewards.low/n), high}
	case value > 0:
		return Estimate{value, max(0, value-reach(-variance/value)), high}
	}
	return Estimate{High: high}
}

// snips has Wilson's interval, for the number of 0/1 trials that would be as precise.
func (e *estimator) snips() Estimate {
	mean := e.scaled.Mean()
	low, high := bandit.Wilson(mean, e.scaled.Tosses(), z95)
	reward := func(scaled float64) float64 { return e.rewards.low + float64(e.rewards.width*scaled) }
	return Estimate{reward(mean), reward(low), reward(high)}
}

// strays reports whether the weights' mean is too far from 1 for chance.
func (p *Policy) strays(logged int) bool {
	if p.EffectiveSize == 0 {
		return true
	}
	variance := max(0, 1/p.EffectiveSize-1/float64(logged))
	return math.Abs(p.MeanWeight-1) > 0.01+float64(5*max(p.MeanWeight, 1)*math.Sqrt(variance))
}
