package experts

import "github.com/weighvane/weighvane/internal/base/codec"

// The gains that remain once a cycle has settled.
const (
	patternGain  = 0.2
	varianceGain = 0.05
	reboundGain  = 0.03
)

// cycle is a seasonal model with nothing to tune. It adds to the last outcome the usual step for
// the phase, and takes back a share of its last error. That share is learned: near 1 where errors
// are noise around a steady level, and 0 where they move the level for good.
type cycle struct {
	steps    ring
	seen     int
	last     float64
	miss     float64 // the last error
	variance float64 // of the errors
	rebound  float64
}

func (c *cycle) forecast() (float64, bool) {
	return c.last + c.steps.oldest() - float64(c.rebound*c.miss), c.steps.full
}

func (c *cycle) project(dst []float64) {
	value := c.last - float64(c.rebound*c.miss)
	for h := range dst {
		value += c.steps.after(h)
		dst[h] = value
	}
}

func (c *cycle) observe(outcome float64) {
	period := len(c.steps.values)
	if value, awake := c.forecast(); awake {
		c.learnRebound(limit(outcome-value), float64(max(c.seen-period, 1)))
	}
	if c.seen == 0 {
		c.rebound = 0.4
	} else {
		laps := float64((c.seen-1)/period + 1)
		c.steps.push(approach(c.steps.oldest(), outcome-c.last, max(patternGain, 1/laps)))
	}
	c.last, c.seen = outcome, increment(c.seen)
}

// learnRebound moves the share until successive errors are uncorrelated.
func (c *cycle) learnRebound(miss, misses float64) {
	c.variance += float64(max(varianceGain, 1/misses) * (float64(miss*miss) - c.variance))
	if c.variance > 0 {
		c.rebound = clamp(c.rebound-max(reboundGain, 1/(misses+8))*miss*c.miss/c.variance, 0, 0.95)
	}
	c.miss = miss
}

func (c *cycle) reset() {
	c.steps.reset()
	*c = cycle{steps: c.steps}
}

func (c *cycle) write(w codec.Writer) codec.Writer {
	w.Len(c.seen)
	w.Floats([]float64{c.last, c.miss, c.variance, c.rebound})
	return c.steps.write(w)
}

func (c *cycle) read(r *codec.Reader) {
	c.seen, c.last, c.miss, c.variance, c.rebound = readCount(r), readValue(r), readValue(r), readMoment(r), readValue(r)
	c.steps.read(r)
}
