package experts

import (
	"math"

	"github.com/weighvane/weighvane/internal/base/codec"
)

const (
	// jumpRatio is how many times the usual error an error must be to count as a jump.
	jumpRatio = 6
	// missGain gives the usual error a memory of about 30 rounds.
	missGain = 0.03
	// leastMisses is how many errors it takes to know the usual one.
	leastMisses = 6
	// familiarDecay lets a jump that comes back within about 70 rounds through to the model.
	familiarDecay = 0.99
)

// jumps hides a jump of level from a model, by moving the origin from which the model sees the
// series. Else the model would take the jump for a trend or a season, and be long unlearning it.
// It catches what is too small for the guard, because it measures against errors and not steps.
type jumps struct {
	inner    model
	origin   float64
	last     float64 // the latest outcome, from the origin
	latest   float64 // the jump of the latest round, or 0
	familiar float64 // jumps up to this size have happened of late, and may be part of the pattern
	variance float64 // of the errors other than jumps
	seen     int
}

func (j *jumps) forecast() (float64, bool) {
	value, awake := j.inner.forecast()
	return j.origin + value, awake
}

func (j *jumps) project(dst []float64) {
	project(j.inner, dst)
	for h := range dst {
		dst[h] += j.origin
	}
}

func (j *jumps) observe(outcome float64) {
	if j.seen > 0 {
		j.follow(outcome)
	}
	j.last, j.seen = limit(outcome-j.origin), increment(j.seen)
	j.inner.observe(j.last)
}

// follow moves the origin if the outcome is a jump, or moves it back if the last one did not last.
func (j *jumps) follow(outcome float64) {
	expected, awake := j.inner.forecast()
	usual := float64(jumpRatio * math.Sqrt(j.variance))
	if !awake { // a model that has not seen a whole period may just not know this part of it
		expected, usual = j.last, 2*usual
	}
	miss := limit(outcome - j.origin - expected)
	if math.Abs(miss+j.latest) < math.Abs(miss) {
		j.origin, miss = limit(j.origin-j.latest), miss+j.latest
	}
	j.latest, j.familiar = 0, familiarDecay*j.familiar
	if j.seen > leastMisses && usual > 0 && math.Abs(miss) > max(usual, j.familiar) {
		j.origin, j.latest, j.familiar = limit(j.origin+miss), miss, limit(2*math.Abs(miss))
		return
	}
	j.variance += float64(max(missGain, 1/float64(j.seen)) * (float64(miss*miss) - j.variance))
}

func (j *jumps) reset() {
	j.inner.reset()
	*j = jumps{inner: j.inner}
}

func (j *jumps) write(w codec.Writer) codec.Writer {
	w.Len(j.seen)
	w.Floats([]float64{j.origin, j.last, j.latest, j.familiar, j.variance})
	return j.inner.write(w)
}

func (j *jumps) read(r *codec.Reader) {
	j.seen, j.origin, j.last, j.latest = readCount(r), readValue(r), readValue(r), readValue(r)
	j.familiar, j.variance = readValue(r), readMoment(r)
	r.Require(j.variance >= 0)
	j.inner.read(r)
}
