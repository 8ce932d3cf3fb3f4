// Package codec is the binary form of stored state: varints, exact floats and
// length-prefixed text. The reader never panics or over-allocates on damaged input.
package codec

import (
	"encoding"
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// ErrDamaged reports bytes that no writer in this package produced.
var ErrDamaged = errors.New("stored state is damaged")

// Writer appends values to a byte slice.
type Writer []byte

// Uint appends an unsigned integer.
func (w *Writer) Uint(v uint64) { *w = binary.AppendUvarint(*w, v) }

// Int appends a signed integer.
func (w *Writer) Int(v int64) { *w = binary.AppendVarint(*w, v) }

// Len appends a length or an index.
func (w *Writer) Len(n int) { w.Uint(uint64(n)) }

// Bool appends a flag.
func (w *Writer) Bool(v bool) {
	if v {
		*w = append(*w, 1)
	} else {
		*w = append(*w, 0)
	}
}

// Float appends every bit of v.
func (w *Writer) Float(v float64) { *w = binary.LittleEndian.AppendUint64(*w, math.Float64bits(v)) }

// Floats appends the values without their number, which the reader must know.
func (w *Writer) Floats(values []float64) {
	b := slices.Grow(*w, 8*len(values))
	for _, v := range values {
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(v))
	}
	*w = b
}

// Text appends a string with its length.
func (w *Writer) Text(s string) {
	w.Len(len(s))
	*w = append(*w, s...)
}

// Bytes appends bytes with their length.
func (w *Writer) Bytes(b []byte) {
	w.Len(len(b))
	*w = append(*w, b...)
}

// Texts appends strings with their number.
func (w *Writer) Texts(texts []string) {
	w.Len(len(texts))
	for _, text := range texts {
		w.Text(text)
	}
}

// List appends numbers with their number.
func (w *Writer) List(values []float64) {
	w.Len(len(values))
	w.Floats(values)
}

// Nested appends a value's binary form as Bytes would, without a buffer in between.
// The value's AppendBinary must not fail.
func (w *Writer) Nested(value encoding.BinaryAppender) {
	start := len(*w)
	*w, _ = value.AppendBinary(*w)
	var length [binary.MaxVarintLen64]byte
	n := binary.PutUvarint(length[:], uint64(len(*w)-start))
	*w = append(*w, length[:n]...)
	copy((*w)[start+n:], (*w)[start:])
	copy((*w)[start:], length[:n])
}

// Reader reads what a Writer wrote. After a failure every read gives zero, so
// callers check once, with Close.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader reads from data, which it does not copy.
func NewReader(data []byte) *Reader { return &Reader{rest: data} }

// Require marks the input as damaged unless ok.
func (r *Reader) Require(ok bool) {
	if !ok {
		r.rest, r.failed = nil, true
	}
}

// Failed reports whether any read so far has failed.
func (r *Reader) Failed() bool { return r.failed }

// Close returns ErrDamaged if a read failed or bytes are left over.
func (r *Reader) Close() error {
	if r.failed || len(r.rest) > 0 {
		return ErrDamaged
	}
	return nil
}

// Uint reads an unsigned integer.
func (r *Reader) Uint() uint64 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.Require(false)
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

// Int reads a signed integer.
func (r *Reader) Int() int64 {
	v, n := binary.Varint(r.rest)
	if n <= 0 {
		r.Require(false)
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

// Len reads the length of a list whose items take at least itemSize bytes each.
// It fails when the input is too short for them, so the result is safe to allocate.
func (r *Reader) Len(itemSize int) int {
	n := r.Uint()
	if n > uint64(len(r.rest)/itemSize) {
		r.Require(false)
		return 0
	}
	return int(n)
}

// Index reads an integer that must be below limit.
func (r *Reader) Index(limit int) int {
	n := r.Uint()
	if n >= uint64(limit) {
		r.Require(false)
		return 0
	}
	return int(n)
}

// Bool reads a flag.
func (r *Reader) Bool() bool { return r.Index(2) == 1 }

// Float reads one number.
func (r *Reader) Float() float64 {
	var v [1]float64
	r.Floats(v[:])
	return v[0]
}

// Floats fills dst.
func (r *Reader) Floats(dst []float64) {
	if len(r.rest) < 8*len(dst) {
		r.Require(false)
		clear(dst)
		return
	}
	for i := range dst {
		dst[i] = math.Float64frombits(binary.LittleEndian.Uint64(r.rest[8*i:]))
	}
	r.rest = r.rest[8*len(dst):]
}

// Bytes reads bytes. The result points into the input.
func (r *Reader) Bytes() []byte {
	n := r.Len(1)
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

// Text reads a string.
func (r *Reader) Text() string { return string(r.Bytes()) }

// Texts reads strings.
func (r *Reader) Texts() []string {
	var texts []string
	for range r.Len(1) {
		texts = append(texts, r.Text())
	}
	return texts
}

// List reads numbers.
func (r *Reader) List() []float64 {
	values := make([]float64, r.Len(8))
	r.Floats(values)
	return values
}
