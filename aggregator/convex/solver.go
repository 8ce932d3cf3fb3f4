package convex

import (
	"math"
	"math/rand/v2"

	"github.com/weighvane/weighvane/internal/base/vec"
)

// FTRL's solver is block coordinate ascent on the dual. The point is always the leader of the
// cuts, which has a closed form, and each step moves one example's cut toward the tangent at that
// point. Losses need not be smooth, and last round's cuts are a warm start.
//
// Ascent is slow when β is small beside the losses' curvature. The solver then adds a damping
// term, a divergence from its own last iterate, which makes it a proximal point method.
type solver struct {
	center  []float64 // the iterate toward which damping pulls
	dual    []float64 // the mean of the anchor and the center's mirror image, weighted by β and damping
	scratch []float64
	order   []int
}

const (
	maxPasses = 200
	// A gap of gapTolerance·β leaves the point within about 1e-6 of the leader.
	gapTolerance = 1e-12
	// roundingGap is the share of a loss that its gap may be made of rounding alone.
	roundingGap = 1e-14
	// leastCenter lets a coordinate that entropy has driven to 0 come back.
	leastCenter = 1e-12
)

func (f *FTRL) solve() {
	if len(f.rows) == 0 {
		return
	}
	f.solver.order = f.solver.order[:0]
	for i := range f.kept() {
		f.solver.order = append(f.solver.order, i)
	}
	// Like examples in a fixed order converge far more slowly than shuffled ones.
	var random rand.PCG
	random.Seed(uint64(f.kept()), 0)
	f.damp(f.damping / 2)
	previous := math.Inf(1)
	for range maxPasses {
		gap := f.pass(&random)
		addScaled(f.solver.scratch, f.point, -1, f.solver.center)
		moved := f.psi.Norm(f.solver.scratch)
		solved := gap <= gapTolerance*f.psi.Modulus()*(f.beta+f.damping)
		switch {
		case solved && (f.damping == 0 || f.cutsAt(f.point)-f.leastOfCuts() <= float64(gapTolerance*f.beta)+float64(1e-6*f.damping)):
			return
		case f.damping > 0 && (solved || gap <= f.damping*f.psi.Modulus()*moved*moved/2):
			copy(f.solver.center, f.point)
			if math.IsInf(previous, 1) { // one pass was enough
				f.damping /= 2
			}
			f.damp(f.damping)
			gap = math.Inf(1)
		case gap > 0.9*previous:
			f.damp(min(2*max(f.damping, f.beta), largestStored))
			gap = math.MaxFloat64
		}
		previous = gap
	}
}

// damp sets the pull toward the center, and moves the point to match.
func (f *FTRL) damp(damping float64) {
	s := &f.solver
	f.damping = 0
	copy(s.dual, f.anchor)
	if damping > f.beta {
		f.damping = damping
		if f.entropic() {
			shift(s.center, leastCenter)
		}
		f.psi.Mirror(s.scratch, s.center)
		addScaled(s.scratch, s.scratch, -1, f.anchor)
		addScaled(s.dual, f.anchor, damping/(f.beta+damping), s.scratch)
	}
	f.follow(f.point, s.dual, f.beta+f.damping)
}

// pass improves every cut, and returns the sum of the gaps that it found. Under a loss with kinks
// most cuts are exact, so the same work again goes to the few that were not.
func (f *FTRL) pass(random *rand.PCG) (gap float64) {
	order := f.solver.order
	gap, loose := f.sweep(order, random)
	for spent := loose; loose > 0 && spent < len(order); spent += loose {
		if left, _ := f.sweep(order[:loose], random); left == 0 {
			break
		}
	}
	return gap
}

// sweep improves the cuts of some rows in a random order, and moves the loose ones to the front.
func (f *FTRL) sweep(order []int, random *rand.PCG) (gap float64, loose int) {
	for i := range order {
		j := i + int(random.Uint64()%uint64(len(order)-i))
		order[i], order[j] = order[j], order[i]
		if found := f.improve(f.row(order[i])); found > 0 {
			order[i], order[loose] = order[loose], order[i]
			gap, loose = gap+found, loose+1
		}
	}
	return gap, loose
}

// improve moves a cut toward the tangent at the point, as far as is sure to raise the dual, and
// returns how far it lay below the loss.
func (f *FTRL) improve(r row) (gap float64) {
	intercept, _, err := f.tangent(r.example)
	if err != nil {
		return 0 // the old cut still lies below the loss
	}
	turn, rise := f.gradient, intercept-*r.intercept
	addScaled(turn, turn, -1, r.slope)
	gap = rise + vec.Dot(turn, f.point)
	if !(gap > roundingGap*math.Abs(intercept)) || *r.weight == 0 {
		return 0
	}
	norm, weight := f.psi.DualNorm(turn), f.beta+f.damping
	step := gap / norm * (f.psi.Modulus() * weight / (*r.weight * norm))
	if !(step < 1) {
		step = 1
	}
	*r.intercept += float64(step * rise)
	f.excess -= float64(step * rise)
	addScaled(r.slope, r.slope, step, turn)
	addScaled(f.sum, f.sum, *r.weight*step, turn)
	f.follow(f.point, f.solver.dual, weight)
	return float64(*r.weight * gap)
}
