package aggregator_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/experts"
	"github.com/weighvane/weighvane/internal/base/vec"
)

// streamTable is a stream of rounds. A forecast of NaN is a sleeper.
type streamTable struct {
	forecasts [][]float64
	outcomes  []float64
}

// streamWorld makes streams. An expert's error is its bias, plus a shock that all experts share, plus
// noise of its own; a family of streams changes these from round to round.
type streamWorld struct {
	*rand.Rand
	rounds             int
	bias, spread, own  []float64
	asleep             []bool
	shared, volatility float64 // sizes of the shared shock and of all noise
	memory, ownMemory  float64 // autocorrelation of the shared shock and of own noise
	heavyTails         bool
}

func (w *streamWorld) between(lo, hi float64) float64 { return lo * math.Pow(hi/lo, w.Float64()) }

func (w *streamWorld) noise() float64 {
	if !w.heavyTails {
		return w.NormFloat64()
	}
	a, b, c := w.NormFloat64(), w.NormFloat64(), w.NormFloat64()
	return w.NormFloat64() / math.Sqrt(a*a+b*b+c*c) // Student's t, 3 degrees, variance 1
}

func (w *streamWorld) each(values []float64, draw func() float64) {
	for i := range values {
		values[i] = draw()
	}
}

type streamFamily struct {
	name   string
	change func(w *streamWorld, round int)
}

func atStart(set func(w *streamWorld)) func(*streamWorld, int) {
	return func(w *streamWorld, round int) {
		if round == 0 {
			set(w)
		}
	}
}

var streamFamilies = []streamFamily{
	{"stationary", func(*streamWorld, int) {}},
	{"near equals", atStart(func(w *streamWorld) {
		w.shared = w.between(1, 4)
		w.each(w.spread, func() float64 { return w.between(1, 1.2) })
	})},
	{"one far ahead", atStart(func(w *streamWorld) { w.shared, w.spread[0] = 0, w.between(0.05, 0.3) })},
	{"switch after a long reign", func(w *streamWorld, round int) {
		switch round {
		case 0:
			w.shared, w.spread[0] = w.shared/3, 0.3
		case w.rounds * 3 / 4:
			w.spread[0], w.spread[1] = w.spread[1], w.spread[0]
		}
	}},
	{"frequent switches", func(w *streamWorld, round int) {
		if round == 0 || w.IntN(60) == 0 {
			w.each(w.spread, func() float64 { return w.between(0.5, 4) })
		}
	}},
	{"drifting biases", func(w *streamWorld, _ int) {
		for i := range w.bias {
			w.bias[i] = 0.995*w.bias[i] + 0.25*w.NormFloat64()
		}
	}},
	{"biases that cancel", atStart(func(w *streamWorld) {
		w.each(w.bias, func() float64 { return 1 + 4*w.NormFloat64() })
	})},
	{"level shifts", func(w *streamWorld, round int) {
		if round == 0 {
			w.each(w.bias, func() float64 { return 3 * w.NormFloat64() })
		}
		if w.IntN(100) == 0 {
			shift := 2 * w.NormFloat64()
			for i := range w.bias {
				w.bias[i] = 0.8*w.bias[i] + shift
			}
		}
	}},
	{"heavy tails", atStart(func(w *streamWorld) { w.heavyTails = true })},
	{"heteroscedastic", func(w *streamWorld, _ int) {
		w.volatility = math.Pow(w.volatility, 0.97) * math.Exp(0.2*w.NormFloat64())
	}},
	{"growing scale", func(w *streamWorld, _ int) { w.volatility *= 1.01 }},
	{"shrinking scale", func(w *streamWorld, _ int) { w.volatility /= 1.005 }},
	{"many bad experts", atStart(func(w *streamWorld) {
		for i := 1 + len(w.spread)/8; i < len(w.spread); i++ {
			w.spread[i], w.bias[i] = w.between(3, 30), 5*w.NormFloat64()
		}
	})},
	{"one broken expert", atStart(func(w *streamWorld) { w.bias[1] = w.between(20, 2000) })},
	{"correlated experts", atStart(func(w *streamWorld) { w.shared = w.between(2, 8) })},
	{"lasting shared errors", atStart(func(w *streamWorld) {
		w.shared, w.memory = w.between(1, 3), 1-w.between(0.03, 0.5)
		w.each(w.spread, func() float64 { return w.between(0.2, 1) })
		w.each(w.bias, func() float64 { return 3 * w.NormFloat64() })
	})},
	{"lasting own errors", atStart(func(w *streamWorld) {
		w.shared, w.memory, w.ownMemory = w.shared/3, 0.9, 1-w.between(0.05, 0.6)
		w.each(w.bias, w.NormFloat64)
	})},
	{"a crisis", func(w *streamWorld, round int) {
		switch round {
		case 0:
			w.each(w.spread, func() float64 { return w.between(0.3, 1.5) })
			w.each(w.bias, func() float64 { return 2 * w.NormFloat64() })
		case w.rounds / 3:
			w.volatility, w.memory, w.ownMemory = w.between(2, 6), 0.9, 0.9
		default:
			w.volatility = math.Pow(w.volatility, 0.98)
		}
	}},
	{"sleepers", func(w *streamWorld, round int) {
		for i := range w.asleep {
			if w.IntN(20) == 0 {
				w.asleep[i] = w.IntN(3) == 0
			}
		}
		w.asleep[round/50%len(w.asleep)] = false
	}},
}

