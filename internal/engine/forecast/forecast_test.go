package forecast_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/forecast"
)

func settings() *forecast.Settings {
	return &forecast.Settings{Correct: true, Levels: []float64{0.8, 0.95}, Low: -1e50, High: 1e50}
}

type round struct {
	mix, spread, outcome float64
	made                 forecast.Forecast
}

// play makes n rounds and predicts them, with outcomes that come delay rounds late.
func play(s *forecast.Settings, n, delay int, next func(t int, random *rand.Rand) round) (rounds []round, l *forecast.Learner) {
	random, l := rand.New(rand.NewPCG(1, 2)), &forecast.Learner{}
	for t := range n {
		r := next(t, random)
		l.Predict(&r.made, s, forecast.Mix{Value: r.mix, Spread: r.spread})
		rounds = append(rounds, r)
		if t >= delay {
			l.Learn(&rounds[t-delay].made, s, rounds[t-delay].outcome, delay)
		}
	}
	return rounds, l
}

func mean(rounds []round, of func(r round) float64) (sum float64) {
	for _, r := range rounds {
		sum += of(r) / float64(len(rounds))
	}
	return sum
}

func squaredError(r round) float64 { return math.Pow(r.made.Value()-r.outcome, 2) }

// biased has errors with a mean of 3 and a variance of 1.
func biased(_ int, random *rand.Rand) round {
	mix := 100 + 10*random.NormFloat64()
	return round{mix: mix, outcome: mix + 3 + random.NormFloat64()}
}

func TestCorrectionRemovesWhatCanBeForeseenAndAddsLittleOtherwise(t *testing.T) {
	for _, delay := range []int{0, 6} {
		rounds, _ := play(settings(), 3000, delay, biased)
		assert.Less(t, mean(rounds[1000:], squaredError), 1.15, "a bias, delay %d", delay)

		rounds, _ = play(settings(), 3000, delay, func(t int, random *rand.Rand) round {
			r := biased(t, random)
			r.mix += 3
			return r
		})
		plain := mean(rounds, func(r round) float64 { return (r.mix - r.outcome) * (r.mix - r.outcome) })
		assert.Less(t, mean(rounds, squaredError), 1.01*plain, "pure noise, delay %d", delay)
	}
	miss := 0.0
	rounds, _ := play(settings(), 3000, 0, func(_ int, random *rand.Rand) round {
		miss = 0.9*miss + random.NormFloat64()
		mix := 100 + 10*random.NormFloat64()
		return round{mix: mix, outcome: mix + miss}
	})
	assert.Less(t, mean(rounds[200:], squaredError), 1.15, "errors that last have a variance of 5.3, of which 1 is new")
}

func TestCorrectionByAbsoluteErrorsSeeksTheMedian(t *testing.T) {
	s := settings()
	s.Median = true
	rounds, _ := play(s, 3000, 0, func(_ int, random *rand.Rand) round {
		return round{mix: 100, outcome: 100 + 10*math.Floor(0.3+random.Float64())} // mean 103, median 100
	})
	assert.InDelta(t, 100, mean(rounds[500:], func(r round) float64 { return r.made.Value() }), 0.5)
}

func TestIntervalsCoverAsOftenAsTheySay(t *testing.T) {
	level := 0.0
	for name, next := range map[string]func(int, *rand.Rand) round{
		"biased": biased,
		"skewed": func(_ int, random *rand.Rand) round { return round{mix: 1, outcome: random.ExpFloat64()} },
		"heavy tails": func(_ int, random *rand.Rand) round {
			return round{outcome: random.NormFloat64() / random.NormFloat64()}
		},
		"events": func(_ int, random *rand.Rand) round {
			chance := random.Float64()
			return round{mix: chance, outcome: math.Floor(chance + random.Float64())}
		},
		"changing scale": func(_ int, random *rand.Rand) round {
			level += 0.1 * random.NormFloat64()
			return round{outcome: math.Exp(level) * random.NormFloat64()}
		},
	} {
		for _, delay := range []int{0, 23} {
			_, l := play(settings(), 3000, delay, next)
			for _, share := range settings().Levels {
				record := l.Coverage(share)
				assert.Equal(t, uint64(3000-2*delay-5), record.Scored)
				assert.InDelta(t, share, float64(record.Covered)/float64(record.Scored), 0.03, "%s, delay %d", name, delay)
			}
		}
	}
}

