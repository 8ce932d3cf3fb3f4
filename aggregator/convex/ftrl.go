package convex

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/base/vec"
)

// maxHistory limits the rounds that an FTRL keeps whole. Each round's work is proportional to them.
const maxHistory = 100_000

// Loss returns the loss of a point on one example, and writes a subgradient there to gradient.
// It must be convex in the point, and neither change nor keep point and example.
type Loss func(gradient, point, example []float64) float64

// FTRL follows the regularized leader: it plays the minimizer of all past losses plus βₜΨ, with βₜ
// set as in [NewDualAveraging]. It is a [Learner], whose Update takes a round with a linear loss.
//
// It keeps a limited number of examples. An older one lives on as a linear function below its
// loss, which touched it at the leader of the time, so the stream goes on and the bound holds.
type FTRL struct {
	averaging // whose sum adds up the slopes of all cuts, the dropped examples' too
	loss      Loss
	width     int
	history   int

	rows    []float64 // a row for each example kept, oldest first
	excess  float64   // the losses suffered, minus the intercepts of all cuts
	damping float64   // the solver's pull toward its last iterate, carried over as a first guess
	solver  solver
}

// row is an example with its cut: a linear function that lies below the example's loss.
type row struct {
	weight, intercept *float64
	slope, example    []float64
}

// NewFTRL makes an FTRL that keeps history examples, from 1 to 100,000, each of width numbers.
func NewFTRL(dimension int, r Regularizer, domain Domain, loss Loss, width, history int, options ...Option) (*FTRL, error) {
	if loss == nil || width < 1 {
		return nil, errors.New("FTRL needs a loss, and examples of at least one number")
	}
	if history < 1 || history > maxHistory {
		return nil, fmt.Errorf("history must be from 1 to %d examples, not %d", maxHistory, history)
	}
	a, err := newAveraging(dimension, r, domain, options)
	if err != nil {
		return nil, err
	}
	f := &FTRL{averaging: *a, loss: loss, width: width, history: history}
	carve(dimension, &f.solver.center, &f.solver.dual, &f.solver.scratch)
	return f, nil
}

func (f *FTRL) rowSize() int { return 2 + len(f.point) + f.width }
func (f *FTRL) kept() int    { return len(f.rows) / f.rowSize() }

func (f *FTRL) row(i int) row {
	cells := f.rows[i*f.rowSize():][:f.rowSize()]
	return row{&cells[0], &cells[1], cells[2:][:len(f.point)], cells[2+len(f.point):]}
}

// Observe ends a round with the loss on an example, which it copies. An example is refused, and
// nothing changes, if its width is wrong or it, its loss or its gradient is beyond 1e140.
func (f *FTRL) Observe(example []float64) error {
	if len(example) != f.width || !allWithin(example, largestGradient) {
		return fmt.Errorf("an example must have %d numbers, within ±%g", f.width, largestGradient)
	}
	intercept, norm, err := f.tangent(example)
	if err != nil {
		return err
	}
	f.open(norm)
	if f.kept() == f.history {
		f.rows = slices.Delete(f.rows, 0, f.rowSize())
	}
	f.rows = append(append(append(f.rows, 1, intercept), f.gradient...), example...)
	f.solve()
	return nil
}

// Update ends a round whose loss was linear, which needs no place in the history. See [Learner].
func (f *FTRL) Update(gradient []float64) error {
	norm, err := f.accept(gradient)
	if err != nil {
		return err
	}
	f.open(norm)
	f.solve()
	return nil
}

// tangent accepts the gradient of an example's loss at the point, and returns the tangent's intercept.
func (f *FTRL) tangent(example []float64) (intercept, norm float64, err error) {
	value := f.loss(f.gradient, f.point, example)
	if !within(value, -largestGradient, largestGradient) {
		return 0, 0, fmt.Errorf("the loss must be within ±%g, not %v", largestGradient, value)
	}
	norm, err = f.accept(f.gradient)
	return value - vec.Dot(f.gradient, f.point), norm, err
}

// open takes the accepted gradient as the round's cut, which is a step of dual averaging.
func (f *FTRL) open(norm float64) {
	copy(f.solver.center, f.point)
	f.excess += vec.Dot(f.gradient, f.point)
	for i := range f.kept() {
		*f.row(i).weight *= f.decay
	}
	f.add(norm)
}

// Bound returns the bound of dual averaging, raised by whatever inexact solves have cost. See [Learner].
func (f *FTRL) Bound(comparator []float64) (float64, error) {
	bound, err := f.averaging.Bound(comparator)
	if err != nil {
		return 0, err
	}
	// The cuts lie below the losses, so no point's penalized loss is under the least of theirs.
	return bound + max(f.excess-f.leastOfCuts()-f.stability, 0), nil
}

// Gap returns a limit on how far the penalized loss of the current point is above the least possible.
func (f *FTRL) Gap() float64 {
	gap := f.cutsAt(f.point) - f.leastOfCuts()
	for i := range f.kept() {
		r := f.row(i)
		gap += float64(*r.weight * (f.loss(f.gradient, f.point, r.example) - *r.intercept - vec.Dot(r.slope, f.point)))
	}
	return max(gap, 0)
}

// cutsAt is the penalized loss at w if each loss is replaced by its cut, leaving out the intercepts.
func (f *FTRL) cutsAt(w []float64) float64 {
	return vec.Dot(f.sum, w) + float64(f.beta*f.penalty(w))
}

func (f *FTRL) leastOfCuts() float64 {
	f.follow(f.solver.scratch, f.anchor, max(f.beta, leastSetting))
	return f.cutsAt(f.solver.scratch)
}

// AppendBinary appends all that was learned, the examples included. See [Learner].
func (f *FTRL) AppendBinary(b []byte) ([]byte, error) {
	w := f.write(b)
	w.Float(f.excess)
	w.Float(f.damping)
	w.Len(f.kept())
	w.Floats(f.rows)
	return w, nil
}

// UnmarshalBinary restores what AppendBinary wrote.
func (f *FTRL) UnmarshalBinary(data []byte) error {
	r := codec.NewReader(data)
	next, excess, damping := f.read(r), r.Float(), r.Float()
	rows := make([]float64, r.Len(8*f.rowSize())*f.rowSize())
	r.Floats(rows)
	r.Require(within(excess, -largestStored, largestStored) && within(damping, 0, largestStored) &&
		len(rows) <= f.history*f.rowSize() && allWithin(rows, largestStored))
	for at := 0; at < len(rows); at += f.rowSize() {
		r.Require(within(rows[at], 0, 1))
	}
	if err := f.adopt(next, r); err != nil {
		return err
	}
	f.excess, f.damping, f.rows = excess, damping, rows
	return nil
}
