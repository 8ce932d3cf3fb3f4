package aggregator

import (
	"math"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/base/vec"
)

// leastSquare stands in for the square of a regret so small that it would underflow.
const leastSquare = 1e-300

// mlpol weighs expert i by π·max(R,0)/(V+B), where R sums the regrets against it, V sums their
// squares and B is the largest square seen for any expert. Column 0 caches these scores.
type mlpol struct {
	panel
	peak   float64 // B
	budget float64 // at least the potential, Σ mass·max(R,0)²/(V+B)
	gate   outlierGate
}

func newMLPol(experts int, s *settings) (Rule, error) {
	return &mlpol{panel: newPanel(experts, 3, s), peak: leastSquare}, nil
}

func (m *mlpol) regrets() []float64   { return m.column(1) }
func (m *mlpol) variances() []float64 { return m.column(2) }

func (m *mlpol) refresh() {
	scores, variances := m.work(), m.variances()
	for i, regret := range m.regrets() {
		scores[i] = polyScore(regret, variances[i], m.peak)
	}
	m.applyPrior()
}

func polyScore(regret, variance, peak float64) float64 {
	return (regret + math.Abs(regret)) / 2 / (variance + peak)
}

func (m *mlpol) applyPrior() {
	for i, mass := range m.prior {
		m.work()[i] *= mass
	}
}

// weigh writes the weights, and returns the sum of the awake experts' scores.
func (m *mlpol) weigh(dst []float64, awake []bool) float64 {
	sum := awakeWeights(dst, m.work(), awake)
	if sum < leastSquare {
		m.priorWeights(dst, awake)
	}
	return sum
}

func (m *mlpol) Weights(dst []float64, awake []bool) { m.weigh(dst, awake) }

func (m *mlpol) Update(round *Round) {
	awake := round.Awake
	sum := m.weigh(m.work(), awake)
	losses, mean, own := m.charge(round, m.work())
	size := largestRegret(losses, awake, own)
	if !m.gate.admits(size) {
		m.refresh()
		return
	}
	// A round adds to the potential at most Σ mass·r²/(V+B), plus a cross term that is positive
	// only if the mix lost more than the mean of its experts.
	growth := float64(2 * sum * max(0, own-mean))
	record, before, decay := size*size > m.peak, m.peak, m.decay
	after := max(decay*before, size*size, leastSquare)
	d, prior := len(losses), m.prior
	scores, regrets, variances := m.work()[:d], m.regrets()[:d], m.variances()[:d]
	for i, loss := range losses {
		regret, variance := regrets[i], variances[i]
		if takesPart(awake, i) {
			r := own - loss
			added := r / (variance + before) * r
			if prior != nil {
				added *= prior[i]
			}
			growth += float64(added)
			regret, variance = float64(decay*regret)+r, float64(decay*variance)+float64(r*r)
			regrets[i], variances[i] = regret, variance
		}
		scores[i] = polyScore(regret, variance, after)
	}
	m.peak = after
	m.applyPrior()
	if record {
		// The old B understates this round, by any factor; the potential itself is the better limit.
		m.coverPotential()
	} else {
		m.budget += growth
	}
}

func (m *mlpol) coverPotential() { m.budget = max(m.budget, vec.Dot(m.work(), m.regrets())) }

// Bound solves mass·R²/(V+B) ≤ budget for R.
func (m *mlpol) Bound(expert int) (Bound, error) {
	if m.decay < 1 {
		return Bound{}, errForgets
	}
	proved := math.Sqrt(m.variances()[expert]+m.peak) * math.Sqrt(m.budget/m.mass(expert))
	return Bound{Proved: proved, Measured: m.gate.skipped}, nil
}

// Join gives the newcomer the mean V, and the head start in R that makes its score the mean one.
func (m *mlpol) Join() {
	variance := vec.Sum(m.variances()) / float64(m.size)
	m.add(vec.Sum(m.work())/m.totalMass()*(variance+m.peak), variance)
	m.refresh()
	m.coverPotential()
}

func (m *mlpol) Remove(expert int) { m.drop(expert) }

func (m *mlpol) stored() []*float64 {
	return []*float64{&m.peak, &m.budget, &m.gate.largest, &m.gate.relief, &m.gate.skipped}
}

func (m *mlpol) AppendBinary(b []byte) ([]byte, error) { return m.save(b, m.stored()...), nil }

func (m *mlpol) UnmarshalBinary(data []byte) error {
	if err := m.load(data, m.stored()...); err != nil {
		return err
	}
	if m.peak < leastSquare || m.budget < 0 || !noneNegative(m.variances()...) {
		return codec.ErrDamaged
	}
	m.refresh()
	return nil
}
