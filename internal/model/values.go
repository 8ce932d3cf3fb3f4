package model

import (
	"math"

	"github.com/weighvane/weighvane/internal/engine/input"
)

// probabilitySlack is how far from 1 class probabilities may sum, as rounded ones do.
const probabilitySlack = 0.02

func (m *Model) checkNumber(x float64) *input.Fault {
	switch {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return input.Faultf(input.OutOfRange, "is not a finite number")
	case m.Ranged:
		return nil
	case m.Loss.Probabilities && (x < 0 || x > 1):
		return input.Faultf(input.OutOfRange, "%g is not a probability", x)
	case math.Abs(x) > input.MaxMagnitude:
		return input.Faultf(input.OutOfRange, "%g is beyond ±%g; set range to clamp such values instead", x, input.MaxMagnitude)
	}
	return nil
}

// PlainRange returns the least and greatest forecast of NumberForm that is neither refused nor clamped.
func (m *Model) PlainRange() (low, high float64) {
	low, high = -input.MaxMagnitude, input.MaxMagnitude
	switch {
	case m.Ranged:
		low, high = m.Low, m.High
	case m.Loss.Probabilities:
		low, high = 0, 1
	}
	if m.Loss.PriceRatios {
		low = max(low, 0)
	}
	return low, high
}

// CheckForecast returns the form and width of one expert's forecast, which must not be absent.
func (m *Model) CheckForecast(d *input.Datum) (Form, int, *input.Fault) {
	switch {
	case m.Form == LabelForm:
		return LabelForm, 1, checkLabel(d)
	case m.Form == QuantileForm:
		if d.Shape != input.List || len(d.List) != len(m.Objectives) {
			return 0, 0, input.Faultf(input.InvalidField, "must be a list of %d numbers, one for each of quantiles", len(m.Objectives))
		}
		return QuantileForm, len(d.List), m.checkNumbers(d.List)
	case m.Loss.Probabilities && (d.Shape == input.List || m.Settings.Classes != nil):
		return ClassForm, len(d.List), m.checkProbabilities(d.List)
	case d.Shape != input.Number:
		return 0, 0, input.Faultf(input.InvalidField, "must be a number with loss %s", m.Loss.Name)
	case m.Loss.PriceRatios && d.Number < 0:
		return 0, 0, input.Faultf(input.OutOfRange, "%g is not a price ratio, which cannot be negative", d.Number)
	}
	return NumberForm, 1, m.checkNumber(d.Number)
}

func (m *Model) checkNumbers(list []float64) *input.Fault {
	for _, x := range list {
		if fault := m.checkNumber(x); fault != nil {
			return fault
		}
	}
	return nil
}

func (m *Model) checkProbabilities(list []float64) *input.Fault {
	if n := len(m.Settings.Classes); n > 0 && len(list) != n {
		return input.Faultf(input.InvalidField, "must be a list of %d probabilities, one for each of classes", n)
	}
	if len(list) < 2 || len(list) > input.MaxWidth {
		return input.Faultf(input.InvalidField, "must list the probabilities of 2 to %d classes", input.MaxWidth)
	}
	sum := 0.0
	for _, x := range list {
		if !(0 <= x && x <= 1) {
			return input.Faultf(input.OutOfRange, "%g is not a probability", x)
		}
		sum += x
	}
	if math.Abs(sum-1) > probabilitySlack {
		return input.Faultf(input.OutOfRange, "the probabilities sum to %.4g, not 1", sum)
	}
	return nil
}

func checkLabel(d *input.Datum) *input.Fault {
	switch {
	case d.Shape == input.List:
		return input.Faultf(input.InvalidField, "must be a label, not a list")
	case len(d.Text) > input.MaxNameBytes:
		return input.Faultf(input.TooLarge, "a label can have at most %d bytes", input.MaxNameBytes)
	case d.Shape == input.Number && (math.IsNaN(d.Number) || math.IsInf(d.Number, 0)):
		return input.Faultf(input.OutOfRange, "is not a finite number")
	}
	return nil
}

// CheckOutcome checks what can be checked before the round's forecasts are known.
func (m *Model) CheckOutcome(d *input.Datum) *input.Fault {
	var fault *input.Fault
	switch {
	case d.Shape == input.Absent && m.Loss.PriceRatios:
	case d.Shape == input.Absent:
		return input.Faultf(input.NoValue, "value: an outcome needs one; a missing value is never read as 0")
	case m.Form == LabelForm:
		fault = checkLabel(d)
	case m.Settings.Classes != nil:
		fault = m.checkClass(d)
	case d.Shape != input.Number && m.Loss.Probabilities:
		fault = input.Faultf(input.InvalidField, "must be the position, from 0, of the class that came true; set classes to give its name instead")
	case d.Shape != input.Number:
		fault = input.Faultf(input.InvalidField, "must be a number")
	case m.Loss.Probabilities && m.ClassOf(d, input.MaxWidth) >= 0:
	default:
		fault = m.checkNumber(d.Number)
	}
	return fault.Of("value")
}

// CheckOutcomeFits checks an outcome against the forecasts that it is to score.
func (m *Model) CheckOutcomeFits(d *input.Datum, f Form, width int) *input.Fault {
	switch {
	case f == ClassForm && m.ClassOf(d, width) < 0:
		return input.Faultf(input.OutOfRange, "value: must be the position, from 0, of one of the %d classes that were forecast", width)
	case f == NumberForm && m.Loss.Probabilities:
		return m.checkNumber(d.Number).Of("value")
	}
	return nil
}

// Clamp brings a number into the model's range, if it has one.
func (m *Model) Clamp(x float64) float64 {
	if !m.Ranged || m.Low <= x && x <= m.High {
		return x
	}
	return min(max(x, m.Low), m.High)
}
