package experts

import (
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/base/vec"
)

const (
	longestShortPeriod = 60
	longestPeriod      = 366
	// A period's correlation must pass this many standard errors. Any lag may be a period, so one
	// that no calendar suggests needs more.
	calendarDoubt = 1
	otherDoubt    = 3.5
	// lengthPenalty, times ln(period), prefers a period to its multiples.
	lengthPenalty = 0.01
	stepClip      = 3 // usual steps
)

var calendarPeriods = []int{4, 5, 7, 12, 24, 48, 52, 96, 144, 168, 288, 336, 365}

// findPeriods returns the best period of up to longestShortPeriod, and a longer one if that is
// better still. Each is 0 if there is none. A period is a lag at which the steps correlate, and do
// so more than at half that lag, where a merely smooth series would correlate too.
func findPeriods(values []float64) (short, long int) {
	n := len(values) - 1
	if n < leastMisses {
		return 0, 0
	}
	var memory [keptValues + droppedValues]float64
	steps := memory[:n]
	standardSteps(steps, values)
	power := vec.Dot(steps, steps) / float64(n)
	if !(power > 0) {
		return 0, 0
	}
	var correlations [longestPeriod + 1]float64
	best := 0.0
	for lag := 1; lag <= min(longestPeriod, n-3); lag++ {
		pairs := float64(n-lag) + 10
		correlations[lag] = vec.Dot(steps[lag:], steps[:n-lag]) / (power * pairs)
		if lag == 1 || correlations[lag] <= best {
			continue
		}
		doubt := otherDoubt
		if slices.Contains(calendarPeriods, lag) {
			doubt = calendarDoubt
		}
		score := correlations[lag] - max(0, correlations[lag/2]) - doubt/math.Sqrt(pairs) - float64(lengthPenalty*vec.Log(float64(lag)))
		switch {
		case score <= best:
		case lag <= longestShortPeriod:
			short, best = lag, score
		default:
			long, best = lag, score
		}
	}
	if long == 0 && (short == 24 || short == 48) && 7*short < n {
		long = 7 * short // days come in weeks, and a week that adds nothing gets no coefficient
	}
	return short, long
}

// standardSteps writes the steps of a series less their mean, each in units of the usual step
// around that time and clipped, so that neither a spike nor a loud stretch decides alone.
func standardSteps(steps, values []float64) {
	usual := 0.0
	for t := range steps {
		step := values[t+1] - values[t]
		usual += float64(max(0.01, 1/float64(t+1)) * (math.Abs(step) - usual))
		if usual > 0 {
			steps[t] = clamp(step/usual, -stepClip, stepClip)
		}
	}
	mean := vec.Sum(steps) / float64(len(steps))
	for t := range steps {
		steps[t] -= mean
	}
}
