// Package hindsight finds the expert and the fixed mix that would have lost least over a whole table.
//
// A sleeper is given the mean forecast of the experts that are awake. Every expert and mix is then
// scored on the same rounds, and the search for the best mix stays convex.
package hindsight

import (
	"fmt"
	"slices"

	"github.com/weighvane/weighvane/internal/base/vec"
	"github.com/weighvane/weighvane/internal/model"
)

// Past these limits the best mix is not sought.
const (
	maxNumbers = 32 << 20
	maxExperts = 500
	// A search takes time by the cube of the experts, however few the rounds. Cubes are counted for
	// the histories that have fewer rounds than experts, and over manyExperts of those.
	maxCubes    = 1 << 30
	manyExperts = 100
)

// Solver holds what the histories of all learners share.
type Solver struct {
	// NoMix says why no best mix can be given. It is empty while one can.
	NoMix string

	experts int
	losses  []loss // one for each quantile level, or just one
	levels  []*levelHistory
	room    int
	row     []float64
	columns []float64
	wolfe   wolfe
}

// NewSolver takes a loss, with its levels if it is pinball.
// Under zero_one the forecasts given to Add are the experts' losses.
func NewSolver(loss model.Loss, levels []float64, experts int) *Solver {
	b := &Solver{experts: experts, losses: lossesNamed(loss.Name, levels), room: maxNumbers, row: make([]float64, experts)}
	switch {
	case loss.Labels:
		b.NoMix = "the loss of a vote is not convex"
	case experts > maxExperts:
		b.NoMix = fmt.Sprintf("there are more than %d experts", maxExperts)
	default:
		b.columns = make([]float64, experts*block)
	}
	return b
}

// spend takes room for more numbers. When there is none, all that was kept for mixes is dropped.
func (b *Solver) spend(numbers int) bool {
	if b.NoMix != "" {
		return false
	}
	b.room -= numbers
	if b.room >= 0 {
		return true
	}
	b.NoMix = fmt.Sprintf("finding it would hold more than %d MiB of this table in memory", maxNumbers*8>>20)
	for _, s := range b.levels {
		s.gram, s.rows = nil, nil
	}
	return false
}

// Close is for when all rounds have been added. It gives up the mixes if they would take too long.
func (b *Solver) Close() {
	cubes := 0
	for _, s := range b.levels {
		if s.rows != nil && s.rows.count < b.experts && b.experts > manyExperts {
			cubes += b.experts * b.experts * b.experts
		}
	}
	if cubes > maxCubes && b.NoMix == "" {
		b.NoMix = fmt.Sprintf("finding it among %d experts for each of so many short series would take too long", b.experts)
	}
}

// History is the record of one learner.
type History struct {
	solver *Solver
	levels []levelHistory
}

// levelHistory is the history of one learner at one level.
type levelHistory struct {
	totals []float64 // each expert's loss
	gram   *gram     // for squared loss
	rows   *rows     // for the others
}

// Open starts the history of a learner.
func (b *Solver) Open() *History {
	h := &History{solver: b, levels: make([]levelHistory, len(b.losses))}
	for level := range h.levels {
		s := &h.levels[level]
		s.totals, b.levels = make([]float64, b.experts), append(b.levels, s)
		if loss := &b.losses[level]; !loss.squared {
			s.rows = &rows{loss: loss, experts: b.experts}
		} else if b.NoMix == "" {
			s.gram = &gram{experts: b.experts}
		}
	}
	return h
}

// Add records a round. The forecasts come level after level, each with a number for every expert.
func (h *History) Add(forecasts []float64, awake []bool, outcome float64) {
	b := h.solver
	for level := range h.levels {
		s, loss, row := &h.levels[level], &b.losses[level], b.row
		copy(row, forecasts[level*b.experts:])
		if slices.Contains(awake, false) {
			standIn(row, awake)
		}
		target := loss.restate(row, outcome)
		if loss.squared {
			totals := s.totals[:len(row)]
			for i, miss := range row {
				totals[i] += miss * miss
			}
			if s.gram != nil {
				s.gram.add(b, row)
			}
			continue
		}
		for i, x := range row {
			s.totals[i] += loss.exact(x, target)
		}
		if b.NoMix == "" {
			s.rows.add(b, row, target)
		}
	}
}

func standIn(row []float64, awake []bool) {
	sum, count := 0.0, 0.0
	for i, x := range row {
		if awake[i] {
			sum, count = sum+x, count+1
		}
	}
	for i := range row {
		if !awake[i] {
			row[i] = sum / count
		}
	}
}

// ExpertLosses returns each expert's total loss so far; for quantiles, the mean over the levels.
func (h *History) ExpertLosses() []float64 {
	losses := make([]float64, h.solver.experts)
	for _, s := range h.levels {
		for i, total := range s.totals {
			losses[i] += total / float64(len(h.levels))
		}
	}
	return losses
}

// Choice is a fixed mix with its total loss. For quantiles each level has its own mix, and both
// figures are means over the levels.
type Choice struct {
	Weights []float64
	Loss    float64
}

// BestExpert returns the single expert with the least loss, as a mix.
func (h *History) BestExpert() Choice { return h.choose((*levelHistory).bestExpert) }

// BestMix returns the mix with the least loss. The solver's NoMix must be empty.
func (h *History) BestMix() Choice { return h.choose(h.solver.bestMix) }

func (h *History) choose(best func(*levelHistory) Choice) Choice {
	mean, count := Choice{Weights: make([]float64, h.solver.experts)}, float64(len(h.levels))
	for level := range h.levels {
		choice := best(&h.levels[level])
		mean.Loss += choice.Loss / count
		for i, weight := range choice.Weights {
			mean.Weights[i] += weight
		}
	}
	vec.Scale(mean.Weights, mean.Weights, 1/count)
	return mean
}

func (s *levelHistory) bestExpert() Choice {
	best := Choice{Weights: make([]float64, len(s.totals)), Loss: slices.Min(s.totals)}
	best.Weights[slices.Index(s.totals, best.Loss)] = 1
	return best
}

func (b *Solver) bestMix(s *levelHistory) Choice {
	single := s.bestExpert()
	var f objective = s.rows
	var weights []float64
	if s.gram != nil {
		// A copy takes the sums that a short series has not needed so far, and they go with it.
		g := *s.gram
		g.sums = slices.Clone(g.sums)
		g.flush(b.columns)
		f, weights = &g, b.quickMix(&g, slices.Index(single.Weights, 1))
	}
	if weights == nil {
		weights = minimize(f, len(s.totals), single.Loss)
	}
	mix := Choice{Weights: weights, Loss: f.value(weights, 0)}
	if !(mix.Loss < single.Loss) {
		return single
	}
	// The search stays inside the simplex, so it leaves a trace of weight on unused experts.
	for i, weight := range weights {
		if weight < 1e-7 {
			weights[i] = 0
		}
	}
	vec.Scale(weights, weights, 1/vec.Sum(weights))
	return mix
}

// quickMix returns nil where the slower search is needed. Of several mixes that are equally good, the
// search finds the most even, which is worth its time unless there are many experts or many short series.
func (b *Solver) quickMix(g *gram, best int) []float64 {
	const manyHistories = 100
	weights, unique := b.wolfe.solve(g.sums, b.experts, best)
	manyShort := g.rounds <= b.experts && (b.experts > manyExperts || len(b.levels) > manyHistories)
	if unique || manyShort || g.sums[best*b.experts+best] == 0 {
		return weights
	}
	return nil
}
