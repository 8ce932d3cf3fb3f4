package hindsight

import (
	"gonum.org/v1/gonum/floats"

	"github.com/weighvane/weighvane/internal/base/vec"
)

// objective is the total loss of a fixed mix. Rounding its kinks may raise it by at most slack.
type objective interface {
	value(weights []float64, slack float64) float64
	// derive adds the gradient, and the upper triangle of the Hessian row by row, to zeroed slices.
	// It returns the value.
	derive(gradient, hessian, weights []float64, slack float64) float64
}

// block is how many rounds are gathered by expert, so that sums of products are vector operations.
const block = 32

// gram sums the products of the experts' errors, which is all that squared loss needs of the rounds.
// It takes memory as rounds come, since a table may have very many learners with a few rounds each.
type gram struct {
	experts, rounds int
	sums            []float64 // the upper triangle of a square; nil before the first flush
	errors          []float64 // of the rounds since the last flush, one round after another
}

// add takes room from the solver as it grows, and drops the round if there is none.
func (g *gram) add(b *Solver, errors []float64) {
	g.rounds++
	if g.rounds <= block && !b.spend(g.experts) || g.rounds == block && !b.spend(g.experts*g.experts) {
		return
	}
	g.errors = append(g.errors, errors...)
	if g.rounds%block == 0 {
		g.flush(b.columns)
	}
}

// flush needs room for a block of each expert.
func (g *gram) flush(columns []float64) {
	if g.sums == nil {
		g.sums = make([]float64, g.experts*g.experts)
	}
	filled := len(g.errors) / g.experts
	for round := range filled {
		for i, miss := range g.errors[round*g.experts:][:g.experts] {
			columns[i*block+round] = miss
		}
	}
	for i := 0; i < g.experts && filled > 0; i++ {
		for j := i; j < g.experts; j++ {
			g.sums[i*g.experts+j] += vec.Dot(columns[i*block:][:filled], columns[j*block:])
		}
	}
	g.errors = g.errors[:0]
}

func (g *gram) value(weights []float64, _ float64) float64 {
	total := 0.0
	for i, weight := range weights {
		row := g.sums[i*g.experts+i:]
		total += weight * (2*vec.Dot(weights[i:], row) - weight*row[0])
	}
	return max(total, 0)
}

func (g *gram) derive(gradient, hessian, weights []float64, _ float64) float64 {
	value := g.value(weights, 0)
	vec.Scale(hessian, g.sums, 2)
	for i := range weights {
		for j, weight := range weights {
			gradient[i] += weight * hessian[min(i, j)*g.experts+max(i, j)]
		}
	}
	return value
}

// rows keeps every round. A page holds a block for each expert, and then one of outcomes.
type rows struct {
	loss    *loss
	experts int
	pages   [][]float64
	count   int
}

// add takes room from the solver for each new page, and drops the round if there is none.
func (r *rows) add(b *Solver, forecasts []float64, outcome float64) {
	at := r.count % block
	if size := (r.experts + 1) * block; at == 0 {
		if !b.spend(size) {
			return
		}
		r.pages = append(r.pages, make([]float64, size))
	}
	page := r.pages[len(r.pages)-1]
	for i, x := range forecasts {
		page[i*block+at] = x
	}
	page[r.experts*block+at] = outcome
	r.count++
}

// curves scores a mix on every round, and shows each page to visit with the loss's derivatives there.
func (r *rows) curves(weights []float64, slack float64, visit func(page, slopes, bends []float64)) (total float64) {
	mixes, slopes, bends, blur := make([]float64, block), make([]float64, block), make([]float64, block), slack/float64(r.count)
	for p, page := range r.pages {
		clear(mixes)
		for i, weight := range weights {
			floats.AddScaled(mixes, weight, page[i*block:][:block])
		}
		filled := min(r.count-p*block, block)
		for at, outcome := range page[r.experts*block:][:filled] {
			var value float64
			value, slopes[at], bends[at] = r.loss.curve(mixes[at], outcome, blur)
			total += value
		}
		visit(page, slopes[:filled], bends[:filled])
	}
	return total
}

func (r *rows) value(weights []float64, slack float64) float64 {
	return r.curves(weights, slack, func(_, _, _ []float64) {})
}

func (r *rows) derive(gradient, hessian, weights []float64, slack float64) float64 {
	scaled := make([]float64, block)
	return r.curves(weights, slack, func(page, slopes, bends []float64) {
		for i := range weights {
			column := page[i*block:][:len(slopes)]
			gradient[i] += vec.Dot(slopes, column)
			bent := floats.MulTo(scaled[:len(bends)], bends, column)
			for j := i; j < r.experts; j++ {
				hessian[i*r.experts+j] += vec.Dot(bent, page[j*block:])
			}
		}
	})
}
