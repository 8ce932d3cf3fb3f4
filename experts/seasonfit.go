package experts

import (
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/base/ridge"
	"github.com/weighvane/weighvane/internal/base/vec"
)

const (
	// keptValues holds two of the longest period. Values are dropped droppedValues at a time.
	keptValues    = 2*longestPeriod + 8
	droppedValues = 32
	// The periods are sought again once the series is an eighth longer, or after this many values.
	longestSearchGap = 256

	laps     = 8   // the most past periods that the usual value at a phase is taken over
	lapDecay = 0.8 // the weight of each beside the one after it

	seasonLevelGain = 0.2
	seasonMissGain  = 0.02
	seasonDecay     = 0.995
	seasonPenalty   = 10

	plainTerms  = 3
	periodTerms = 4
	seasonTerms = plainTerms + 2*periodTerms
)

// seasonFit finds the periods of a series, and forecasts the next step by ridge regression on the
// last two steps, the gap to a smoothed level and, for each period, the usual step at this phase
// and the two before, and the gap to the usual value.
type seasonFit struct {
	values      []float64 // the latest, oldest first; it grows with the series' age
	seen        int
	untilSearch int
	short, long int // the periods, or 0
	level       float64
	variance    float64 // of the errors
	fit         ridge.Fit

	// These follow from the rest.
	coefficients, terms [seasonTerms]float64
	next                float64
}

func (s *seasonFit) periodic() bool { return s.short > 0 || s.long > 0 }

// describe writes the terms that forecast the step after values.
func (s *seasonFit) describe(dst *[seasonTerms]float64, values []float64, level float64) {
	n := len(values)
	last, before := values[n-1], values[max(n-2, 0)]
	*dst = [seasonTerms]float64{last - before, before - values[max(n-3, 0)], level - last}
	for k, period := range [...]int{s.short, s.long} {
		if period == 0 {
			continue
		}
		terms, weight, total := dst[plainTerms+k*periodTerms:][:periodTerms], 1.0, 0.0
		for at := n - period; at >= max(3, n-laps*period); at -= period {
			terms[0] += float64(weight * (values[at] - values[at-1]))
			terms[1] += float64(weight * (values[at-1] - values[at-2]))
			terms[2] += float64(weight * (values[at-2] - values[at-3]))
			terms[3] += float64(weight * (values[at-1] - last))
			total += weight
			weight = float64(weight * lapDecay)
		}
		vec.Scale(terms, terms, 1/max(total, 1))
	}
}

// prepare works out the next forecast.
func (s *seasonFit) prepare() {
	s.fit.Solve(s.coefficients[:], seasonPenalty)
	s.describe(&s.terms, s.values, s.level)
	s.next = limit(s.values[len(s.values)-1] + vec.Dot(s.coefficients[:], s.terms[:]))
}

// path returns the forecasts of the next values, each of which is taken for the outcome when the
// one after it is made. The result lasts until the next call of any method.
func (s *seasonFit) path(steps int) []float64 {
	s.values = slices.Grow(s.values, steps)
	low, high := vec.Range(s.values)
	low, high = low-(high-low), high+(high-low) // a fit may be unstable, which only a long path shows
	values, level, value := s.values, s.level, s.next
	var terms [seasonTerms]float64
	for range steps {
		values, level = append(values, value), approach(level, value, seasonLevelGain)
		s.describe(&terms, values, level)
		value = clamp(value+vec.Dot(s.coefficients[:], terms[:]), low, high)
	}
	return values[len(s.values):]
}

func (s *seasonFit) observe(outcome float64) {
	if s.seen > 0 {
		miss := outcome - s.next
		s.variance += float64(max(seasonMissGain, 1/float64(s.seen)) * (float64(miss*miss) - s.variance))
		s.fit.Learn(s.terms[:], outcome-s.values[len(s.values)-1], math.Sqrt(s.variance), seasonDecay)
	}
	s.seen = increment(s.seen)
	s.level = approach(s.level, outcome, max(seasonLevelGain, 1/float64(s.seen)))
	if len(s.values) == keptValues+droppedValues {
		s.values = slices.Delete(s.values, 0, droppedValues)
	}
	s.values = append(s.values, outcome)
	if s.untilSearch == 0 {
		s.short, s.long = findPeriods(s.values)
		s.untilSearch = min(s.seen/8+1, longestSearchGap)
	}
	s.untilSearch--
	s.prepare()
}

func (s *seasonFit) write(w codec.Writer) codec.Writer {
	for _, count := range [...]int{s.seen, s.untilSearch, s.short, s.long} {
		w.Len(count)
	}
	w.Float(s.level)
	w.Float(s.variance)
	w.List(s.values)
	s.fit.Write(&w)
	return w
}

func (s *seasonFit) read(r *codec.Reader) {
	s.seen, s.untilSearch = readCount(r), r.Index(longestSearchGap)
	s.short, s.long = r.Index(longestShortPeriod+1), r.Index(longestPeriod+1)
	s.level, s.variance = readValue(r), readMoment(r)
	s.values = make([]float64, r.Index(keptValues+droppedValues+1))
	readValues(r, s.values)
	s.fit.Read(r, seasonTerms)
	r.Require(s.variance >= 0 && (s.seen == 0) == (len(s.values) == 0))
	if s.seen > 0 && !r.Failed() {
		s.prepare()
	}
}
