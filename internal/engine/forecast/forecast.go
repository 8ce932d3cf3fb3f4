// Package forecast adds to a mix of numbers what its weights cannot give: a correction for the
// error that all experts share, and intervals. Both learn online, from outcomes that may be late.
// docs/corrections-and-intervals.md describes the methods.
package forecast

import (
	"math"
	"slices"
	"strconv"

	"github.com/weighvane/weighvane/internal/base/codec"
)

// MaxLevels is the most intervals that one prediction can have.
const MaxLevels = 9

// Settings say what is wanted. They may differ from one call to the next.
type Settings struct {
	// Correct adds the correction to the value. Intervals are built around it either way, and hold the value.
	Correct bool
	// Levels are the intervals' shares of the outcomes, rising, each between 0 and 1.
	Levels []float64
	// Low and High are the least and the greatest possible outcome.
	Low, High float64
	// Median fits the correction by absolute errors, and not by their squares.
	Median bool
}

// Interval is meant to hold the outcome in the share Level of all rounds.
type Interval struct{ Level, Low, High float64 }

// LevelName is a level as outputs and views spell it.
func LevelName(level float64) string { return strconv.FormatFloat(level, 'f', -1, 64) }

// LevelPercent is a level in percent, without the tail of digits that multiplying can leave.
func LevelPercent(level float64) string { return strconv.FormatFloat(100*level, 'g', 14, 64) }

// Covers reports whether the outcome lies in the interval or on one of its ends.
func (i Interval) Covers(outcome float64) bool { return i.Low <= outcome && outcome <= i.High }

// Score is the width, plus 2/(1−Level) times any miss. The true quantiles minimize it.
func (i Interval) Score(outcome float64) float64 {
	return i.High - i.Low + 2*max(i.Low-outcome, outcome-i.High, 0)/(1-i.Level)
}

// Forecast is what was added to one mix. It is kept until the outcome is known.
type Forecast struct {
	// Mix is the weighted forecast, and Centre the same with the correction.
	Mix, Centre float64
	// Corrected says that Centre is the value to publish.
	Corrected bool
	// Intervals is empty until there is history for them.
	Intervals []Interval

	pinned     bool
	correction correction
	width      width
}

// Value is the prediction.
func (f *Forecast) Value() float64 {
	if f.Corrected {
		return f.Centre
	}
	return f.Mix
}

// Clone returns a copy that shares no memory.
func (f *Forecast) Clone() *Forecast {
	c := *f
	c.Intervals = slices.Clone(f.Intervals)
	return &c
}

// Learner learns one stream's corrections and intervals. The zero value has learned nothing.
type Learner struct {
	rounds     float64
	delay      float64 // the usual one, in rounds
	unanswered float64 // predictions since the last outcome
	signed     bool    // an outcome has been negative
	numeric    bool    // an outcome has been other than 0 or 1
	corrector  corrector
	calibrator calibrator
}

// Mix is one round's weighted forecast.
type Mix struct {
	Value float64
	// Spread is the mean distance of the forecasts from Value.
	Spread float64
	// Pinned marks one expert's forecast that an operator wants as it is. It gets no correction, and teaches none.
	Pinned bool
}

// Predict fills in dst, reusing its memory.
func (l *Learner) Predict(dst *Forecast, s *Settings, mix Mix) {
	*dst = Forecast{Mix: mix.Value, Centre: mix.Value, Corrected: s.Correct, Intervals: dst.Intervals[:0], pinned: mix.Pinned}
	low, high := l.limits(s, mix.Value)
	l.unanswered++
	if !mix.Pinned {
		// The last errors say ever less once outcomes have stopped, as in a freeze.
		fresh := min(1, 2*(2+l.delay)/l.unanswered)
		dst.correction = l.corrector.propose(mix.Value, l.delay, fresh)
		dst.Centre = min(max(mix.Value+float64(l.corrector.trust(l.delay)*dst.correction.proposed), low), high)
	}
	if len(s.Levels) > 0 {
		l.calibrator.predict(dst, s.Levels, mix.Spread, low, high)
	}
}

