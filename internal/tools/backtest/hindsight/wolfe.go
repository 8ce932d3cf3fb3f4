package hindsight

import (
	"math"
	"slices"
)

// wolfe is Wolfe's method for the point of a convex hull that is nearest the origin. With the
// experts' errors for points, that is the best mix under squared loss. It takes in one expert at a
// time, so it is far quicker than search where few of them count. It is reused between histories.
type wolfe struct {
	sums    []float64 // the upper triangle of the products of errors
	experts int
	// support lists the experts that have weight, and weights are theirs.
	support []int
	weights []float64
	// factor is the Cholesky factor of the support's products plus shift, whose first factored rows are up to date.
	factor   []float64
	factored int
	shift    float64
	target   []float64
}

func (w *wolfe) product(i, j int) float64 { return w.sums[min(i, j)*w.experts+max(i, j)] }

// solve starts from the best expert. It returns nil if rounding keeps it from proving its answer.
// unique tells whether no other mix is as good.
func (w *wolfe) solve(sums []float64, experts, best int) (weights []float64, unique bool) {
	w.sums, w.experts, w.factored = sums, experts, 0
	w.support, w.weights = append(w.support[:0], best), append(w.weights[:0], 1)
	w.factor = slices.Grow(w.factor[:0], len(sums))[:len(sums)]
	w.shift = w.product(best, best)
	for range 10 * experts {
		loss, entering, lead := w.steepest()
		if lead > precision/10*loss && loss > 1e-13*w.shift {
			w.support, w.weights = append(w.support, entering), append(w.weights, 0)
			if !w.descend() {
				break
			}
			continue
		}
		weights = make([]float64, experts)
		for place, expert := range w.support {
			weights[expert] = w.weights[place]
		}
		return weights, lead < -1e-6*w.shift
	}
	return nil, false
}

// steepest returns the mix's loss, the unused expert toward which it falls fastest, and half that rate.
func (w *wolfe) steepest() (loss float64, entering int, lead float64) {
	least := math.Inf(1)
	for expert := range w.experts {
		slope, weight := 0.0, 0.0
		for place, other := range w.support {
			slope += w.weights[place] * w.product(expert, other)
			if other == expert {
				weight = w.weights[place]
			}
		}
		loss += weight * slope
		if weight == 0 && slope < least {
			entering, least = expert, slope
		}
	}
	return loss, entering, loss - least
}

// descend moves to the best mix of the support, dropping each expert whose weight reaches 0 on the way.
func (w *wolfe) descend() bool {
	for w.aim() {
		length, dropped := 1.0, -1
		for place, target := range w.target {
			reach := w.weights[place] / (w.weights[place] - target)
			if target <= 0 && !(reach > length) {
				length, dropped = reach, place
			}
		}
		if !(length > 0) {
			return false
		}
		for place, target := range w.target {
			w.weights[place] += length * (target - w.weights[place])
		}
		if dropped < 0 {
			return true
		}
		w.support, w.weights = slices.Delete(w.support, dropped, dropped+1), slices.Delete(w.weights, dropped, dropped+1)
		w.factored = dropped
	}
	return false
}

// aim sets target to the best weights of the support that sum to 1, of either sign. It fails if an
// expert's errors are nearly a mix of the others'.
func (w *wolfe) aim() bool {
	n := len(w.support)
	row := func(i int) []float64 { return w.factor[i*w.experts:][:i+1] }
	for ; w.factored < n; w.factored++ {
		i := w.factored
		own := row(i)
		for j := range own {
			whole := w.product(w.support[i], w.support[j]) + w.shift
			rest := whole
			for k, x := range row(j)[:j] {
				rest -= x * own[k]
			}
			switch {
			case j < i:
				own[j] = rest / row(j)[j]
			case rest > 1e-9*whole:
				own[j] = math.Sqrt(rest)
			default:
				return false
			}
		}
	}
	w.target = w.target[:0]
	for i := range n {
		rest := 1.0
		for k, x := range w.target {
			rest -= row(i)[k] * x
		}
		w.target = append(w.target, rest/row(i)[i])
	}
	sum := 0.0
	for i := n - 1; i >= 0; i-- {
		w.target[i] /= row(i)[i]
		for k, x := range row(i)[:i] {
			w.target[k] -= x * w.target[i]
		}
		sum += w.target[i]
	}
	for i := range w.target {
		w.target[i] /= sum
	}
	return true
}
