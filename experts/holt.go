package experts

import (
	"cmp"

	"github.com/weighvane/weighvane/internal/base/codec"
)

// Holt forecasts a smoothed level plus a smoothed trend, and sleeps until it has two outcomes.
// Alpha, in (0, 1], is how fast the level moves; beta, in [0, 1], is how fast the trend does.
//
// It starts as the least-squares line through all outcomes, and hands over to alpha and beta
// once those move faster, so a noisy first pair does not set the trend for long.
func Holt(alpha, beta float64) (Forecaster, error) {
	if err := cmp.Or(checkRate("alpha", alpha), checkShare("beta", beta)); err != nil {
		return nil, err
	}
	return forecaster{&holt{alpha: alpha, beta: beta}}, nil
}

type holt struct {
	alpha, beta  float64
	level, trend float64
	seen         int
}

func (h *holt) forecast() (float64, bool) { return h.level + h.trend, h.seen >= 2 }

func (h *holt) project(dst []float64) {
	for k := range dst {
		dst[k] = h.level + float64(float64(k+1)*h.trend)
	}
}

func (h *holt) observe(outcome float64) {
	h.seen = increment(h.seen)
	if h.seen == 1 {
		h.level = outcome
		return
	}
	n := float64(h.seen)
	pairs := n * (n + 1)
	h.correct(outcome, max(h.alpha, (float64(4*n)-2)/pairs), max(h.alpha*h.beta, 6/pairs))
}

func (h *holt) correct(outcome, levelGain, trendGain float64) {
	expected := h.level + h.trend
	h.level = approach(expected, outcome, levelGain)
	h.trend = limit(h.trend + float64(trendGain*(outcome-expected)))
}

func (h *holt) reset() { h.level, h.trend, h.seen = 0, 0, 0 }

func (h *holt) write(w codec.Writer) codec.Writer {
	w.Len(h.seen)
	w.Float(h.level)
	w.Float(h.trend)
	return w
}

func (h *holt) read(r *codec.Reader) {
	h.seen, h.level, h.trend = readCount(r), readValue(r), readValue(r)
}

// HoltWinters adds a seasonal pattern to a level and a trend. Alpha and beta are as in [Holt];
// gamma, in [0, 1], is how fast the pattern moves. The period is from 2 to 10,080.
//
// It sleeps through the first period, whose mean is the first level and whose departures
// from that mean are the first pattern. The trend starts at 0.
func HoltWinters(alpha, beta, gamma float64, period int) (Forecaster, error) {
	err := cmp.Or(checkRate("alpha", alpha), checkShare("beta", beta), checkShare("gamma", gamma),
		checkCount("period", period, 2, maxSpan))
	if err != nil {
		return nil, err
	}
	return forecaster{&holtWinters{line: holt{alpha: alpha, beta: beta}, gamma: gamma, pattern: newRing(period)}}, nil
}

type holtWinters struct {
	line    holt
	gamma   float64
	pattern ring
}

func (h *holtWinters) forecast() (float64, bool) {
	return h.line.level + h.line.trend + h.pattern.oldest(), h.pattern.full
}

func (h *holtWinters) project(dst []float64) {
	h.line.project(dst)
	for k := range dst {
		dst[k] += h.pattern.after(k)
	}
}

func (h *holtWinters) observe(outcome float64) {
	if h.pattern.full {
		season := h.pattern.oldest()
		h.line.correct(outcome-season, h.line.alpha, h.line.alpha*h.line.beta)
		h.pattern.push(approach(season, outcome-h.line.level, h.gamma))
		return
	}
	h.pattern.push(outcome)
	if h.pattern.full {
		h.line.level = limit(h.pattern.mean())
		for i, v := range h.pattern.values {
			h.pattern.values[i] = limit(v - h.line.level)
		}
	}
}

func (h *holtWinters) reset() {
	h.line.reset()
	h.pattern.reset()
}

func (h *holtWinters) write(w codec.Writer) codec.Writer { return h.pattern.write(h.line.write(w)) }

func (h *holtWinters) read(r *codec.Reader) {
	h.line.read(r)
	h.pattern.read(r)
}
