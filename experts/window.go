package experts

import "github.com/weighvane/weighvane/internal/base/codec"

// ring is a cycle of values with a cursor.
type ring struct {
	values []float64
	next   int
	full   bool
}

func newRing(size int) ring { return ring{values: make([]float64, size)} }

// oldest is the value that the next push replaces.
func (g *ring) oldest() float64 { return g.values[g.next] }

// after is the value that so many more pushes would leave the oldest, if each put back what it replaced.
func (g *ring) after(pushes int) float64 { return g.values[(g.next+pushes)%len(g.values)] }

func (g *ring) push(value float64) {
	g.values[g.next] = value
	g.next++
	if g.next == len(g.values) {
		g.next, g.full = 0, true
	}
}

func (g *ring) filled() []float64 {
	if g.full {
		return g.values
	}
	return g.values[:g.next]
}

// mean sums afresh, since a running sum would keep the rounding error of a huge value for good.
func (g *ring) mean() float64 {
	values := g.filled()
	sum := 0.0
	for _, v := range values {
		sum += v - values[0]
	}
	return values[0] + sum/float64(len(values))
}

func (g *ring) reset() {
	clear(g.values)
	g.next, g.full = 0, false
}

func (g *ring) write(w codec.Writer) codec.Writer {
	w.Len(g.next)
	w.Bool(g.full)
	w.Floats(g.filled())
	return w
}

func (g *ring) read(r *codec.Reader) {
	g.next, g.full = r.Index(len(g.values)), r.Bool()
	readValues(r, g.filled())
}

// MovingAverage forecasts the mean of the latest window outcomes, or of all of them while
// there are fewer. The window is from 1 to 10,080.
func MovingAverage(window int) (Forecaster, error) {
	if err := checkCount("window", window, 1, maxSpan); err != nil {
		return nil, err
	}
	return forecaster{&movingAverage{newRing(window)}}, nil
}

type movingAverage struct{ ring }

func (m *movingAverage) forecast() (float64, bool) {
	if len(m.filled()) == 0 {
		return 0, false
	}
	return m.mean(), true
}

func (m *movingAverage) observe(outcome float64) { m.push(outcome) }

// Seasonal repeats the outcome of one period ago, and sleeps until there is one.
// The period is from 1 to 10,080.
func Seasonal(period int) (Forecaster, error) {
	if err := checkCount("period", period, 1, maxSpan); err != nil {
		return nil, err
	}
	return forecaster{&seasonal{newRing(period)}}, nil
}

type seasonal struct{ ring }

func (s *seasonal) forecast() (float64, bool) { return s.oldest(), s.full }
func (s *seasonal) observe(outcome float64)   { s.push(outcome) }

func (s *seasonal) project(dst []float64) {
	for h := range dst {
		dst[h] = s.after(h)
	}
}
