package experts

import "github.com/weighvane/weighvane/internal/base/codec"

// cautionDecay gives a cautious model a memory of about 100 rounds.
const cautionDecay = 0.99

// cautious goes only as far from the last outcome, toward a model's forecast, as has paid so
// far. A model that does not suit the series then repeats the last value, and costs a mix nothing.
type cautious struct {
	inner model
	last  float64
	// Discounted sums over the steps that the model proposed and those that the series took.
	rounds, proposed, taken, agreed float64
}

func (c *cautious) forecast() (float64, bool) {
	value, awake := c.inner.forecast()
	return approach(c.last, value, c.trust()), awake
}

func (c *cautious) project(dst []float64) {
	project(c.inner, dst)
	trust := c.trust()
	for h, value := range dst {
		dst[h] = approach(c.last, value, trust)
	}
}

// trust is the least-squares share of the proposed step, shrunk while it could be luck.
func (c *cautious) trust() float64 {
	if c.agreed <= 0 || c.rounds <= 1 {
		return 0
	}
	share := min(c.agreed/c.proposed, 1)
	saved := float64(share * (float64(2*c.agreed) - float64(share*c.proposed)))
	if saved <= 0 {
		return 0
	}
	noise := max(c.taken-saved, 0) / (c.rounds - 1)
	return share * (saved / (saved + noise))
}

func (c *cautious) observe(outcome float64) {
	if value, awake := c.inner.forecast(); awake {
		proposed, taken := value-c.last, outcome-c.last
		c.rounds = float64(cautionDecay*c.rounds) + 1
		c.proposed = float64(cautionDecay*c.proposed) + float64(proposed*proposed)
		c.taken = float64(cautionDecay*c.taken) + float64(taken*taken)
		c.agreed = float64(cautionDecay*c.agreed) + float64(proposed*taken)
	}
	c.last = outcome
	c.inner.observe(outcome)
}

func (c *cautious) reset() {
	c.inner.reset()
	*c = cautious{inner: c.inner}
}

func (c *cautious) write(w codec.Writer) codec.Writer {
	w.Floats([]float64{c.last, c.rounds, c.proposed, c.taken, c.agreed})
	return c.inner.write(w)
}

func (c *cautious) read(r *codec.Reader) {
	c.last, c.rounds, c.proposed, c.taken, c.agreed = readValue(r), readValue(r), readMoment(r), readMoment(r), readMoment(r)
	r.Require(c.proposed >= 0)
	c.inner.read(r)
}
