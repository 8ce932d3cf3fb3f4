// Package input has the values that events carry, the limits on them, and the reasons for refusing one.
package input

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/weighvane/weighvane/internal/base/codec"
)

// Shape says what a Datum holds.
type Shape uint8

// The shapes of a Datum.
const (
	Absent Shape = iota
	Number
	Text
	List
)

// Datum is one forecast, outcome or feature.
type Datum struct {
	Shape  Shape
	Number float64
	// Text is set for Text, and for a Number that was written in quotes.
	Text []byte
	List []float64
}

// Named is a Datum with the name of its expert or feature.
type Named struct {
	Name []byte
	Datum
}

// Label returns the datum as a label. 1, 1.0, "1" and true are one label; "007" keeps its zeros.
func (d *Datum) Label() string {
	padded := len(d.Text) > 1 && d.Text[0] == '0' && d.Text[1] != '.'
	if d.Shape == Number && !padded {
		return strconv.FormatFloat(d.Number, 'f', -1, 64)
	}
	return string(d.Text)
}

// SpellsMissing reports whether the datum is the text that Java, R or a spreadsheet writes for a missing number.
func (d *Datum) SpellsMissing() bool {
	return d.Shape == Text && slices.ContainsFunc(missingWords, func(word []byte) bool { return bytes.EqualFold(word, d.Text) })
}

var missingWords = [][]byte{[]byte("NaN"), []byte("NA"), []byte("N/A"), []byte("#N/A"), []byte("<NA>")}

// FromLabel undoes Label, so that a label that came as a number is published as one.
func FromLabel(label string) Datum {
	x, err := strconv.ParseFloat(label, 64)
	if err == nil && math.Abs(x) <= math.MaxFloat64 && strconv.FormatFloat(x, 'f', -1, 64) == label {
		return Datum{Shape: Number, Number: x}
	}
	return Datum{Shape: Text, Text: []byte(label)}
}

// Clone returns a copy that shares no memory with d.
func (d *Datum) Clone() Datum {
	return Datum{Shape: d.Shape, Number: d.Number, Text: bytes.Clone(d.Text), List: slices.Clone(d.List)}
}

// Encode writes the stored form.
func (d *Datum) Encode(w *codec.Writer) {
	w.Uint(uint64(d.Shape))
	if d.Shape != Absent {
		w.Float(d.Number)
		w.Bytes(d.Text)
		w.List(d.List)
	}
}

// Decode reads what Encode wrote.
func (d *Datum) Decode(r *codec.Reader) {
	d.Shape = Shape(r.Index(int(List) + 1))
	if d.Shape != Absent {
		d.Number = r.Float()
		d.Text = bytes.Clone(r.Bytes())
		d.List = r.List()
	}
}
