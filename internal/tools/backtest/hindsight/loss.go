package hindsight

import (
	"math"

	"github.com/weighvane/weighvane/experts"
	"github.com/weighvane/weighvane/internal/model"
)

// loss is a loss in the form that the search needs.
type loss struct {
	squared bool
	// restate rewrites a round's forecasts in place and returns the outcome to score them by. Where
	// only errors matter it leaves those, so that the level of the series costs no precision.
	restate func(forecasts []float64, outcome float64) float64
	exact   func(forecast, outcome float64) float64
	// curve gives the loss and its first two derivatives, with any kink rounded over the width blur.
	curve func(forecast, outcome, blur float64) (value, slope, bend float64)
}

func lossesNamed(name string, levels []float64) []loss {
	switch name {
	case model.Absolute:
		return []loss{kinked(toErrors, 0, 1)}
	case model.Percentage:
		return []loss{kinked(toShares, 0, 1)}
	case model.Pinball:
		losses := make([]loss, len(levels))
		for i, tau := range levels {
			losses[i] = kinked(toErrors, 0.5-tau, 0.5)
		}
		return losses
	case model.Log:
		return []loss{logarithmic(experts.Log(), unchanged)}
	case model.LogWealth:
		return []loss{logarithmic(experts.LogWealth(), func([]float64, float64) float64 { return 1 })}
	case model.ZeroOne:
		return []loss{kinked(unchanged, 1, 0)}
	}
	return []loss{{squared: true, restate: toErrors}}
}

// kinked is the loss tilt·e + size·|e| of an error e.
func kinked(restate func([]float64, float64) float64, tilt, size float64) loss {
	return loss{
		restate: restate,
		exact:   func(miss, _ float64) float64 { return tilt*miss + size*math.Abs(miss) },
		curve: func(miss, _, blur float64) (value, slope, bend float64) {
			length := math.Sqrt(miss*miss+blur*blur) + 1e-150
			inverse := 1 / length
			return tilt*miss + size*length, tilt + size*miss*inverse, size * (blur * inverse) * (blur * inverse) * inverse
		},
	}
}

func logarithmic(of experts.Loss, restate func([]float64, float64) float64) loss {
	return loss{
		restate: restate,
		exact:   of.Value,
		curve: func(p, y, _ float64) (value, slope, bend float64) {
			yes, no := max(p, 1e-9), max(1-p, 1e-9)
			return of.Value(p, y), of.Slope(p, y), y/(yes*yes) + (1-y)/(no*no)
		},
	}
}

func unchanged(_ []float64, outcome float64) float64 { return outcome }

func toErrors(forecasts []float64, outcome float64) float64 {
	for i := range forecasts {
		forecasts[i] -= outcome
	}
	return 0
}

// toShares divides errors by the outcome or, as the engine does when that is 0, by the largest forecast.
func toShares(forecasts []float64, outcome float64) float64 {
	size := max(math.Abs(outcome), 1e-50)
	if outcome == 0 {
		for _, x := range forecasts {
			size = max(size, math.Abs(x))
		}
	}
	for i, x := range forecasts {
		forecasts[i] = (x - outcome) / size
	}
	return 0
}
