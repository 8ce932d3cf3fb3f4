package wire

import (
	"math"
	"math/bits"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Between these, JSON has no exponent, and shortestDecimal is exact in 128 bits.
const (
	leastPlain = 1e-6
	plainLimit = 1 << 52
)

const fractionBits = 52

// appendNumber gives the text that jsontext does. Numbers are most of the cost of an output, and
// those of an ordinary size need much less work than the general method.
func appendNumber(dst []byte, x float64) []byte {
	size := math.Abs(x)
	switch isPowerOfTwo := math.Float64bits(x)<<(64-fractionBits) == 0; {
	case x == 0:
		return append(dst, '0') // never -0
	case !(leastPlain <= size && size < plainLimit) || isPowerOfTwo:
		return jsontext.AppendFloat(dst, x, 64)
	case x < 0:
		dst = append(dst, '-')
	}
	digits, decimals := shortestDecimal(size)
	var buffer [20]byte
	text := strconv.AppendUint(buffer[:0], digits, 10)
	if whole := len(text) - decimals; whole > 0 {
		dst = append(dst, text[:whole]...)
		if decimals == 0 {
			return dst
		}
		return append(append(dst, '.'), text[whole:]...)
	}
	return append(append(dst, "0.00000"[:2+decimals-len(text)]...), text...)
}

var powersOfFive = func() (powers [23]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 5 * powers[i-1]
	}
	return powers
}()

// shortestDecimal returns the shortest digits/10^decimals that reads back as x, and of several the
// nearest. x must be in the plain range, and no power of two, so that its neighbours are equally far.
func shortestDecimal(x float64) (digits uint64, decimals int) {
	raw := math.Float64bits(x)
	mantissa, halvings := raw&(1<<fractionBits-1)|1<<fractionBits, 1075-int(raw>>fractionBits)
	// With so many decimals, the numbers that round to x span at least 1 and under 10 in the last
	// place. The factor is log10(2).
	decimals = halvings*78913>>18 + 1
	shift := uint(halvings-decimals+1) & 63
	scale := func(halves uint64) (whole, fraction uint64) {
		high, low := bits.Mul64(halves, powersOfFive[decimals])
		return high<<(64-shift) | low>>shift, low << (64 - shift)
	}
	// The span's ends are never whole, since they are odd numbers over a power of two.
	below, _ := scale(2*mantissa - 1)
	above, _ := scale(2*mantissa + 1)
	if tens := above / 10; 10*tens > below {
		return trimZeros(tens, decimals-1)
	}
	digits, fraction := scale(2 * mantissa)
	if fraction > 1<<63 || fraction == 1<<63 && digits%2 == 1 {
		digits++
	}
	return digits, decimals
}

func trimZeros(digits uint64, decimals int) (uint64, int) {
	for decimals >= 4 && digits%10_000 == 0 {
		digits /= 10_000
		decimals -= 4
	}
	for decimals > 0 && digits%10 == 0 {
		digits /= 10
		decimals--
	}
	return digits, decimals
}
