package bandit

import "github.com/weighvane/weighvane/internal/base/vec"

// symmetric is a symmetric matrix, held as its lower triangle row after row, so that it grows
// by appending.
type symmetric []float64

func triangle(size int) int { return size * (size + 1) / 2 }

func (s symmetric) row(i int) []float64 { return s[triangle(i):triangle(i+1)] }

func (s symmetric) at(i, j int) *float64 { return &s[triangle(max(i, j))+min(i, j)] }

// quadratic returns xᵀSx.
func (s symmetric) quadratic(x []float64) float64 {
	sum := 0.0
	for i, v := range x {
		if v != 0 {
			row := s.row(i)
			sum += float64(v * (float64(2*vec.Dot(row, x)) - float64(row[i]*v)))
		}
	}
	return sum
}

// multiply writes Sx to dst.
func (s symmetric) multiply(dst, x []float64) {
	for i, v := range x {
		row := s.row(i)
		dst[i] = vec.Dot(row, x)
		if v != 0 {
			addScaled(dst, row[:i], v)
		}
	}
}

// addOuter adds factor·xxᵀ.
func (s symmetric) addOuter(x []float64, factor float64) {
	for i, v := range x {
		if v != 0 {
			addScaled(s.row(i), x[:i+1], factor*v)
		}
	}
}

// clearColumn sets a row and its column to 0.
func (s symmetric) clearColumn(column, size int) {
	for i := range size {
		*s.at(i, column) = 0
	}
}

// invert replaces a positive definite matrix with its inverse, by Goodnight's sweep operator.
// scratch has the matrix's size.
func (s symmetric) invert(scratch []float64) {
	for j := range scratch {
		for i := range scratch {
			scratch[i] = *s.at(i, j)
		}
		pivot := max(scratch[j], leastPenalty)
		s.addOuter(scratch, -1/pivot)
		for i, v := range scratch {
			*s.at(i, j) = v / pivot
		}
		*s.at(j, j) = -1 / pivot
	}
	vec.Scale(s, s, -1)
}

// addScaled adds factor·x to the start of dst.
func addScaled(dst, x []float64, factor float64) {
	dst = dst[:len(x)]
	for i, v := range x {
		dst[i] += float64(factor * v)
	}
}
