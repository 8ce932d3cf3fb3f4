package table

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// mark is a decimal mark, or as evidence the set of those seen.
type mark uint8

const (
	point mark = 1 << iota
	comma
)

var (
	errNotNumber = errors.New("is not a number")
	errTooLarge  = errors.New("is too large for a number")
	errAmbiguous = errors.New("could have a decimal mark or a thousands separator: say which the file's decimal mark is, with --decimal point or --decimal comma")
)

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// plainNumber reads the usual case: a sign and at most 15 digits around the given mark. Those
// are exact as a float, so one division rounds correctly.
func plainNumber(cell string, decimal byte) (value float64, ok bool) {
	digits := strings.TrimPrefix(cell, "-")
	if digits == "" || len(digits) > 15 {
		return 0, false
	}
	whole, scale := 0, 0
	for i := range len(digits) {
		switch c := digits[i]; {
		case c-'0' <= 9:
			whole = 10*whole + int(c-'0')
		case c == decimal && scale == 0 && i < len(digits)-1:
			scale = len(digits) - 1 - i
		default:
			return 0, false
		}
	}
	value = float64(whole) / powersOfTen[scale]
	if len(digits) < len(cell) {
		value = -value
	}
	return value, true
}

// numberText is a cell stripped of what is written around its digits.
type numberText struct {
	negative, percent bool
	digits, exponent  string
}

func splitNumber(cell string) (n numberText) {
	decoration := func(r rune) bool {
		return r == '$' || r == ' ' || r >= utf8.RuneSelf && unicode.In(r, unicode.Sc, unicode.Zs)
	}
	cell, n.percent = strings.CutSuffix(strings.TrimFunc(cell, decoration), "%")
	switch sign, size := utf8.DecodeRuneInString(cell); {
	case sign == '-' || sign == '−' || sign == '+':
		cell, n.negative = cell[size:], sign != '+'
	case sign == '(' && strings.HasSuffix(cell, ")"):
		cell, n.negative = cell[1:len(cell)-1], true
	}
	n.digits = strings.TrimFunc(cell, decoration)
	if at := strings.IndexAny(n.digits, "eE"); at >= 0 {
		n.digits, n.exponent = n.digits[:at], n.digits[at:]
	}
	return n
}

// read gives the number's value if this can be its decimal mark. Thousands may be set apart by
// the other mark, a space or an apostrophe.
func (n numberText) read(decimal string) (float64, error) {
	whole, fraction, _ := strings.Cut(n.digits, decimal)
	text := make([]byte, 0, 32)
	if n.negative {
		text = append(text, '-')
	}
	group, separator := 0, rune(0)
	for _, c := range whole {
		switch {
		case c >= '0' && c <= '9':
			text = append(text, byte(c))
			group++
		case !strings.ContainsRune(".,'’ \u00a0\u202f\u2009", c) || whole[0] == '0' || n.exponent != "":
			return 0, errNotNumber
		case separator == 0 && group >= 1 && group <= 3, c == separator && group == 3:
			group, separator = 0, c
		default:
			return 0, errNotNumber
		}
	}
	if separator != 0 && group != 3 || strings.Trim(fraction, "0123456789") != "" || n.percent && n.exponent != "" {
		return 0, errNotNumber
	}
	text = append(append(append(text, '.'), fraction...), n.exponent...)
	if n.percent {
		text = append(text, "e-2"...)
	}
	value, err := strconv.ParseFloat(string(text), 64)
	switch {
	case math.IsInf(value, 0):
		return 0, errTooLarge
	case err != nil:
		return 0, errNotNumber
	}
	return value, nil
}

// parseNumber reads a trimmed cell. known settles cells such as 1,234 that read both ways;
// proves is the mark that the cell shows the file to use, if any.
func parseNumber(cell string, known mark) (value float64, proves mark, err error) {
	n := splitNumber(cell)
	withPoint, pointErr := n.read(".")
	withComma, commaErr := n.read(",")
	byPoint, byComma := pointErr == nil, commaErr == nil
	switch {
	case !byPoint && !byComma:
		return 0, 0, pointErr
	case !byComma:
		return withPoint, point, nil
	case !byPoint:
		return withComma, comma, nil
	case withPoint == withComma || known == point:
		return withPoint, 0, nil
	case known == comma:
		return withComma, 0, nil
	}
	return 0, 0, errAmbiguous
}

// wordValue reads the words that stand for a number, or for none.
func wordValue(cell string) (value float64, ok bool) {
	if len(cell) > len("false") {
		return 0, false
	}
	for _, word := range words {
		if len(cell) == len(word.text) && strings.EqualFold(cell, word.text) {
			return word.value, true
		}
	}
	return 0, false
}

var words = []struct {
	text  string
	value float64
}{
	{"", math.NaN()}, {"NA", math.NaN()}, {"N/A", math.NaN()}, {"#N/A", math.NaN()}, {"<NA>", math.NaN()},
	{"NaN", math.NaN()}, {"null", math.NaN()}, {"None", math.NaN()}, {`\N`, math.NaN()},
	{"true", 1}, {"false", 0}, {"yes", 1}, {"no", 0},
}
