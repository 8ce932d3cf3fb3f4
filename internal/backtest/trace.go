package backtest

import (
	"strings"

	"gonum.org/v1/gonum/floats"
)

// maxPoints bounds a trace: when it is full, neighbouring points are merged.
const maxPoints = 256

// Trace is the course of one key. Its lists for experts are in the order of [Result.Names].
type Trace struct {
	Key    string
	Points []Point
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
	// Weights are the mean of those played in the Span rounds since the last point.
	Weights []float64
	Span    int
	Regret  Regret
}

func newTrace(key string, experts int) *Trace {
	return &Trace{Key: key, Stride: 1, next: Point{Weights: make([]float64, experts)}}
}

// add takes in a round, and reports whether a point is due.
func (t *Trace) add(time string, weights []float64) bool {
	sums := t.next.Weights
	for levels := len(weights) / len(sums); len(weights) > 0; weights = weights[len(sums):] {
		floats.AddScaled(sums, 1/float64(levels), weights[:len(sums)])
	}
	t.next.Time = time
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
	floats.Scale(1/float64(point.Span), point.Weights)
	t.Points, t.next = append(t.Points, point), Point{Weights: make([]float64, len(point.Weights))}
	if len(t.Points) == maxPoints && point.Span == t.Stride {
		t.halve()
	}
	return nil
}

func (t *Trace) halve() {
	for i := range maxPoints / 2 {
		merged := t.Points[2*i+1]
		floats.Add(merged.Weights, t.Points[2*i].Weights)
		floats.Scale(0.5, merged.Weights)
		merged.Span *= 2
		t.Points[i] = merged
	}
	t.Points, t.Stride = t.Points[:maxPoints/2], 2*t.Stride
}