// limits narrows the model's range to what the outcomes so far suggest, but never past the mix.
func (l *Learner) limits(s *Settings, mix float64) (low, high float64) {
	low, high = s.Low, s.High
	if !l.signed {
		low = max(low, min(mix, 0))
	}
	if !l.numeric {
		high = min(high, max(mix, 1))
	}
	return min(low, high), high
}

// delayGain is how fast the usual delay follows the latest.
const delayGain = 0.05

// Learn takes a forecast's outcome, which came after those of delay other rounds.
func (l *Learner) Learn(f *Forecast, s *Settings, outcome float64, delay int) {
	l.rounds++
	l.delay += float64(max(delayGain, 1/l.rounds) * (float64(delay) - l.delay))
	l.signed = l.signed || outcome < 0
	l.numeric = l.numeric || outcome != 0 && outcome != 1
	l.unanswered = 0
	if !f.pinned {
		l.corrector.learn(f, outcome, l.delay, s.Median)
	}
	if len(s.Levels) > 0 {
		l.calibrator.learn(f, s.Levels, outcome, l.delay)
	}
}

// Write appends what has been learned.
func (l *Learner) Write(w *codec.Writer) {
	w.Float(l.rounds)
	w.Float(l.delay)
	w.Float(l.unanswered)
	w.Bool(l.signed)
	w.Bool(l.numeric)
	l.corrector.write(w)
	l.calibrator.write(w)
}

// Read restores what Write wrote.
func (l *Learner) Read(r *codec.Reader) {
	*l = Learner{rounds: readSize(r), delay: readSize(r), unanswered: readSize(r), signed: r.Bool(), numeric: r.Bool()}
	l.corrector.read(r)
	l.calibrator.read(r)
}

// Write appends the forecast.
func (f *Forecast) Write(w *codec.Writer) {
	w.Floats([]float64{f.Mix, f.Centre, f.correction.proposed})
	w.Floats(f.correction.terms[:])
	w.Bool(f.Corrected)
	w.Bool(f.pinned)
	w.Bool(f.width != width{})
	if f.width != (width{}) {
		w.Floats([]float64{f.width.spread, f.width.usual, f.width.factor})
		w.Floats(f.width.terms[:])
	}
	WriteIntervals(w, f.Intervals)
}

// WriteIntervals appends one prediction's intervals.
func WriteIntervals(w *codec.Writer, intervals []Interval) {
	w.Len(len(intervals))
	for _, i := range intervals {
		w.Floats([]float64{i.Level, i.Low, i.High})
	}
}

// ReadIntervals restores what WriteIntervals wrote.
func ReadIntervals(r *codec.Reader) (intervals []Interval) {
	for range r.Index(MaxLevels + 1) {
		intervals = append(intervals, Interval{readLevel(r), readNumber(r), readNumber(r)})
	}
	return intervals
}

// Read restores what Write wrote.
func (f *Forecast) Read(r *codec.Reader) {
	*f = Forecast{Mix: readNumber(r), Centre: readNumber(r)}
	f.correction.proposed = readNumber(r)
	readNumbers(r, f.correction.terms[:])
	f.Corrected = r.Bool()
	f.pinned = r.Bool()
	if r.Bool() {
		f.width = width{spread: readSize(r), usual: readSize(r), factor: readSize(r)}
		readNumbers(r, f.width.terms[:])
	}
	f.Intervals = ReadIntervals(r)
}

// largestStored is far beyond any number that legal outcomes lead to.
const largestStored = 1e150

func readNumber(r *codec.Reader) float64 {
	x := r.Float()
	r.Require(math.Abs(x) <= largestStored)
	return x
}

func readNumbers(r *codec.Reader, dst []float64) {
	for i := range dst {
		dst[i] = readNumber(r)
	}
}

func readSize(r *codec.Reader) float64 {
	x := readNumber(r)
	r.Require(x >= 0)
	return x
}

func readLevel(r *codec.Reader) float64 {
	x := r.Float()
	r.Require(0 < x && x < 1)
	return x
}
