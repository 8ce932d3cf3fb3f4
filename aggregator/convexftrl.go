package aggregator

import (
	"github.com/weighvane/weighvane/aggregator/convex"
	"github.com/weighvane/weighvane/internal/base/vec"
)

// ftrlHistory is the number of rounds whose forecasts ftrl keeps. Older ones become linear.
const ftrlHistory = 256

// ftrl minimizes the loss of the mix over stored rounds. An example is the forecasts, then the outcome.
type ftrl struct {
	*convexRule
	leader  *convex.FTRL
	loss    Loss
	example []float64
}

func newFTRL(experts int, s *settings) (Rule, error) {
	f := &ftrl{loss: s.loss, example: make([]float64, experts+1)}
	var err error
	f.convexRule, err = newConvexRule(experts, s, func(n int, r convex.Regularizer, d convex.Domain, options ...convex.Option) (convex.Learner, error) {
		f.leader, err = convex.NewFTRL(n, r, d, f.mixLoss, n+1, ftrlHistory, options...)
		return f.leader, err
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (f *ftrl) mixLoss(gradient, weights, example []float64) float64 {
	forecasts, outcome := example[:len(weights)], example[len(weights)]
	prediction := vec.Dot(weights, forecasts)
	vec.Scale(gradient, forecasts, f.loss.Slope(prediction, outcome))
	return f.loss.Value(prediction, outcome)
}

func (f *ftrl) Update(round *Round) {
	if !f.explains(round) {
		f.convexRule.Update(round)
		return
	}
	copy(f.example, round.Forecasts)
	f.example[f.size] = round.Outcome
	f.learn(round, func([]float64) error { return f.leader.Observe(f.example) })
}

// explains reports whether the round's losses follow from its forecasts by the rule's own loss.
// If not, only its linear part is known.
func (f *ftrl) explains(round *Round) bool {
	if f.loss == nil || !f.gradient || round.Gradient == nil || round.Forecasts == nil {
		return false
	}
	for i, forecast := range round.Forecasts {
		if f.loss.Value(forecast, round.Outcome) != round.Losses[i] {
			return false
		}
	}
	return true
}
