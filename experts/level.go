package experts

import (
	"math"

	"github.com/weighvane/weighvane/internal/base/codec"
)

// Constant always forecasts value. Given NaN, it always sleeps.
func Constant(value float64) Forecaster { return forecaster{constant(value)} }

type constant float64

func (c constant) forecast() (float64, bool)       { return float64(c), !math.IsNaN(float64(c)) }
func (constant) observe(float64)                   {}
func (constant) reset()                            {}
func (constant) write(w codec.Writer) codec.Writer { return w }
func (constant) read(*codec.Reader)                {}

// Last repeats the latest outcome.
func Last() Forecaster { return forecaster{&smoother{alpha: 1}} }

// Mean forecasts the mean of all outcomes so far.
func Mean() Forecaster { return forecaster{&smoother{warmUp: true}} }

// EWMA forecasts an exponentially weighted moving average. It starts at the first outcome and
// moves the fraction alpha, in (0, 1], of the way to each later one.
func EWMA(alpha float64) (Forecaster, error) {
	if err := checkRate("alpha", alpha); err != nil {
		return nil, err
	}
	return forecaster{&smoother{alpha: alpha}}, nil
}

// smoother moves a level toward each outcome.
type smoother struct {
	alpha  float64
	warmUp bool // be the plain mean for as long as that moves faster than alpha
	level  float64
	seen   int
}

func (s *smoother) forecast() (float64, bool) { return s.level, s.seen > 0 }

func (s *smoother) observe(outcome float64) {
	s.seen = increment(s.seen)
	gain := s.alpha
	if s.warmUp || s.seen == 1 {
		gain = max(gain, 1/float64(s.seen))
	}
	s.level = approach(s.level, outcome, gain)
}

// approach moves from by the fraction gain toward to. It is exact at a gain of 1 and where the two are equal.
func approach(from, to, gain float64) float64 {
	if gain == 1 {
		return limit(to)
	}
	return limit(from + float64(gain*(to-from)))
}

func (s *smoother) reset() { s.level, s.seen = 0, 0 }

func (s *smoother) write(w codec.Writer) codec.Writer {
	w.Len(s.seen)
	w.Float(s.level)
	return w
}

func (s *smoother) read(r *codec.Reader) { s.seen, s.level = readCount(r), readValue(r) }
