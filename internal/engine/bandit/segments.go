package bandit

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/weighvane/weighvane/internal/base/vec"
)

const (
	// maxSegments bounds a report's segments; those where the choice matters most are kept.
	maxSegments = 100
	// leastSegmentTrials is how many recent trials a segment needs to be reported.
	leastSegmentTrials = 30
)

// ContextReport is what the features have shown.
type ContextReport struct {
	// BestArm is the live arm with the highest rate.
	BestArm int
	// Gain is the mean reward per trial less that rate. Its interval follows from the rates'.
	Gain Lift
	// Segments come in the order of the features.
	Segments []Segment
}

// Segment is the recent trials that share one category of a feature, or one band of a quantity.
type Segment struct {
	Feature, Label string
	// Share is the segment's part of all recent trials.
	Share float64
	// Leader is the arm with the highest Rate there, as the regression estimates it. Lead is
	// that rate less the best single arm's there.
	Leader     int
	Rate, Lead float64
}

// band is a segment with the sums of its trials' columns, the first of which counts them.
type band struct {
	label string
	sums  []float64
}

func (l *Learner) contextReport(arms []ArmReport) *ContextReport {
	report := &ContextReport{}
	var trials, reward, bestLow, bestHigh float64
	for i, arm := range arms {
		trials += float64(arm.Trials)
		reward += arm.Reward
		if i >= l.Arms() {
			continue
		}
		bestLow = max(bestLow, arm.Low)
		bestHigh = max(bestHigh, arm.High)
		if arm.Rate > arms[report.BestArm].Rate {
			report.BestArm = i
		}
	}
	mean := reward / max(trials, 1)
	report.Gain = Lift{mean - arms[report.BestArm].Rate, mean - bestHigh, mean - bestLow}
	report.Segments = l.context.segments(report.BestArm)
	return report
}

func (c *contextual) segments(bestArm int) []Segment {
	var segments []Segment
	all := c.fit.sumsWith(0)
	for i := range c.features {
		for _, b := range c.features[i].bands(&c.fit, all) {
			if b.sums[0] < leastSegmentTrials {
				continue
			}
			rates := make([]float64, len(c.fit.arms))
			for arm := range rates {
				rates[arm] = within(vec.Dot(b.sums, c.fit.arms[arm].coefficients)/b.sums[0], 0, 1)
			}
			rate := slices.Max(rates)
			segments = append(segments, Segment{c.names[i], b.label, min(b.sums[0]/all[0], 1), slices.Index(rates, rate), rate, rate - rates[bestArm]})
		}
	}
	if len(segments) > maxSegments {
		slices.SortStableFunc(segments, func(a, b Segment) int { return cmp.Compare(b.Share*b.Lead, a.Share*a.Lead) })
		segments = segments[:maxSegments]
		slices.SortStableFunc(segments, func(a, b Segment) int { return slices.Index(c.names, a.Feature) - slices.Index(c.names, b.Feature) })
	}
	return segments
}

// sumsWith returns the sum over all trials of each column times this one.
func (r *regression) sumsWith(column int) []float64 {
	sums := make([]float64, r.size())
	for _, arm := range r.arms {
		for j := range sums {
			sums[j] += *arm.gram.at(column, j)
		}
	}
	return sums
}

func (f *feature) bands(fit *regression, all []float64) []band {
	var bands []band
	numbers := slices.Clone(all)
	for _, c := range f.categories {
		if c.column > 0 {
			bands = append(bands, band{cmp.Or(c.text, "(missing)"), fit.sumsWith(c.column)})
			addScaled(numbers, bands[len(bands)-1].sums, -1)
		}
	}
	slices.SortStableFunc(bands, func(a, b band) int { return cmp.Compare(b.sums[0], a.sums[0]) })
	if f.linear == 0 || f.variance == 0 {
		return bands
	}
	deviation := math.Sqrt(f.variance)
	if f.low > 0 && f.high > 0 {
		low, high := fit.sumsWith(f.low), fit.sumsWith(f.high)
		addScaled(numbers, low, -1)
		addScaled(numbers, high, -1)
		from, to := roundedFor(f.mean-float64(bandEdge*deviation), deviation), roundedFor(f.mean+float64(bandEdge*deviation), deviation)
		return append(bands, band{"under " + from, low}, band{from + " to " + to, numbers}, band{"over " + to, high})
	}
	if f.manyValued {
		return bands
	}
	// With two values, the standard score is a step from the lesser's to the greater's.
	lesser, greater := f.score(f.least), f.score(f.greatest)
	high := fit.sumsWith(f.linear)
	addScaled(high, numbers, -lesser)
	vec.Scale(high, high, 1/max(greater-lesser, leastPenalty))
	addScaled(numbers, high, -1)
	return append(bands, band{strconv.FormatFloat(f.least, 'g', -1, 64), numbers}, band{strconv.FormatFloat(f.greatest, 'g', -1, 64), high})
}

// roundedFor writes a number as precisely as two digits of its standard deviation.
func roundedFor(v, deviation float64) string {
	decimals := 0
	for size := deviation; size < 10 && decimals < 20; size *= 10 {
		decimals++
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}
