package hindsight

import (
	"iter"

	"gonum.org/v1/gonum/floats"

	"github.com/weighvane/weighvane/internal/vec"
)

// objective is the total loss of a fixed mix. Rounding its kinks may raise it by at most slack.
type objective interface {
	value(weights []float64, slack float64) float64
	// derive adds the gradient, and the upper triangle of the Hessian row by row, to zeroed slices.
	derive(gradient, hessian, weights []float64, slack float64)
}

// gramBlock is how many rounds a gram gathers, so that its products are vector operations.
const gramBlock = 32

// gram sums the products of the experts' errors, which is all that squared loss needs of the rounds.
type gram struct {
	experts int
	sums    []float64 // the upper triangle of a square
	block   []float64 // gramBlock errors for each expert
	filled  int
}

func gramSize(experts int) int { return experts * (experts + gramBlock) }

func newGram(experts int) *gram {
	return &gram{experts: experts, sums: make([]float64, experts*experts), block: make([]float64, experts*gramBlock)}
}

func (g *gram) add(errors []float64) {
	for i, miss := range errors {
		g.block[i*gramBlock+g.filled] = miss
	}
	if g.filled++; g.filled == gramBlock {
		g.flush()
	}
}

func (g *gram) flush() {
	for i := 0; i < g.experts && g.filled > 0; i++ {
		for j := i; j < g.experts; j++ {
			g.sums[i*g.experts+j] += vec.Dot(g.block[i*gramBlock:][:g.filled], g.block[j*gramBlock:])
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

func (g *gram) derive(gradient, hessian, weights []float64, _ float64) {
	g.flush()
	vec.Scale(hessian, g.sums, 2)
	for i := range weights {
		for j, weight := range weights {
			gradient[i] += weight * hessian[min(i, j)*g.experts+max(i, j)]
		}
	}
}

// pageNumbers is the size at which rows start a new page, so that growing never copies much.
const pageNumbers = 1 << 14

// rows keeps every round, as its forecasts and then its outcome.
type rows struct {
	loss    *loss
	experts int
	pages   [][]float64
	count   float64
}

func (r *rows) add(forecasts []float64, outcome float64) {
	if len(r.pages) == 0 {
		r.pages = [][]float64{nil}
	} else if size := len(r.pages[len(r.pages)-1]); size >= pageNumbers {
		r.pages = append(r.pages, make([]float64, 0, size))
	}
	page := &r.pages[len(r.pages)-1]
	*page, r.count = append(append(*page, forecasts...), outcome), r.count+1
}

func (r *rows) all() iter.Seq2[[]float64, float64] {
	return func(yield func([]float64, float64) bool) {
		for _, page := range r.pages {
			for ; len(page) > 0; page = page[r.experts+1:] {
				if !yield(page[:r.experts], page[r.experts]) {
					return
				}
			}
		}
	}
}

func (r *rows) value(weights []float64, slack float64) float64 {
	total := 0.0
	for forecasts, outcome := range r.all() {
		value, _, _ := r.loss.curve(vec.Dot(weights, forecasts), outcome, slack/r.count)
		total += value
	}
	return total
}

func (r *rows) derive(gradient, hessian, weights []float64, slack float64) {
	for forecasts, outcome := range r.all() {
		_, slope, bend := r.loss.curve(vec.Dot(weights, forecasts), outcome, slack/r.count)
		floats.AddScaled(gradient, slope, forecasts)
		for i, x := range forecasts {
			floats.AddScaled(hessian[i*r.experts+i:(i+1)*r.experts], bend*x, forecasts[i:])
		}
	}
}
