package model

import (
	"math"
	"slices"
	"strconv"

	"github.com/weighvane/weighvane/internal/engine/input"
)

func (m *Model) compileClasses() *SettingError {
	for i, name := range m.Settings.Classes {
		number, err := strconv.ParseFloat(name, 64)
		if err != nil {
			number = math.NaN()
		}
		m.classNumbers = append(m.classNumbers, number)
		if position := positionOf(number, len(m.Settings.Classes)); position >= 0 && position != i {
			m.positionsAmbiguous = true
		}
	}
	return nil
}

func (m *Model) checkClass(d *input.Datum) *input.Fault {
	classes := m.Settings.Classes
	switch class := m.ClassOf(d, len(classes)); {
	case m.classNamed(d) >= 0:
	case m.positionsAmbiguous && class >= 0:
		return input.Faultf(input.InvalidField, "%s is ambiguous: it is none of classes %q, and as those are numbers too, "+
			"it is not read as a position. Send the class's name", d.Label(), classes)
	case m.positionsAmbiguous:
		return input.Faultf(input.InvalidField, "must be one of classes %q", classes)
	case class < 0:
		return input.Faultf(input.InvalidField, "must be one of classes %q, or its position from 0", classes)
	}
	return nil
}

// ClassOf returns the position of the class that an outcome names, or -1.
func (m *Model) ClassOf(d *input.Datum, classes int) int {
	if class := m.classNamed(d); class >= 0 || d.Shape != input.Number {
		return class
	}
	return positionOf(d.Number, classes)
}

// classNamed also finds, for the number 1, a class that the settings write as 1.0.
func (m *Model) classNamed(d *input.Datum) int {
	if m.Settings.Classes == nil || d.Shape == input.List {
		return -1
	}
	if class := slices.Index(m.Settings.Classes, d.Label()); class >= 0 || d.Shape != input.Number {
		return class
	}
	return slices.Index(m.classNumbers, d.Number)
}

func positionOf(x float64, classes int) int {
	if x == math.Trunc(x) && 0 <= x && x < float64(classes) {
		return int(x)
	}
	return -1
}
