package experts

import (
	"fmt"
	"math"

	"github.com/weighvane/weighvane/internal/base/vec"
)

// Loss says how bad a forecast was. The losses of this package are convex in the forecast,
// and finite for all inputs up to 1e50 in magnitude. A Loss is also an aggregator.Loss.
// You may write your own: the interface will not grow.
type Loss interface {
	Value(forecast, outcome float64) float64
	// Slope is a subgradient of Value with respect to the forecast.
	Slope(forecast, outcome float64) float64
}

// Squared is the square of the error. The mean of the outcomes minimizes it.
func Squared() Loss { return squared{} }

type squared struct{}

func (squared) Value(forecast, outcome float64) float64 {
	miss := forecast - outcome
	return float64(miss * miss)
}

func (squared) Slope(forecast, outcome float64) float64 { return float64(2 * (forecast - outcome)) }

// Absolute is the size of the error. The median of the outcomes minimizes it.
func Absolute() Loss { return absolute{} }

type absolute struct{}

func (absolute) Value(forecast, outcome float64) float64 { return math.Abs(forecast - outcome) }

func (absolute) Slope(forecast, outcome float64) float64 {
	switch {
	case forecast > outcome:
		return 1
	case forecast < outcome:
		return -1
	}
	return 0
}

// Percentage is the size of the error over the size of the outcome: 0.1 is ten percent off.
// An outcome nearer to zero than 1e-50 is given that size.
func Percentage() Loss { return percentage{} }

type percentage struct{}

func (percentage) Value(forecast, outcome float64) float64 {
	return absolute{}.Value(forecast, outcome) / divisor(outcome)
}

func (percentage) Slope(forecast, outcome float64) float64 {
	return absolute{}.Slope(forecast, outcome) / divisor(outcome)
}

func divisor(outcome float64) float64 { return max(math.Abs(outcome), 1/maxMagnitude) }

// Pinball charges tau for each unit that the forecast is too low, and 1−tau for each unit
// too high. The tau quantile of the outcomes minimizes it.
func Pinball(tau float64) (Loss, error) {
	if err := checkTau(tau); err != nil {
		return nil, err
	}
	return pinball{tau}, nil
}

func checkTau(tau float64) error {
	if tau > 0 && tau < 1 {
		return nil
	}
	return fmt.Errorf("tau must be above 0 and below 1, not %v", tau)
}

type pinball struct{ tau float64 }

func (p pinball) Value(forecast, outcome float64) float64 {
	return math.Abs(p.Slope(forecast, outcome) * (forecast - outcome))
}

func (p pinball) Slope(forecast, outcome float64) float64 {
	if outcome < forecast {
		return 1 - p.tau
	}
	return -p.tau
}

// Log is the cross-entropy, in nats, of a forecast probability that the outcome is 1.
// Outcomes are held to [0, 1]. Below a probability of 1e-9 the logarithm gives way to its
// tangent, so a certain forecast that proves wrong costs about 21.7.
func Log() Loss { return crossEntropy{} }

type crossEntropy struct{}

func (crossEntropy) Value(forecast, outcome float64) float64 {
	y := clamp(outcome, 0, 1)
	return float64(y*surprise(forecast)) + float64((1-y)*surprise(1-forecast))
}

func (crossEntropy) Slope(forecast, outcome float64) float64 {
	y := clamp(outcome, 0, 1)
	return float64(y*surpriseSlope(forecast)) - float64((1-y)*surpriseSlope(1-forecast))
}

// LogWealth is −ln(forecast), where the forecast is the factor by which a holding grew. It
// ignores the outcome, is negative for a gain, and follows its tangent below 1e-9.
func LogWealth() Loss { return logWealth{} }

type logWealth struct{}

func (logWealth) Value(growth, _ float64) float64 { return surprise(growth) }
func (logWealth) Slope(growth, _ float64) float64 { return surpriseSlope(growth) }

const logFloor = 1e-9

// surprise is −ln p, continued along its tangent below logFloor: a flat floor would not be convex.
func surprise(p float64) float64 {
	return max(logFloor-p, 0)/logFloor - vec.Log(max(p, logFloor))
}

func surpriseSlope(p float64) float64 { return -1 / max(p, logFloor) }
