package engine

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/weighvane/weighvane/internal/base/codec"
)

// probabilitySlack is how far from 1 class probabilities may sum, as rounded ones do.
const probabilitySlack = 0.02

// checkNumber returns the complaint about one number of the named field, if there is one.
func (m *model) checkNumber(x float64) *Fault {
	switch {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return Faultf(OutOfRange, "is not a finite number")
	case m.ranged:
		return nil
	case m.probabilistic() && (x < 0 || x > 1):
		return Faultf(OutOfRange, "%g is not a probability", x)
	case math.Abs(x) > MaxMagnitude:
		return Faultf(OutOfRange, "%g is beyond ±%g; set range to clamp such values instead", x, MaxMagnitude)
	}
	return nil
}

// clamp brings a number into the model's range, if it has one, and counts when it had to.
func (m *model) clamp(x float64) float64 {
	if !m.ranged || m.low <= x && x <= m.high {
		return x
	}
	m.Clamps++
	return min(max(x, m.low), m.high)
}

// checkForecast returns the form and width of one expert's forecast, which must not be absent.
func (m *model) checkForecast(d *Datum) (form, int, *Fault) {
	switch {
	case m.form == labelForm:
		return labelForm, 1, checkLabel(d)
	case m.form == quantileForm:
		if d.Shape != List || len(d.List) != len(m.heads) {
			return 0, 0, Faultf(InvalidField, "must be a list of %d numbers, one for each of quantiles", len(m.heads))
		}
		return quantileForm, len(d.List), m.checkNumbers(d.List)
	case m.probabilistic() && (d.Shape == List || m.settings.Classes != nil):
		return classForm, len(d.List), m.checkProbabilities(d.List)
	case d.Shape != Number:
		return 0, 0, Faultf(InvalidField, "must be a number with loss %s", m.lossName)
	case m.lossName == "log_wealth" && d.Number < 0:
		return 0, 0, Faultf(OutOfRange, "%g is not a price ratio, which cannot be negative", d.Number)
	}
	return numberForm, 1, m.checkNumber(d.Number)
}

func checkLoss(d *Datum) *Fault {
	if d.Shape != Number {
		return Faultf(InvalidField, "must be a number")
	}
	if !(0 <= d.Number && d.Number <= 1) {
		return Faultf(OutOfRange, "%g is outside [0, 1]", d.Number)
	}
	return nil
}

func (m *model) checkNumbers(list []float64) *Fault {
	for _, x := range list {
		if fault := m.checkNumber(x); fault != nil {
			return fault
		}
	}
	return nil
}

func (m *model) checkProbabilities(list []float64) *Fault {
	if n := len(m.settings.Classes); n > 0 && len(list) != n {
		return Faultf(InvalidField, "must be a list of %d probabilities, one for each of classes", n)
	}
	if len(list) < 2 || len(list) > maxWidth {
		return Faultf(InvalidField, "must list the probabilities of 2 to %d classes", maxWidth)
	}
	sum := 0.0
	for _, x := range list {
		if !(0 <= x && x <= 1) {
			return Faultf(OutOfRange, "%g is not a probability", x)
		}
		sum += x
	}
	if math.Abs(sum-1) > probabilitySlack {
		return Faultf(OutOfRange, "the probabilities sum to %.4g, not 1", sum)
	}
	return nil
}

func checkLabel(d *Datum) *Fault {
	switch {
	case d.Shape == List:
		return Faultf(InvalidField, "must be a label, not a list")
	case len(d.Text) > MaxNameBytes:
		return Faultf(TooLarge, "a label can have at most %d bytes", MaxNameBytes)
	case d.Shape == Number && (math.IsNaN(d.Number) || math.IsInf(d.Number, 0)):
		return Faultf(OutOfRange, "is not a finite number")
	}
	return nil
}

// label returns a label's text. 1, 1.0, "1" and true are one label; "007" keeps its zeros.
func (d *Datum) label() string {
	padded := len(d.Text) > 1 && d.Text[0] == '0' && d.Text[1] != '.'
	if d.Shape == Number && !padded {
		return strconv.FormatFloat(d.Number, 'f', -1, 64)
	}
	return string(d.Text)
}

// labelDatum publishes a label as a number if that is what it was.
func labelDatum(label string) Datum {
	x, err := strconv.ParseFloat(label, 64)
	if err == nil && math.Abs(x) <= math.MaxFloat64 && strconv.FormatFloat(x, 'f', -1, 64) == label {
		return Datum{Shape: Number, Number: x}
	}
	return Datum{Shape: Text, Text: []byte(label)}
}

// checkOutcome checks what can be checked before the round's forecasts are known.
func (m *model) checkOutcome(d *Datum) *Fault {
	var fault *Fault
	switch {
	case d.Shape == Absent && m.lossName == "log_wealth":
	case d.Shape == Absent:
		return Faultf(NoValue, "value: an outcome needs one; a missing value is never read as 0")
	case m.form == labelForm:
		fault = checkLabel(d)
	case m.settings.Classes != nil:
		if m.classOf(d, len(m.settings.Classes)) < 0 {
			fault = Faultf(InvalidField, "must be one of classes %q, or its position from 0", m.settings.Classes)
		}
	case d.Shape != Number && m.probabilistic():
		fault = Faultf(InvalidField, "must be the position, from 0, of the class that came true; set classes to give its name instead")
	case d.Shape != Number:
		fault = Faultf(InvalidField, "must be a number")
	case m.probabilistic() && m.classOf(d, maxWidth) >= 0:
	default:
		fault = m.checkNumber(d.Number)
	}
	return fault.of("value")
}

// checkOutcomeFits checks an outcome against the forecasts that it is to judge.
func (m *model) checkOutcomeFits(d *Datum, f form, width int) *Fault {
	switch {
	case f == classForm && m.classOf(d, width) < 0:
		return Faultf(OutOfRange, "value: must be the position, from 0, of one of the %d classes that were forecast", width)
	case f == numberForm && m.probabilistic():
		return m.checkNumber(d.Number).of("value")
	}
	return nil
}

// classOf returns the position of the class that an outcome names, or -1.
func (m *model) classOf(d *Datum, classes int) int {
	if m.settings.Classes != nil && d.Shape != List {
		if class := slices.Index(m.settings.Classes, d.label()); class >= 0 {
			return class
		}
	}
	if d.Shape == Number && d.Number == math.Trunc(d.Number) && 0 <= d.Number && d.Number < float64(classes) {
		return int(d.Number)
	}
	return -1
}

// of names the field that a fault, which may be nil, is about.
func (f *Fault) of(field string) *Fault {
	if f == nil {
		return nil
	}
	return &Fault{Reason: f.Reason, Detail: field + ": " + f.Detail}
}

func (d *Datum) clone() Datum {
	return Datum{Shape: d.Shape, Number: d.Number, Text: bytes.Clone(d.Text), List: slices.Clone(d.List)}
}

func (d *Datum) encode(w *codec.Writer) {
	if w.Uint(uint64(d.Shape)); d.Shape != Absent {
		w.Float(d.Number)
		w.Bytes(d.Text)
		w.List(d.List)
	}
}

func (d *Datum) decode(r *codec.Reader) {
	if d.Shape = Shape(r.Index(int(List) + 1)); d.Shape != Absent {
		d.Number, d.Text, d.List = r.Float(), bytes.Clone(r.Bytes()), r.List()
	}
}
