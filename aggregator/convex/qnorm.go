package convex

import (
	"fmt"
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/base/vec"
)

const (
	// maxQRows keeps a projection, which takes time cubic in the rows, to milliseconds.
	maxQRows = 256
	// leastPivot is the share of a diagonal entry that the rows above must leave unexplained.
	leastPivot = 1e-10
)

// QNorm is Ψ(w) = ½wᵀQw, for a symmetric, positive definite matrix of at most 256 rows, which it
// copies. Learners move least in the directions where Q is largest.
func QNorm(q [][]float64) (Regularizer, error) {
	size := len(q)
	if size < 1 || size > maxQRows {
		return nil, refuse("q", fmt.Errorf("must have from 1 to %d rows, not %d", maxQRows, size))
	}
	n := &qNorm{matrix: make([][]float64, size), whole: newCholesky(size), face: newCholesky(size)}
	carve(size, &n.scratch, &n.point, &n.target)
	for i, row := range q {
		if len(row) != size {
			return nil, refuse("q", fmt.Errorf("must be square, but row %d of %d has %d numbers", i+1, size, len(row)))
		}
		if !allWithin(row, farthest) || row[i] < 1/farthest {
			return nil, refuse("q", fmt.Errorf("must have numbers within ±%g and a diagonal of at least %g, unlike row %d", farthest, 1/farthest, i+1))
		}
		n.matrix[i] = slices.Clone(row)
		for j := range i {
			if math.Abs(row[j]-q[j][i]) > slack*math.Sqrt(row[i]*q[j][j]) {
				return nil, refuse("q", fmt.Errorf("must be symmetric, but row %d, column %d has %v and its mirror image %v", i+1, j+1, row[j], q[j][i]))
			}
			n.matrix[j][i] = row[j]
		}
		if !n.whole.extend(n.matrix, i) {
			return nil, refuse("q", fmt.Errorf("must be positive definite, and stops being so at row %d", i+1))
		}
	}
	return n, nil
}

type qNorm struct {
	matrix                 [][]float64
	whole                  cholesky
	face                   cholesky // of the coordinates that a projection has above 0
	scratch, point, target []float64
}

func (n *qNorm) Value(w []float64) float64 {
	n.multiply(w)
	return float64(max(vec.Dot(n.scratch, w), 0) / 2)
}

func (n *qNorm) multiply(w []float64) {
	for i, row := range n.matrix {
		n.scratch[i] = vec.Dot(row, w)
	}
}

func (n *qNorm) Mirror(dst, w []float64) {
	n.multiply(w)
	copy(dst, n.scratch)
}

func (n *qNorm) Unmirror(dst, v []float64) {
	copy(dst, v)
	n.whole.solve(dst)
}

func (n *qNorm) DualNorm(g []float64) float64 {
	copy(n.scratch, g)
	n.whole.forward(n.scratch)
	return euclidean{}.Norm(n.scratch)
}

func (*qNorm) Modulus() float64           { return 1 }
func (n *qNorm) Norm(w []float64) float64 { return math.Sqrt(2 * n.Value(w)) }

func (n *qNorm) simplexHeight(int) float64 {
	height := 0.0
	for i, row := range n.matrix {
		height = max(height, row[i]/2)
	}
	return height
}

// leadSimplex solves the quadratic program by the active-set method: from a corner, it frees the
// coordinate that gains most and moves to the best point of the larger face, until none gains.
func (n *qNorm) leadSimplex(v []float64) {
	shift(v, -vec.Max(v))
	first := slices.Index(v, 0)
	clear(n.point)
	n.point[first] = 1
	n.face.members = n.face.members[:0]
	n.face.extend(n.matrix, first)
	for range 10 * len(v) { // rounding could otherwise cycle
		entering := n.steepest(v)
		if entering < 0 || !n.face.extend(n.matrix, entering) {
			break
		}
		for !n.descend(v) {
			n.face.retain(n.matrix, n.point)
		}
	}
	vec.Scale(v, n.point, 1/vec.Sum(n.point))
}

// steepest returns the coordinate off the face toward which the objective improves most, or -1.
func (n *qNorm) steepest(v []float64) int {
	n.multiply(n.point)
	member := n.face.members[0]
	best, gain := -1, v[member]-n.scratch[member]+float64(1e-13*largest(n.scratch))
	for i := range v {
		if v[i]-n.scratch[i] > gain && !slices.Contains(n.face.members, i) {
			best, gain = i, v[i]-n.scratch[i]
		}
	}
	return best
}

// descend moves toward the best point of the face's plane. It reports false if a coordinate
// reached 0 on the way.
func (n *qNorm) descend(v []float64) bool {
	members := n.face.members
	target, ones := n.target[:len(members)], n.scratch[:len(members)]
	for k, i := range members {
		target[k], ones[k] = v[i], 1
	}
	n.face.solve(target)
	n.face.solve(ones)
	addScaled(target, target, (1-vec.Sum(target))/vec.Sum(ones), ones)
	step, blocked := 1.0, -1
	for k, i := range members {
		if target[k] < 0 {
			if reach := n.point[i] / (n.point[i] - target[k]); reach <= step {
				step, blocked = reach, i
			}
		}
	}
	for k, i := range members {
		n.point[i] = max(n.point[i]+float64(step*(target[k]-n.point[i])), 0)
	}
	if blocked >= 0 {
		n.point[blocked] = 0
	}
	return blocked < 0
}
