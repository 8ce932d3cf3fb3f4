package convex

import "math"

// within is false for NaN.
func within(x, lo, hi float64) bool { return x >= lo && x <= hi }

func allWithin(x []float64, limit float64) bool {
	for _, v := range x {
		if !within(v, -limit, limit) {
			return false
		}
	}
	return true
}

// largest returns the ℓ∞ norm.
func largest(x []float64) float64 {
	size := 0.0
	for _, v := range x {
		size = max(size, math.Abs(v))
	}
	return size
}

func shift(x []float64, by float64) {
	for i := range x {
		x[i] += float64(by)
	}
}

// addScaled writes a + factor·b to dst, which may be either.
func addScaled(dst, a []float64, factor float64, b []float64) {
	for i := range dst {
		dst[i] = a[i] + float64(factor*b[i])
	}
}

// carve cuts one allocation into vectors of the same length.
func carve(length int, vectors ...*[]float64) {
	memory := make([]float64, length*len(vectors))
	for i, v := range vectors {
		*v = memory[i*length:][:length:length]
	}
}

func saturate(x, limit float64) float64 { return max(-limit, min(x, limit)) }
