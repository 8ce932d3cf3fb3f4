package forecast

import (
	"cmp"
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/base/ridge"
	"github.com/weighvane/weighvane/internal/base/vec"
)

const (
	// leastErrors is how many outcomes a stream needs before it has intervals.
	leastErrors = 5

	widthTerms   = 2
	widthPenalty = 10
	widthDecay   = 0.998
	leastFactor  = 0.3

	// The k-th scored interval moves its ends by max(leastStep, firstStep/√(k+10)), before scaling.
	firstStep = 0.4
	leastStep = 0.02
)

// firstSlopes are how much wider errors are expected to be, before any has been seen, for each
// share by which the experts' spread and the prediction's size are above their usual.
var firstSlopes = [widthTerms]float64{0.25, 0.2}

// calibrator makes intervals in two steps. It predicts the size of this round's error, and it
// tracks the quantiles of the errors in that unit.
type calibrator struct {
	rounds                 float64
	errors, spreads, sizes scale
	fit                    ridge.Fit // of the slopes, less the first
	levels                 []level
}

// level is what has been learned for one interval, and how it has done.
type level struct {
	Coverage
	below, above float64 // the distances of the ends from the centre, in predicted errors
}

// Coverage is the record of one level's intervals, as they were published.
type Coverage struct {
	Level   float64 `json:"level"`
	Scored  uint64  `json:"scored"`
	Covered uint64  `json:"covered"`
	// Score is the sum of the intervals' scores.
	Score float64 `json:"score"`
}

// CoverageOf is the record of one interval.
func CoverageOf(interval Interval, outcome float64) Coverage {
	c := Coverage{Level: interval.Level, Scored: 1, Score: interval.Score(outcome)}
	if interval.Covers(outcome) {
		c.Covered = 1
	}
	return c
}

func (c *Coverage) add(other Coverage) {
	c.Scored += other.Scored
	c.Covered += other.Covered
	c.Score += other.Score
}

// Coverages holds the records of several levels, in rising order.
type Coverages []Coverage

// Add includes a record in that of its level.
func (cs *Coverages) Add(c Coverage) {
	at, found := slices.BinarySearchFunc(*cs, c.Level, func(known Coverage, level float64) int { return cmp.Compare(known.Level, level) })
	if !found {
		*cs = slices.Insert(*cs, at, Coverage{Level: c.Level})
	}
	(*cs)[at].add(c)
}

// At returns the record of a level, which is empty if there is none.
func (cs Coverages) At(level float64) Coverage {
	for _, c := range cs {
		if c.Level == level {
			return c
		}
	}
	return Coverage{Level: level}
}

// width is the predicted size of one round's error: the usual one times a factor.
type width struct {
	spread, usual, factor float64
	terms                 [widthTerms]float64
}

// Coverage returns a level's record.
func (l *Learner) Coverage(share float64) Coverage { return l.calibrator.level(share).Coverage }

// level returns what is known of a level. A new one starts from normal errors.
func (c *calibrator) level(share float64) level {
	for _, known := range c.levels {
		if known.Level == share {
			return known
		}
	}
	// Tukey's lambda distribution gives the normal quantile within 1%, with the same bits on every CPU.
	end := deviation * 4.91 * (vec.Pow((1+share)/2, 0.14) - vec.Pow((1-share)/2, 0.14))
	return level{Coverage{Level: share}, float64(end), float64(end)}
}

func (c *calibrator) predict(dst *Forecast, levels []float64, spread, low, high float64) {
	w := &dst.width
	w.spread = spread
	if c.rounds < leastErrors {
		return
	}
	w.usual = c.errors.usual()
	w.terms = [...]float64{c.spreads.relative(spread), c.sizes.relative(math.Abs(dst.Centre))}
	var slopes [widthTerms]float64
	c.fit.Solve(slopes[:], widthPenalty)
	w.factor = max(leastFactor, 1+vec.Dot(firstSlopes[:], w.terms[:])+vec.Dot(slopes[:], w.terms[:]))
	size := w.usual * w.factor * (1 + 1/min(max(c.errors.count, 1), 1/slowGain))

	below, above, value := 0.0, 0.0, dst.Value()
	for _, share := range levels {
		ends := c.level(share)
		below, above = max(below, ends.below), max(above, ends.above) // which keeps the intervals nested
		from, to := max(dst.Centre-float64(below*size), low), min(dst.Centre+float64(above*size), high)
		dst.Intervals = append(dst.Intervals, Interval{share, min(from, value), max(to, value)})
	}
}

