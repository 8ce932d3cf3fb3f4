package convex

import (
	"math"

	"github.com/weighvane/weighvane/internal/base/vec"
)

// cholesky is the factor L, with LLᵀ equal to some rows and the same columns of a matrix.
// It is written out here because a library's would not give the same bits on every CPU.
type cholesky struct {
	members []int
	lower   []float64 // row after row, each up to its diagonal
}

func newCholesky(size int) cholesky {
	return cholesky{members: make([]int, 0, size), lower: make([]float64, size*(size+1)/2)}
}

func (c *cholesky) row(k int) []float64 { return c.lower[k*(k+1)/2:][:k+1] }

// extend adds row and column i, unless the result would not be clearly positive definite.
func (c *cholesky) extend(matrix [][]float64, i int) bool {
	k := len(c.members)
	row := c.row(k)
	for at, j := range c.members {
		row[at] = matrix[i][j]
	}
	c.forward(row[:k])
	pivot := matrix[i][i] - vec.Dot(row[:k], row)
	if !(pivot > leastPivot*matrix[i][i]) {
		return false
	}
	row[k], c.members = math.Sqrt(pivot), append(c.members, i)
	return true
}

// retain factors anew the members whose weight is above 0.
func (c *cholesky) retain(matrix [][]float64, weights []float64) {
	members := c.members
	c.members = members[:0]
	for _, i := range members {
		if weights[i] > 0 {
			c.extend(matrix, i)
		}
	}
}

// forward replaces x by L⁻¹x.
func (c *cholesky) forward(x []float64) {
	for k := range x {
		row := c.row(k)
		x[k] = (x[k] - vec.Dot(row[:k], x)) / row[k]
	}
}

// solve replaces x by (LLᵀ)⁻¹x.
func (c *cholesky) solve(x []float64) {
	c.forward(x)
	for k := len(x) - 1; k >= 0; k-- {
		row := c.row(k)
		x[k] /= row[k]
		addScaled(x[:k], x, -x[k], row)
	}
}
