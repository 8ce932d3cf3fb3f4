// Package vec holds elementary functions and vector kernels that give the same bits on every CPU.
//
// Nothing here fuses a multiplication with an addition, and sums run over four interleaved lanes
// in a fixed order, so the portable code and the AVX2 code agree exactly. The purego build tag
// and GODEBUG=cpu.avx2=off both select the portable code. Vectors must hold no NaN.
package vec

import "math"

const (
	// ln 2 in two parts. The first is short enough for its product with any exponent to be exact.
	ln2High = 0x1.62e42fep-1
	ln2Low  = math.Ln2 - ln2High

	// Adding rounder leaves the nearest integer, plus the exponent bias, in the low bits.
	rounder = 0x1.8p52 + 1023

	// Between -expLimit and expLimit an exponential is a normal number.
	expLimit = 708
)

// (e^r - 1 - r)/r² for |r| ≤ ln(2)/2: its Taylor series, economized to degree 9.
const (
	expC0 = 0.5000000000000001
	expC1 = 0.1666666666666667
	expC2 = 0.04166666666662413
	expC3 = 0.008333333333326136
	expC4 = 0.001388888891721154
	expC5 = 0.00019841269874817515
	expC6 = 2.4801521299750923e-05
	expC7 = 2.75572554044176e-06
	expC8 = 2.7620086491464514e-07
	expC9 = 2.5105215165649368e-08
)

// Exp returns e^x, to about one unit in the last place.
func Exp(x float64) float64 {
	switch {
	case x >= -expLimit && x <= expLimit:
		return expNormal(x)
	case x > 2*expLimit:
		return math.Inf(1)
	case x < -2*expLimit:
		return 0
	case math.IsNaN(x):
		return x
	}
	root := expNormal(x / 2)
	return float64(root * root)
}

// expNormal is Exp for |x| ≤ expLimit. The assembly repeats it operation for operation.
func expNormal(x float64) float64 {
	biased := float64(x*math.Log2E) + rounder
	k := biased - rounder
	r := x - float64(k*ln2High) - float64(k*ln2Low)
	r2 := float64(r * r)
	p := float64(expC9*r) + expC8
	p = float64(p*r2) + (float64(expC7*r) + expC6)
	p = float64(p*r2) + (float64(expC5*r) + expC4)
	p = float64(p*r2) + (float64(expC3*r) + expC2)
	p = float64(p*r2) + (float64(expC1*r) + expC0)
	p = float64(p*r2) + r + 1
	return float64(p * math.Float64frombits(math.Float64bits(biased)<<52))
}

// Log returns the natural logarithm of x, to about one unit in the last place.
func Log(x float64) float64 {
	switch {
	case x == 0:
		return math.Inf(-1)
	case x < 0:
		return math.NaN()
	case !(x <= math.MaxFloat64):
		return x
	}
	m, exponent := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m, exponent = m+m, exponent-1
	}
	// ln(1+f) = 2 atanh(s) = f - s·(f - tail), where tail = Σ 2s^2n/(2n+1).
	f := m - 1
	s := f / (2 + f)
	z := float64(s * s)
	z2 := float64(z * z)
	tail := float64(2.0/21*z) + 2.0/19
	tail = float64(tail*z2) + (float64(2.0/17*z) + 2.0/15)
	tail = float64(tail*z2) + (float64(2.0/13*z) + 2.0/11)
	tail = float64(tail*z2) + (float64(2.0/9*z) + 2.0/7)
	tail = float64(tail*z2) + (float64(2.0/5*z) + 2.0/3)
	k := float64(exponent)
	return float64(k*ln2High) + (f - (float64(s*(f-float64(tail*z))) - float64(k*ln2Low)))
}

// Log1p returns ln(1+x), accurately also when x is near 0.
func Log1p(x float64) float64 {
	u := 1 + x
	if u <= 0 || u > math.MaxFloat64 {
		return Log(u)
	}
	return Log(u) + (x-(u-1))/u
}

// Pow returns x^y for x ≥ 0. Its relative error is about 1 + |y ln x| units in the last place.
func Pow(x, y float64) float64 {
	switch {
	case y == 0 || x == 1:
		return 1
	case y == 1:
		return x
	case y == 0.5:
		return math.Sqrt(x)
	}
	return Exp(float64(y * Log(x)))
}
