package wire

import (
	"encoding/binary"
	"math"
	"math/bits"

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
	return appendDecimal(dst, digits, decimals)
}

// appendDecimal appends digits/10^decimals, without needless zeros. Digits must have 16 or 17
// places, and decimals be at most 22.
func appendDecimal(dst []byte, digits uint64, decimals int) []byte {
	const places, zeros = 24, 0x3030303030303030
	top, middle, low := digits/1e16, spreadDigits(digits/1e8%1e8), spreadDigits(digits%1e8)
	var text [places]byte
	binary.LittleEndian.PutUint64(text[0:], zeros|top<<56)
	binary.LittleEndian.PutUint64(text[8:], zeros|middle)
	binary.LittleEndian.PutUint64(text[16:], zeros|low)
	point := places - decimals
	first, end := min(8-int(min(top, 1)), point-1), places-bits.LeadingZeros64(low)/8
	if low == 0 {
		end -= bits.LeadingZeros64(middle) / 8
	}
	dst = append(dst, text[first:point]...)
	if end <= point {
		return dst
	}
	return append(append(dst, '.'), text[point:end]...)
}

// spreadDigits gives each of a number's eight digits a byte, the first digit the lowest. Each step
// halves every lane at once, and its multiplication and shift are a division by 100, then by 10.
func spreadDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	hundreds := fours * 10486 >> 20 & 0x0000007f0000007f
	twos := hundreds | (fours-100*hundreds)<<16
	tens := twos * 103 >> 10 & 0x000f000f000f000f
	return tens | (twos-10*tens)<<8
}

var powersOfFive = func() (powers [23]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 5 * powers[i-1]
	}
	return powers
}()

// shortestDecimal returns, padded with zeros, the shortest digits/10^decimals that reads back as x, and of
// several the nearest. x must be in the plain range, and no power of two, so that its neighbours are equally far.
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
		return 10 * tens, decimals
	}
	digits, fraction := scale(2 * mantissa)
	if fraction > 1<<63 || fraction == 1<<63 && digits%2 == 1 {
		digits++
	}
	return digits, decimals
}
