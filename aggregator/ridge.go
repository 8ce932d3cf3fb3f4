package aggregator

import (
	"fmt"
	"math"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/base/vec"
)

const (
	// mostRidgeExperts keeps a learner, which grows with the square of the experts, near 4 MB.
	mostRidgeExperts = 1000
	// Weights past wildestWeight would let the loss of a legal forecast overflow.
	wildestWeight = 1e12
)

var errNotLeastSquares = fmt.Errorf("%w: ridge has one only for the squared error of numeric forecasts", ErrNoBound)

// ridge minimizes Σ(y - w·x)² + λ‖w - π‖². It keeps a triangular U and a z such that U·w = z, and
// rotates each round into them. The normal equations would square the condition number, and
// experts' forecasts are nearly collinear.
type ridge struct {
	panel
	lambda   float64 // 0 until the data has set it
	turn     float64 // whose penalty a half-life tops up next
	unit     float64 // loss for each unit of squared error; 0 until known, -1 if there is none
	learning float64 // Σ error²·q/(1+q), for q = xᵀ(UᵀU)⁻¹x
	excess   float64 // squared error in the rounds left out
	gate     outlierGate
}

func newRidge(experts int, s *settings) (Rule, error) {
	switch {
	case s.gradient:
		return nil, optGradient.refuse("cannot be true for rule ridge, which fits the forecasts themselves")
	case experts > mostRidgeExperts:
		return nil, &OptionError{Option: "rule", Reason: fmt.Sprintf("ridge takes at most %d experts, not %d", mostRidgeExperts, experts)}
	}
	r := &ridge{panel: newPanel(experts, 4+experts/2, s)}
	r.start(s.lambda)
	return r, nil
}

func (r *ridge) weights() []float64 { return r.column(1) }
func (r *ridge) targets() []float64 { return r.column(2) }

// row returns row i of U from the diagonal on. The rows lie end to end after the targets.
func (r *ridge) row(i int) []float64 {
	d := r.experts()
	return r.cells[3*d+i*d-i*(i-1)/2:][:d-i]
}

func (r *ridge) start(lambda float64) {
	r.lambda = lambda
	r.priorWeights(r.weights(), nil)
	vec.Scale(r.targets(), r.weights(), math.Sqrt(lambda))
	for i := range r.experts() {
		r.row(i)[0] = math.Sqrt(lambda)
	}
}

func (r *ridge) Weights(dst []float64, _ []bool) { copy(dst, r.weights()) }

func (r *ridge) Update(round *Round) {
	if round.Forecasts == nil {
		r.unit = -1
		return
	}
	x, y := round.Forecasts, round.Outcome
	r.checkUnit(round)
	miss := y - vec.Dot(r.weights(), x)
	worst := largestRegret(x, nil, y)
	if !r.gate.admits(float64(worst * worst)) {
		r.excess += float64(miss * miss)
		return
	}
	if r.lambda == 0 {
		if worst*worst < leastSquare {
			return
		}
		// As a Bayesian prior: noise of the size of this error, and weights with variance 1/d.
		r.start(float64(r.size) * worst * worst)
	}
	if r.decay < 1 {
		r.forget()
	}
	copy(r.work(), x)
	// The minimum grows by the residual's square. The rest of the squared miss is regret.
	residual := r.rotateIn(r.work(), y)
	r.learning += max(0, float64(miss*miss)-float64(residual*residual))
	r.solve()
}

// checkUnit learns the factor between squared errors and the round's losses, if there is one.
func (r *ridge) checkUnit(round *Round) {
	for i, x := range round.Forecasts {
		square := float64((x - round.Outcome) * (x - round.Outcome))
		if r.unit == 0 && square >= leastSquare {
			r.unit = min(round.Losses[i]/square, largestStored)
		}
		if math.Abs(round.Losses[i]-float64(r.unit*square)) > float64(1e-9*round.Losses[i])+leastSquare {
			r.unit = -1
		}
	}
}

// rotateIn adds the equation x·w = y by Givens rotations, and returns what is left of y.
func (r *ridge) rotateIn(x []float64, y float64) float64 {
	targets := r.targets()
	for i := range x {
		row, rest := r.row(i), x[i:]
		if rest[0] == 0 {
			continue
		}
		scale := max(math.Abs(row[0]), math.Abs(rest[0]))
		a, b := row[0]/scale, rest[0]/scale
		norm := math.Sqrt(float64(a*a) + float64(b*b))
		cos, sin := a/norm, b/norm
		for j, u := range row {
			row[j], rest[j] = float64(cos*u)+float64(sin*rest[j]), float64(cos*rest[j])-float64(sin*u)
		}
		targets[i], y = float64(cos*targets[i])+float64(sin*y), float64(cos*y)-float64(sin*targets[i])
	}
	return y
}

// forget discounts the past. That weakens the penalty too, so each round gives one expert, in
// turn, what it lost since its last turn: topping up all of them would cost O(d³).
func (r *ridge) forget() {
	system := r.cells[2*r.size:]
	vec.Scale(system, system, math.Sqrt(r.decay))
	expert := int(r.turn)
	r.turn = float64((expert + 1) % r.experts())
	root := math.Sqrt(r.lambda * (1 - vec.Pow(r.decay, float64(r.size))))
	clear(r.work())
	r.work()[expert] = root
	r.rotateIn(r.work(), root*r.share(expert))
}

func (r *ridge) solve() {
	weights, targets := r.weights(), r.targets()
	for i := len(weights) - 1; i >= 0; i-- {
		row := r.row(i)
		weights[i] = (targets[i] - vec.Dot(row[1:], weights[i+1:])) / row[0]
		if !(math.Abs(weights[i]) <= wildestWeight) {
			r.priorWeights(weights, nil)
			return
		}
	}
}

// Bound is λ‖e - π‖² + Σ error²·q/(1+q): the squared errors, each divided by 1+q, add up to the
// minimum, which is at most the value at the expert's corner e.
func (r *ridge) Bound(expert int) (Bound, error) {
	switch {
	case r.decay < 1:
		return Bound{}, errForgets
	case r.unit < 0:
		return Bound{}, errNotLeastSquares
	}
	total, distance := r.totalMass(), 0.0
	for i := range r.experts() {
		share := r.mass(i) / total
		if i == expert {
			share--
		}
		distance += float64(share * share)
	}
	return Bound{Proved: r.unit * (float64(r.lambda*distance) + r.learning), Measured: r.unit * r.excess}, nil
}

func (r *ridge) stored() []*float64 {
	return []*float64{&r.lambda, &r.turn, &r.unit, &r.learning, &r.excess, &r.gate.largest, &r.gate.relief, &r.gate.skipped}
}

func (r *ridge) AppendBinary(b []byte) ([]byte, error) { return r.save(b, r.stored()...), nil }

func (r *ridge) UnmarshalBinary(data []byte) error {
	err := r.load(data, r.stored()...)
	if !(r.turn >= 0 && r.turn < float64(r.size) && r.lambda >= 0) {
		r.turn = 0
		return codec.ErrDamaged
	}
	return err
}