func (c *calibrator) learn(f *Forecast, levels []float64, outcome, delay float64) {
	miss, w := math.Abs(outcome-f.Centre), &f.width
	c.rounds++
	c.errors.observe(miss)
	c.spreads.observe(w.spread)
	c.sizes.observe(math.Abs(f.Centre))
	if w.usual > 0 {
		surprise := min(miss/w.usual, float64(glitchRatio*w.factor)) - 1 - vec.Dot(firstSlopes[:], w.terms[:])
		c.fit.Learn(w.terms[:], surprise, w.factor, widthDecay)
	}
	c.adopt(levels)
	for _, interval := range f.Intervals {
		at := slices.Index(levels, interval.Level)
		if at >= 0 {
			c.levels[at].learn(f, interval, outcome, delay)
		}
	}
}

// adopt keeps just these levels.
func (c *calibrator) adopt(levels []float64) {
	if slices.EqualFunc(c.levels, levels, func(known level, share float64) bool { return known.Level == share }) {
		return
	}
	adopted := make([]level, len(levels))
	for i, share := range levels {
		adopted[i] = c.level(share)
	}
	c.levels = adopted
}

// learn moves each end out if the outcome was beyond it and in if not, by steps that balance when
// it is missed as often as it should be. The size of a miss does not count, so a glitch is one miss.
func (l *level) learn(f *Forecast, interval Interval, outcome, delay float64) {
	l.add(CoverageOf(interval, outcome))
	if f.width.usual == 0 {
		return
	}
	tail := float64((1 - l.Level) / 2)
	step := max(leastStep, firstStep/math.Sqrt(float64(l.Scored)+10)) / math.Sqrt((1+delay)*tail)
	move := func(end float64, missed bool, share float64) float64 {
		if missed {
			return end + float64(step*(1-share))
		}
		return max(0, end-float64(step*share))
	}
	// An end that had to reach out to an uncorrected value is seldom missed, so the other answers for both.
	switch value := f.Value(); {
	case value < f.Centre && interval.Low == value:
		l.above = move(l.above, !interval.Covers(outcome), 2*tail)
	case value > f.Centre && interval.High == value:
		l.below = move(l.below, !interval.Covers(outcome), 2*tail)
	default:
		l.below = move(l.below, outcome < interval.Low, tail)
		l.above = move(l.above, outcome > interval.High, tail)
	}
}

func (c *calibrator) write(w *codec.Writer) {
	w.Bool(c.rounds > 0)
	if c.rounds == 0 {
		return
	}
	w.Float(c.rounds)
	c.errors.write(w)
	c.spreads.write(w)
	c.sizes.write(w)
	c.fit.Write(w)
	w.Len(len(c.levels))
	for _, l := range c.levels {
		w.Float(l.Level)
		w.Uint(l.Scored)
		w.Uint(l.Covered)
		w.Floats([]float64{l.Score, l.below, l.above})
	}
}

func (c *calibrator) read(r *codec.Reader) {
	if !r.Bool() {
		return
	}
	c.rounds = readSize(r)
	c.errors.read(r)
	c.spreads.read(r)
	c.sizes.read(r)
	c.fit.Read(r, widthTerms)
	for range r.Index(MaxLevels + 1) {
		c.levels = append(c.levels, level{Coverage{readLevel(r), r.Uint(), r.Uint(), readSize(r)}, readSize(r), readSize(r)})
	}
}
