package bandit

import (
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/base/vec"
)

const (
	// An arm's belief lies optimism standard deviations above its predicted reward, and is
	// hesitation of them wide.
	optimism   = 0.5
	hesitation = 0.3
	// contextHalfLife is the half-life, in trials, where the settings give none.
	contextHalfLife = 50_000
	// Refits come after firstRefit trials, and then at gaps of a quarter of the trials so far,
	// up to refitGap trials for each column.
	firstRefit = 8
	refitGap   = 16
	// shareMemory is about how many trials the arms' recent shares average.
	shareMemory = 1000
	// wildest bounds a predicted reward, which extrapolation can take beyond [0, 1].
	wildest = 10
)

// contextual gives each arm the probability that it is the best for a decision's features.
type contextual struct {
	names    []string
	features []feature
	fit      regression
	halfLife float64
	// seen counts the trials learned, and fitted those before the latest refit.
	seen, fitted int64
	// shares is each arm's mean probability over recent trials.
	shares []float64

	x       []float64
	contest contest
}

func newContextual(config *Config, arms int) *contextual {
	c := &contextual{
		names: config.Context, features: make([]feature, len(config.Context)), fit: newRegression(arms, len(config.Context)),
		halfLife: config.HalfLife, shares: slices.Repeat([]float64{1 / float64(arms)}, arms),
	}
	if c.halfLife == 0 {
		c.halfLife = contextHalfLife
	}
	return c
}

// encode returns the columns of a decision's values. They last until the next call.
func (c *contextual) encode(values []Value) []float64 {
	c.x = append(c.x[:0], make([]float64, c.fit.size())...)
	for i := range c.features {
		c.features[i].encode(c.x, valueAt(values, i))
	}
	// A value without a column of its own has been written to column 0.
	c.x[0] = 1
	return c.x
}

func valueAt(values []Value, i int) Value {
	if i >= len(values) {
		return Value{}
	}
	v := values[i]
	v.Category = v.Category[:min(len(v.Category), MaxCategoryBytes)]
	return v
}

func (c *contextual) weigh(dst []float64, eligible []bool, values []Value) {
	x, noise := c.encode(values), c.fit.noise()
	c.contest = append(c.contest[:0], make(contest, len(c.fit.arms))...)
	for i, arm := range c.fit.arms {
		if !allows(eligible, i) {
			continue
		}
		deviation := math.Sqrt(noise * arm.covariance.quadratic(x))
		c.contest[i].centre = within(vec.Dot(x, arm.coefficients)+float64(optimism*deviation), -wildest, wildest)
		c.contest[i].spread = within(hesitation*deviation, leastSpread, wildest)
	}
	c.contest.chances(dst, eligible)
}

// within keeps v between low and high, and takes NaN for low.
func within(v, low, high float64) float64 {
	if v >= low {
		return min(v, high)
	}
	return low
}

func (c *contextual) learn(t *Trial) {
	for i := range c.features {
		c.features[i].observe(valueAt(t.Context, i), c)
	}
	c.fit.learn(t.Arm, c.encode(t.Context), t.Reward)
	c.seen++
	since := c.seen - c.fitted
	if since >= max(firstRefit, min(c.fitted/4, refitGap*int64(c.fit.size()))) {
		c.fit.fade(vec.Exp(-math.Ln2 * float64(since) / c.halfLife))
		c.fit.refit()
		c.fitted = c.seen
	}
	for i := range min(len(c.shares), len(t.Offered)) {
		c.shares[i] += (t.Offered[i] - c.shares[i]) / float64(min(c.seen, shareMemory))
	}
}

// add makes a column, but leaves room for one of each feature that has none.
func (c *contextual) add(f *feature) int {
	limit := min(maxColumns, int(math.Sqrt(maxCells/float64(len(c.fit.arms)))))
	if c.fit.size() >= limit {
		return 0
	}
	place, waiting := 0, 0
	for i := range c.features {
		if &c.features[i] == f {
			place = i
		} else if !c.features[i].hasColumn() {
			waiting++
		}
	}
	if f.hasColumn() && c.fit.size()+waiting >= limit {
		return 0
	}
	c.fit.addColumn(1 + place)
	return c.fit.size() - 1
}

func (c *contextual) forget(column int) { c.fit.forgetColumn(column) }

func (c *contextual) join() {
	c.fit.addArm()
	arms := float64(len(c.fit.arms))
	vec.Scale(c.shares, c.shares, (arms-1)/arms)
	c.shares = append(c.shares, 1/arms)
}

func (c *contextual) remove(arm int) {
	c.fit.arms = slices.Delete(c.fit.arms, arm, arm+1)
	c.shares = slices.Delete(c.shares, arm, arm+1)
}
