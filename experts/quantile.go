package experts

import (
	"errors"
	"math"

	"github.com/weighvane/weighvane/internal/base/codec"
)

const (
	// spreadGain and leastQuantileGain are the steps that remain once a Quantile has settled.
	spreadGain        = 0.04
	leastQuantileGain = 0.03
)

// Quantile turns f into a forecaster of the tau quantile, by adding a running estimate of that
// quantile of f's errors. It sleeps when f does. It feeds and stores f, which must not be
// used elsewhere.
func Quantile(f Forecaster, tau float64) (Forecaster, error) {
	if f == nil {
		return nil, errors.New("there is no forecaster to take a quantile of")
	}
	if err := checkTau(tau); err != nil {
		return nil, err
	}
	return &quantile{inner: f, tau: tau}, nil
}

// quantile descends the pinball loss in units of the recent error, so that it works in any
// unit and widens as soon as the errors do.
type quantile struct {
	inner  Forecaster
	tau    float64
	spread float64 // the running mean size of errors other than 0
	offset float64 // in spreads
	misses int     // errors other than 0
}

func (q *quantile) Forecast() (float64, bool) {
	value, awake := q.inner.Forecast()
	if !awake {
		return 0, false
	}
	return limit(value + float64(q.offset*q.spread)), true
}

func (q *quantile) Observe(outcome float64) {
	if value, awake := q.inner.Forecast(); awake {
		q.learn(limit(outcome - value))
	}
	q.inner.Observe(outcome)
}

func (q *quantile) learn(miss float64) {
	size := math.Abs(miss)
	if q.spread == 0 || startedOnGlitch(q.misses, q.spread, size) {
		q.spread, q.misses = size, 0
	}
	if q.spread == 0 {
		return
	}
	// Far quantiles see few errors beyond them, so they take longer steps.
	gain := max(leastQuantileGain, 1/math.Sqrt(float64(q.misses+4))) / math.Sqrt(q.tau*(1-q.tau))
	q.offset = limit(q.offset - float64(gain*pinball{q.tau}.Slope(q.offset*q.spread, miss)))
	if size > 0 {
		q.misses = increment(q.misses)
		q.spread = approach(q.spread, min(size, suspectRatio*q.spread), max(spreadGain, 1/float64(q.misses)))
	}
}

func (q *quantile) AppendBinary(b []byte) ([]byte, error) {
	w := codec.Writer(b)
	w.Float(q.spread)
	w.Float(q.offset)
	w.Float(float64(q.misses))
	return q.inner.AppendBinary(w)
}

// quantileHeader is the fixed size of what precedes the inner forecaster's state.
const quantileHeader = 3 * 8

func (q *quantile) UnmarshalBinary(data []byte) error {
	r := codec.NewReader(data[:min(len(data), quantileHeader)])
	spread, offset, misses := readValue(r), readValue(r), readValue(r)
	r.Require(spread >= 0 && misses >= 0 && misses <= maxCount)
	if err := r.Close(); err != nil {
		return err
	}
	q.spread, q.offset, q.misses = spread, offset, int(misses)
	return q.inner.UnmarshalBinary(data[quantileHeader:])
}
