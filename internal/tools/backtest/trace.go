package backtest

import (
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
)

// maxPoints bounds a trace: when it is full, neighbouring points are merged.
const maxPoints = 256

// Trace is the course of one key. Its lists for experts are in the order of [Result.Names].
type Trace struct {
	// Start is the time of its first round.
	Key, Start string
	Points     []Point
	// Stride is the number of rounds between points.
	Stride int
	next   Point
}

// Point is where a key stood after a round.
type Point struct {
	Round int
	Time  string
	// Loss, Average and Experts are total losses so far.
	Loss, Average float64
	Experts       []float64
	// Weights, Predictions (one for each level) and Outcome are means of the Span rounds since the last point.
	Weights, Predictions []float64
	Outcome              float64
	Span                 int
	Regret               Regret
}

func newTrace(key string, experts, levels int) *Trace {
	return &Trace{Key: key, Stride: 1, next: newPoint(experts, levels)}
}

func newPoint(experts, levels int) Point {
	return Point{Weights: make([]float64, experts), Predictions: make([]float64, levels)}
}

// scale multiplies the figures that are means.
func (p *Point) scale(factor float64) {
	floats.Scale(factor, p.Weights)
	floats.Scale(factor, p.Predictions)
	p.Outcome *= factor
}

// add takes in a round, and reports whether a point is due.
func (t *Trace) add(time string, said *played, outcome float64) bool {
	if t.Points == nil {
		t.Start = strings.Clone(time)
	}
	for weights := range slices.Chunk(said.weights, len(t.next.Weights)) {
		floats.AddScaled(t.next.Weights, 1/float64(len(said.numbers)), weights)
	}
	floats.Add(t.next.Predictions, said.numbers)
	t.next.Time, t.next.Outcome = time, t.next.Outcome+outcome
	t.next.Span++
	return t.next.Span == t.Stride
}

// mark adds a point to a key's trace for the rounds since the last.
func (p *player) mark(k *key) error {
	view, err := p.engine.Learner(p.Name, k.name, 0)
	if err != nil {
		return err
	}
	t := k.trace
	point := t.next
	point.Round, point.Time, point.Regret = k.rounds, strings.Clone(point.Time), regretOf(view)
	point.Loss, point.Average, point.Experts = k.loss, view.EvenMeanLoss*float64(k.rounds), k.ledger.ExpertLosses()
	point.scale(1 / float64(point.Span))
	t.Points, t.next = append(t.Points, point), newPoint(len(point.Weights), len(point.Predictions))
	if len(t.Points) == maxPoints && point.Span == t.Stride {
		t.halve()
	}
	return nil
}

func (t *Trace) halve() {
	for i := range maxPoints / 2 {
		earlier, merged := &t.Points[2*i], t.Points[2*i+1]
		floats.Add(merged.Weights, earlier.Weights)
		floats.Add(merged.Predictions, earlier.Predictions)
		merged.Outcome, merged.Span = merged.Outcome+earlier.Outcome, 2*merged.Span
		merged.scale(0.5)
		t.Points[i] = merged
	}
	t.Points, t.Stride = t.Points[:maxPoints/2], 2*t.Stride
}