var shortFamily = streamFamily{"short, one far ahead", atStart(func(w *streamWorld) {
	w.rounds = int(w.between(10, 100))
	biased := float64(w.IntN(3))
	w.each(w.bias, func() float64 { return biased * (0.5 + w.NormFloat64()) })
	w.memory, w.ownMemory = w.memory/2, w.ownMemory/2
	w.shared, w.bias[0], w.spread[0] = w.between(0.01, 0.3), 0, w.between(0.03, 0.3)
})}

// spikyFamily's first expert is the best by far, but for one round in 50 that makes it the worst overall.
var spikyFamily = streamFamily{"a leader with rare, large errors", func(w *streamWorld, _ int) {
	w.spread[0] = 0.3
	if w.IntN(50) == 0 {
		w.spread[0] = 30
	}
}}

func (f streamFamily) table(seed uint64) streamTable {
	w := &streamWorld{Rand: rand.New(rand.NewPCG(seed, uint64(len(f.name))<<8|uint64(f.name[1]))), volatility: 1}
	size := []int{2, 3, 5, 8, 4, 12, 6, 30, 3, 5, 10, 100}[seed%12]
	w.rounds, w.shared = int(w.between(100, 1500)), w.between(0.3, 2)
	w.bias, w.spread, w.own = make([]float64, size), make([]float64, size), make([]float64, size)
	w.asleep = make([]bool, size)
	w.each(w.spread, func() float64 { return w.between(1, 3) })
	if w.IntN(2) == 0 { // The errors of real forecasts tend to last.
		w.memory, w.ownMemory = 0.8*w.Float64(), 0.8*w.Float64()
	}

	var out streamTable
	var shock float64
	for round := 0; round < w.rounds; round++ {
		f.change(w, round)
		shock = w.memory*shock + math.Sqrt(1-w.memory*w.memory)*w.noise()
		level := 100 + 20*math.Sin(float64(round)/9)
		forecasts := make([]float64, size)
		for i := range forecasts {
			w.own[i] = w.ownMemory*w.own[i] + math.Sqrt(1-w.ownMemory*w.ownMemory)*w.noise()
			forecasts[i] = level + w.bias[i] + w.volatility*w.spread[i]*w.own[i]
			if w.asleep[i] {
				forecasts[i] = math.NaN()
			}
		}
		out.forecasts = append(out.forecasts, forecasts)
		out.outcomes = append(out.outcomes, level+w.volatility*w.shared*shock)
	}
	return out
}

// panelTable is the standard panel's forecasts of a series.
func panelTable(series []float64) streamTable {
	var out streamTable
	panel := experts.Standard()
	for round, value := range series {
		forecasts := make([]float64, len(panel))
		for i, expert := range panel {
			forecast, awake := expert.Forecaster.Forecast()
			forecasts[i] = forecast
			if !awake {
				forecasts[i] = math.NaN()
			}
			expert.Forecaster.Observe(value)
		}
		if round > 0 {
			out.forecasts, out.outcomes = append(out.forecasts, forecasts), append(out.outcomes, value)
		}
	}
	return out
}

func (s streamTable) clone() streamTable {
	out := streamTable{outcomes: slices.Clone(s.outcomes)}
	for _, forecasts := range s.forecasts {
		out.forecasts = append(out.forecasts, slices.Clone(forecasts))
	}
	return out
}

// mapped returns the stream with every number passed through f.
func (s streamTable) mapped(f func(round int, value float64) float64) streamTable {
	out := s.clone()
	for round, forecasts := range out.forecasts {
		out.outcomes[round] = f(round, out.outcomes[round])
		for i, forecast := range forecasts {
			forecasts[i] = f(round, forecast)
		}
	}
	return out
}

func (s streamTable) learner(t testing.TB, name aggregator.Name, options ...aggregator.Option) *learner {
	return newLearner(t, name, len(s.forecasts[0]), options...)
}

// play returns the learner's loss in each round.
func (s streamTable) play(l *learner) []float64 {
	losses, forecasts, awake := make([]float64, len(s.outcomes)), make([]float64, len(l.weights)), make([]bool, len(l.weights))
	for round, outcome := range s.outcomes {
		for i, forecast := range s.forecasts[round] {
			forecasts[i], awake[i] = forecast, !math.IsNaN(forecast)
			if !awake[i] {
				forecasts[i] = 0
			}
		}
		l.mix(forecasts, awake, outcome)
		losses[round] = l.round.MixLoss
	}
	return losses
}

// squaredErrors plays the stream with a new rule.
func (s streamTable) squaredErrors(t testing.TB, name aggregator.Name, options ...aggregator.Option) []float64 {
	return s.play(s.learner(t, name, options...))
}

// rmseRatio compares two lists of squared errors.
func rmseRatio(errors, baseline []float64) float64 {
	return math.Sqrt(vec.Sum(errors) / vec.Sum(baseline))
}

// ratios collects comparisons with a baseline.
type ratios []float64

func (r ratios) mean() float64 { return stat.GeometricMean(r, nil) }

func (r ratios) worst() float64 { return slices.Max(r) }

func (r ratios) shareWithin(limit float64) float64 {
	return float64(len(slices.DeleteFunc(slices.Clone(r), func(ratio float64) bool { return ratio > limit }))) / float64(len(r))
}
