package aggregator

import (
	"fmt"
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/base/vec"
)

// panel is what a rule knows about each expert: a few columns of numbers in one allocation, and
// the prior. Column 0 is not stored: it caches the weights with everyone awake, or is scratch.
type panel struct {
	cells    []float64
	prior    []float64 // in any unit; nil when every expert has 1
	decay    float64
	size     int32
	gradient bool
}

var errForgets = fmt.Errorf("%w: a half-life forgets rounds that regret still counts", ErrNoBound)

func newPanel(experts, columns int, s *settings) panel {
	p := panel{cells: make([]float64, experts*columns), decay: s.decay(), size: int32(experts), gradient: s.gradient}
	if s.prior != nil {
		p.prior = make([]float64, experts)
		vec.Scale(p.prior, s.prior, float64(experts)/vec.Sum(s.prior))
	}
	return p
}

func (p *panel) experts() int { return int(p.size) }

func (p *panel) column(k int) []float64 { return p.cells[k*p.experts():][:p.size] }

func (p *panel) work() []float64 { return p.cells[:p.size] }

// logExperts is the ln d of the learning rates, kept above 0 for a lone expert.
func (p *panel) logExperts() float64 {
	if p.experts() < len(smallLogs) {
		return smallLogs[p.size]
	}
	return vec.Log(float64(p.size))
}

var smallLogs = func() (logs [64]float64) {
	for d := range logs {
		logs[d] = vec.Log(float64(max(d, 2)))
	}
	return logs
}()

func (p *panel) mass(expert int) float64 {
	if p.prior == nil {
		return 1
	}
	return p.prior[expert]
}

func (p *panel) totalMass() float64 {
	if p.prior == nil {
		return float64(p.size)
	}
	return vec.Sum(p.prior)
}

// share is the expert's part of the prior, π.
func (p *panel) share(expert int) float64 { return p.mass(expert) / p.totalMass() }

// surprise is ln(1/π) for the expert.
func (p *panel) surprise(expert int) float64 { return vec.Log(p.totalMass() / p.mass(expert)) }

// priorWeights writes the prior's weights for the awake experts.
func (p *panel) priorWeights(dst []float64, awake []bool) {
	for i := range dst {
		dst[i] = p.mass(i)
	}
	fillSleepers(dst, awake, 0)
	rescaleToOne(dst)
}

// add appends an expert with the mean prior mass and these values from column 1 on.
func (p *panel) add(values ...float64) {
	if p.prior != nil {
		p.prior = append(p.prior, p.totalMass()/float64(p.size))
	}
	cells := make([]float64, 0, (len(values)+1)*(p.experts()+1))
	cells = append(append(cells, p.work()...), 0)
	for k, value := range values {
		cells = append(append(cells, p.column(k+1)...), value)
	}
	p.cells, p.size = cells, p.size+1
}

func (p *panel) drop(expert int) {
	if p.prior != nil {
		p.prior = slices.Delete(p.prior, expert, expert+1)
	}
	for at := len(p.cells) - p.experts() + expert; at >= 0; at -= p.experts() {
		p.cells = slices.Delete(p.cells, at, at+1)
	}
	p.size--
}

// signal returns the vector that the rule learns from, and whether the rule's own loss is the
// weighted mean of that vector. If not, it is the round's MixLoss.
func (p *panel) signal(round *Round) (losses []float64, linear bool) {
	if p.gradient && round.Gradient != nil {
		return round.Gradient[:p.size], true
	}
	return round.Losses[:p.size], round.Gradient == nil
}

// charge returns the signal, its mean under the weights, and the rule's own loss.
func (p *panel) charge(round *Round, weights []float64) (losses []float64, mean, own float64) {
	losses, linear := p.signal(round)
	mean = vec.Dot(weights, losses)
	if linear {
		return losses, mean, mean
	}
	return losses, mean, round.MixLoss
}

const (
	panelFormat = 1
	// No sum of legal losses or their squares comes near largestStored.
	largestStored = 1e300
)

// save appends the prior, the columns from 1 on, and the rule's other numbers.
func (p *panel) save(b []byte, numbers ...*float64) []byte {
	w := codec.Writer(b)
	w.Uint(panelFormat)
	w.Bool(p.prior != nil)
	w.Floats(p.prior)
	w.Floats(p.cells[p.size:])
	for _, number := range numbers {
		w.Float(*number)
	}
	return w
}

// load reads what save wrote.
func (p *panel) load(data []byte, numbers ...*float64) error {
	r := codec.NewReader(data)
	r.Require(r.Uint() == panelFormat)
	p.prior = nil
	if r.Bool() {
		p.prior = make([]float64, p.size)
		r.Floats(p.prior)
		r.Require(checkPrior(p.prior, p.experts()) == nil)
	}
	cells := p.cells[p.size:]
	r.Floats(cells)
	for _, cell := range cells {
		r.Require(math.Abs(cell) <= largestStored)
	}
	for _, number := range numbers {
		*number = r.Float()
		r.Require(math.Abs(*number) <= largestStored)
	}
	if err := r.Close(); err != nil {
		return p.misfit(err)
	}
	return nil
}

func (p *panel) misfit(err error) error {
	return fmt.Errorf("%w, or is not that of this rule with %d experts", err, p.size)
}

func everyone(awake []bool) bool { return !slices.Contains(awake, false) }

func takesPart(awake []bool, expert int) bool { return awake == nil || awake[expert] }

func fillSleepers(dst []float64, awake []bool, value float64) {
	for i, up := range awake {
		if !up {
			dst[i] = value
		}
	}
}

// lossRange returns the least and the greatest loss among the awake.
func lossRange(losses []float64, awake []bool) (least, greatest float64) {
	if everyone(awake) {
		return vec.Range(losses)
	}
	least, greatest = math.Inf(1), math.Inf(-1)
	for i, loss := range losses {
		if awake[i] {
			least, greatest = min(least, loss), max(greatest, loss)
		}
	}
	return least, greatest
}

// awakeWeights writes all's weights for the awake alone, and returns their part of the whole.
func awakeWeights(dst, all []float64, awake []bool) float64 {
	if !everyone(awake) {
		copy(dst, all)
		fillSleepers(dst, awake, 0)
		all = dst
	}
	sum := vec.Sum(all)
	vec.Scale(dst, all, 1/sum)
	return sum
}

// rescaleToOne divides x by its sum.
func rescaleToOne(x []float64) { awakeWeights(x, x, nil) }

func noneNegative(x ...float64) bool {
	return !slices.ContainsFunc(x, func(v float64) bool { return v < 0 })
}

func onSimplex(weights []float64) bool {
	return noneNegative(weights...) && math.Abs(vec.Sum(weights)-1) < 1e-6
}
