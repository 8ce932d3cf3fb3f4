package experts

import (
	"fmt"
	"math"

	"github.com/weighvane/weighvane/internal/base/codec"
)

const (
	// maxMagnitude limits outcomes and forecasts, so that sums of their squares stay finite.
	maxMagnitude = 1e50
	// maxSpan limits windows and periods. It holds a week of minutes.
	maxSpan = 10_080
	// maxCount is where counters stop: far past any warm-up, and within a 32-bit int.
	maxCount = 1 << 30
)

// model is the arithmetic of a forecaster. It sees only outcomes within ±maxMagnitude.
type model interface {
	forecast() (value float64, awake bool)
	observe(outcome float64)
	reset()
	write(w codec.Writer) codec.Writer
	read(r *codec.Reader)
}

// forecaster makes a model a Forecaster, by adding the limits and the binary form that all share.
type forecaster struct{ model }

func (f forecaster) Forecast() (float64, bool) {
	value, awake := f.forecast()
	if !awake {
		return 0, false
	}
	return limit(value), true
}

func (f forecaster) Observe(outcome float64) { f.observe(limit(outcome)) }

func (f forecaster) AppendBinary(b []byte) ([]byte, error) { return f.write(b), nil }

// UnmarshalBinary leaves the forecaster as new if data is damaged.
func (f forecaster) UnmarshalBinary(data []byte) error {
	f.reset()
	r := codec.NewReader(data)
	f.read(r)
	err := r.Close()
	if err != nil {
		f.reset()
	}
	return err
}

func readValue(r *codec.Reader) float64 {
	value := r.Float()
	r.Require(inRange(value))
	return value
}

// readMoment reads a discounted sum of products of values.
func readMoment(r *codec.Reader) float64 {
	moment := r.Float()
	r.Require(math.Abs(moment) <= maxMagnitude*maxMagnitude*maxCount)
	return moment
}

func readValues(r *codec.Reader, dst []float64) {
	for i := range dst {
		dst[i] = readValue(r)
	}
}

func readCount(r *codec.Reader) int { return r.Index(maxCount + 1) }

func increment(count int) int { return min(count+1, maxCount) }

func clamp(x, lo, hi float64) float64 {
	switch {
	case x < lo:
		return lo
	case x > hi:
		return hi
	}
	return x
}

func limit(x float64) float64 { return clamp(x, -maxMagnitude, maxMagnitude) }
func inRange(x float64) bool  { return math.Abs(x) <= maxMagnitude }
func finite(x float64) bool   { return math.Abs(x) <= math.MaxFloat64 }

// checkRate accepts (0, 1].
func checkRate(name string, rate float64) error {
	if rate > 0 && rate <= 1 {
		return nil
	}
	return fmt.Errorf("%s must be above 0 and at most 1, not %v", name, rate)
}

// checkShare accepts [0, 1].
func checkShare(name string, share float64) error {
	if share >= 0 && share <= 1 {
		return nil
	}
	return fmt.Errorf("%s must be from 0 to 1, not %v", name, share)
}

func checkCount(name string, count, least, most int) error {
	if count >= least && count <= most {
		return nil
	}
	return fmt.Errorf("%s must be from %d to %d, not %d", name, least, most, count)
}
