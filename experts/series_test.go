package experts_test

import (
	"math"
	"math/rand/v2"

	"github.com/weighvane/weighvane/experts"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

// A process gives the part of the next outcome that can be known, from the outcomes so far.
type process func(past []float64) float64

// sample adds standard normal noise, so the best possible error has a root mean square of 1.
func (p process) sample(rounds int, seed uint64) []float64 {
	random := rand.New(rand.NewPCG(seed, 1))
	series := make([]float64, rounds)
	for t := range series {
		series[t] = p(series[:t]) + random.NormFloat64()
	}
	return series
}

var (
	level      process = func([]float64) float64 { return 100 }
	trend      process = func(past []float64) float64 { return 100 + 0.5*float64(len(past)) }
	randomWalk         = autoregressive(1)
)

// autoregressive moves around 100.
func autoregressive(coefficients ...float64) process {
	return func(past []float64) float64 {
		next := 100.0
		for lag, c := range coefficients[:min(len(coefficients), len(past))] {
			next += c * (past[len(past)-1-lag] - 100)
		}
		return next
	}
}

// cycle is a wave with a peak on one step of each period.
func cycle(period int) process {
	return func(past []float64) float64 {
		phase := len(past) % period
		next := 100 + 6*math.Sin(2*math.Pi*float64(phase)/float64(period))
		if phase == 3 {
			next += 8
		}
		return next
	}
}

// forecasts returns the forecast made before each outcome, and one more. NaN stands for sleep.
func forecasts(f experts.Forecaster, series []float64) []float64 {
	made := make([]float64, len(series)+1)
	for t := range made {
		value, awake := f.Forecast()
		made[t] = value
		if !awake {
			made[t] = math.NaN()
		}
		if t < len(series) {
			f.Observe(series[t])
		}
	}
	return made
}

// rmse scores the rounds from the given one on.
func rmse(made, series []float64, from int) float64 {
	sum := 0.0
	for t := from; t < len(series); t++ {
		sum += (made[t] - series[t]) * (made[t] - series[t])
	}
	return math.Sqrt(sum / float64(len(series)-from))
}
