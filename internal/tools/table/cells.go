package table

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

var errEncoding = errors.New("is not UTF-8: save the file as CSV UTF-8")

// Text returns a cell without spaces around. NA stays text here: it may be North America.
func (r *Reader) Text(column int) (string, error) {
	cell := strings.TrimSpace(r.row.cells[r.columns[column].place])
	if strings.ContainsRune(cell, utf8.RuneError) {
		return "", r.CellErrorf(column, "%s %w", quote(cell), errEncoding)
	}
	return cell, nil
}

// Name is Text for a cell that names something. pandas writes 13 as 13.0 in a column with
// gaps; both are the name 13.
func (r *Reader) Name(column int) (string, error) {
	cell, err := r.Text(column)
	if whole, ok := strings.CutSuffix(cell, ".0"); ok {
		if _, notWhole := strconv.Atoi(whole); notWhole == nil {
			return whole, nil
		}
	}
	return cell, err
}

// Number returns a cell's finite value, or NaN when it is empty, NA or the like.
func (r *Reader) Number(column int) (float64, error) {
	c := &r.columns[column]
	cell := strings.TrimSpace(r.row.cells[c.place])
	if value, ok := plainNumber(cell, c.decimal); ok {
		return value, nil
	}
	if value, ok := wordValue(cell); ok {
		return value, nil
	}
	if c.decimal == '.' { // long and exponent forms
		if value, err := strconv.ParseFloat(cell, 64); err == nil && math.Abs(value) <= math.MaxFloat64 {
			return value, nil
		}
	}
	value, _, err := parseNumber(cell, c.known)
	if err != nil {
		return 0, r.CellErrorf(column, "%s %w", quote(cell), err)
	}
	return value, nil
}

func isMissing(cell string) bool {
	value, ok := wordValue(cell)
	return ok && math.IsNaN(value)
}

// Errorf returns an error that names the file and the current line.
func (r *Reader) Errorf(format string, args ...any) error {
	return r.errorAt(r.row.line, format, args...)
}

// CellErrorf returns an error that names the file, the current line and a column.
func (r *Reader) CellErrorf(column int, format string, args ...any) error {
	c := r.columns[column]
	return fmt.Errorf("%s, line %d, column %d (%s): %w", r.name, r.row.line, c.place+1, c.name, fmt.Errorf(format, args...))
}

func (r *Reader) errorAt(line int, format string, args ...any) error {
	return fmt.Errorf("%s, line %d: %w", r.name, line, fmt.Errorf(format, args...))
}

func quote(cell string) string { return fmt.Sprintf("%.60q", cell) }
