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
type gram struct {
	experts int
	sums    []float64 // the upper triangle of a square
	errors  []float64 // a block for each expert
	filled  int
}

func gramSize(experts int) int { return experts * (experts + block) }

func newGram(experts int) *gram {
	return &gram{experts: experts, sums: make([]float64, experts*experts), errors: make([]float64, experts*block)}
}

func (g *gram) add(errors []float64) {
	for i, miss := range errors {
		g.errors[i*block+g.filled] = miss
	}
	if g.filled++; g.filled == block {
		g.flush()
	}
}

func (g *gram) flush() {
	for i := 0; i < g.experts && g.filled > 0; i++ {
		for j := i; j < g.experts; j++ {
			g.sums[i*g.experts+j] += vec.Dot(g.errors[i*block:][:g.filled], g.errors[j*block:])
		}
	}
	g.filled = 0
}

func (g *gram) value(weights []float64, _ float64) float64 {
	g.flush()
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

// add takes room from the book for each new page, and drops the round if there is none.
func (r *rows) add(b *Book, forecasts []float64, outcome float64) {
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
