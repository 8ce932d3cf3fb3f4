package codec

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// A packed list starts with a byte that says how it is laid out. Below asDecimals it is how many
// leading bytes the numbers share, which are written once. From there on it counts decimal places,
// and the numbers are written as integers.
const asDecimals = 9

var decimalScales = [...]float64{1, 10, 100, 1e3, 1e4, 1e5, 1e6}

// Packed appends every bit of the values, as Floats does, but in fewer bytes if they have few
// decimals or are of a like size. It takes several times as long.
func (w *Writer) Packed(values []float64) {
	if len(values) == 0 {
		return
	}
	for places, scale := range decimalScales {
		if slices.ContainsFunc(values, func(v float64) bool { return !isDecimal(v, scale) }) {
			continue
		}
		w.Len(asDecimals + places)
		for _, v := range values {
			w.Int(int64(math.Round(v * scale)))
		}
		return
	}
	var differing uint64
	for _, v := range values {
		differing |= math.Float64bits(v) ^ math.Float64bits(values[0])
	}
	shared := bits.LeadingZeros64(differing) / 8
	w.Len(shared)
	w.Float(values[0])
	for _, v := range values[1:] {
		w.Float(v)
		*w = (*w)[:len(*w)-shared]
	}
}

// isDecimal reports whether v comes back, bit for bit, from an integer shorter than itself.
func isDecimal(v, scale float64) bool {
	scaled := math.Round(v * scale)
	return math.Abs(scaled) < 1<<41 && math.Float64bits(float64(int64(scaled))/scale) == math.Float64bits(v)
}

// Packed fills dst.
func (r *Reader) Packed(dst []float64) {
	if len(dst) == 0 {
		return
	}
	layout := r.Index(asDecimals + len(decimalScales))
	if layout >= asDecimals {
		for i := range dst {
			dst[i] = float64(r.Int()) / decimalScales[layout-asDecimals]
		}
		return
	}
	var number [8]byte
	size := len(number)
	for i := range dst {
		r.Require(len(r.rest) >= size)
		r.rest = r.rest[copy(number[:size], r.rest):]
		dst[i] = math.Float64frombits(binary.LittleEndian.Uint64(number[:]))
		size = len(number) - layout
	}
}
