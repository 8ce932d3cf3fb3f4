package hindsight

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
)

const (
	// precision is how far above the least loss, relatively, the search may end.
	precision = 1e-9
	// maxStages is enough to come down from the square of the largest number that is accepted.
	maxStages = 130
	maxSteps  = 50
)

// search is Newton's method on the simplex, with a logarithmic barrier at its edges. The barrier
// also makes the answer unique where experts are identical.
type search struct {
	f                                 objective
	weights, gradient, hessian, trial []float64
	sides                             []float64 // two right-hand sides, interleaved
}

// minimize returns the weights with the least loss. reference is a loss that some mix attains.
func minimize(f objective, experts int, reference float64) []float64 {
	s := search{
		f: f, weights: slices.Repeat([]float64{1 / float64(experts)}, experts), trial: make([]float64, experts),
		gradient: make([]float64, experts), hessian: make([]float64, experts*experts), sides: make([]float64, 2*experts),
	}
	if reference == 0 {
		reference = f.value(s.weights, 0)
	}
	// By convexity the even mix is within this much of the best, and each stage ends within its slack.
	f.derive(s.gradient, s.hessian, s.weights, 0)
	slack := floats.Dot(s.weights, s.gradient) - slices.Min(s.gradient)
	for stage := 0; stage < maxStages && slack > 0; stage++ {
		for step := 0; step < maxSteps && s.step(slack); step++ {
			continue
		}
		if slack <= precision*max(math.Abs(f.value(s.weights, 0)), 1e-6*math.Abs(reference)) {
			break
		}
		slack /= 10
	}
	return s.weights
}

// step moves toward the minimum for one slack, and reports whether more is to be gained.
func (s *search) step(slack float64) bool {
	barrier := slack / float64(len(s.weights))
	clear(s.gradient)
	clear(s.hessian)
	value := s.f.derive(s.gradient, s.hessian, s.weights, slack)
	move, gain := s.direction(barrier)
	if !(gain > 1e-2*barrier) {
		return false
	}
	merit := func(total float64, weights []float64) float64 {
		for _, weight := range weights {
			total -= barrier * math.Log(weight)
		}
		return total
	}
	// No weight falls by more than the barrier does from one stage to the next.
	before, longest := merit(value, s.weights), 0.9/max(-slices.Min(move), 0.9)
	for length := longest; length > 1e-6*longest; length /= 3 {
		for i, weight := range s.weights {
			s.trial[i] = weight * (1 + length*move[i])
		}
		floats.Scale(1/floats.Sum(s.trial), s.trial)
		if merit(s.f.value(s.trial, slack), s.trial) <= before-0.05*length*gain {
			s.weights, s.trial = s.trial, s.weights
			return true
		}
	}
	return false
}

// direction returns Newton's step, as a share of each weight, and the rate at which it gains.
func (s *search) direction(barrier float64) (move []float64, gain float64) {
	n, w := len(s.weights), s.weights
	mean := floats.Dot(w, s.gradient)
	for i := range n {
		for j := i; j < n; j++ {
			s.hessian[i*n+j] *= w[i] * w[j]
		}
		s.hessian[i*n+i] += barrier + 1e-13*s.hessian[i*n+i]
		s.gradient[i] = w[i]*(s.gradient[i]-mean) - barrier
		s.sides[2*i], s.sides[2*i+1] = -s.gradient[i], w[i]
	}
	factor, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: s.hessian})
	if !ok {
		return nil, 0
	}
	lapack64.Potrs(factor, blas64.General{Rows: n, Cols: 2, Stride: 2, Data: s.sides})
	// The second solution takes back whatever the first would add to the sum of the weights.
	excess, unit := 0.0, 0.0
	for i, weight := range w {
		excess, unit = excess+weight*s.sides[2*i], unit+weight*s.sides[2*i+1]
	}
	move = s.sides[:n]
	for i := range move {
		move[i] = s.sides[2*i] - excess/unit*s.sides[2*i+1]
	}
	return move, -floats.Dot(move, s.gradient)
}