func TestIntervalsComeCloseToTheTrueQuantiles(t *testing.T) {
	rounds, _ := play(settings(), 4000, 0, func(_ int, random *rand.Rand) round {
		spread := 0.2 + 2*random.Float64()
		return round{mix: 100, spread: spread, outcome: 100 + spread*random.NormFloat64()}
	})
	best := mean(rounds[100:], func(r round) float64 {
		return forecast.Interval{Level: 0.95, Low: 100 - 1.96*r.spread, High: 100 + 1.96*r.spread}.Score(r.outcome)
	})
	assert.Less(t, mean(rounds[100:], func(r round) float64 { return r.made.Intervals[1].Score(r.outcome) }), 1.1*best)
	assert.InDelta(t, 2+10*3, forecast.Interval{Level: 0.8, Low: 1, High: 3}.Score(6), 1e-12)
}

func TestAGlitchOrAChangeOfUnitIsSoonOver(t *testing.T) {
	score := func(r round) float64 { return r.made.Intervals[0].Score(r.outcome) }
	clean, _ := play(settings(), 800, 0, biased)
	for _, at := range []int{0, 1, 5, 200} {
		for _, glitch := range []float64{1e9, -1e50} {
			for _, inMix := range []bool{false, true} {
				hit, _ := play(settings(), 800, 0, func(t int, random *rand.Rand) round {
					r := biased(t, random)
					if t == at && inMix {
						r.mix, r.spread = glitch, math.Abs(glitch)
					} else if t == at {
						r.outcome = glitch
					}
					return r
				})
				assert.Less(t, mean(hit[at+50:], squaredError), 1.15*mean(clean[at+50:], squaredError), "%g in round %d", glitch, at)
				assert.Less(t, mean(hit[at+50:], score), 1.15*mean(clean[at+50:], score), "%g in round %d", glitch, at)
			}
		}
	}
	for _, unit := range []float64{1e-6, 1e6} {
		changed, _ := play(settings(), 800, 0, func(t int, random *rand.Rand) round {
			r := biased(t, random)
			if t >= 200 {
				r.mix, r.outcome = unit*r.mix, unit*r.outcome
			}
			return r
		})
		assert.Less(t, mean(changed[500:], score)/unit, 1.3*mean(clean[500:], score), "times %g", unit)
	}
}

func TestForecastsAreNestedInRangeAndSurviveARestart(t *testing.T) {
	number := rapid.OneOf(rapid.Float64Range(-10, 10), rapid.SampledFrom([]float64{0, 1, 1e-160, 5e-324, 1e50, -1e50}))
	rapid.Check(t, func(t *rapid.T) {
		s := settings()
		s.Median, s.Correct = rapid.Bool().Draw(t, "median"), rapid.Bool().Draw(t, "correct")
		if rapid.Bool().Draw(t, "ranged") {
			s.Low, s.High = -2, 5
		}
		signed := rapid.Bool().Draw(t, "signed")
		draw := func() float64 {
			x := number.Draw(t, "number")
			if !signed {
				x = math.Abs(x)
			}
			return min(max(x, s.Low), s.High)
		}
		var whole, restored forecast.Learner
		for i := range 60 {
			s.Levels = [][]float64{{0.5, 0.51, 0.99}, {0.51, 0.9}}[i/40]
			var want, got forecast.Forecast
			mix, spread, outcome := draw(), math.Abs(draw()), draw()
			whole.Predict(&want, s, forecast.Mix{Value: mix, Spread: spread, Pinned: i%9 == 8})
			restored.Predict(&got, s, forecast.Mix{Value: mix, Spread: spread, Pinned: i%9 == 8})
			require.Equal(t, want, got)
			low, high := got.Value(), got.Value()
			for _, interval := range got.Intervals {
				require.True(t, interval.Low <= low && high <= interval.High, "%+v", got)
				low, high = interval.Low, interval.High
			}
			require.True(t, s.Low <= low && high <= s.High && (signed || low >= 0), "%+v", got)

			var w codec.Writer
			restored.Write(&w)
			got.Write(&w)
			r := codec.NewReader(w)
			restored.Read(r)
			got.Read(r)
			require.NoError(t, r.Close())
			whole.Learn(&want, s, outcome, i%3)
			restored.Learn(&got, s, outcome, i%3)
		}
	})
}
