package table

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"
)

// Limits, past which a table is refused.
const (
	maxRowBytes      = 1 << 20
	maxColumns       = 16384
	maxTitleRows     = 100
	maxWorkbookBytes = 100 << 20
)

// ErrDecimal is wrapped by the error for an unknown Options.Decimal, which is a misuse of the command.
var ErrDecimal = errors.New("use point or comma")

// Options settle what a table leaves open. The zero value suits most.
type Options struct {
	Decimal  string   // "point" or "comma"; empty to infer it from the numbers
	Sheet    string   // of a workbook; empty for the one with the expected columns
	Expected []string // names that help to tell the header from titles above it
}

// Reader reads a table row by row. Index columns and empty rows are left out.
type Reader struct {
	name     string
	source   source
	workbook bool
	parquet  bool
	presumed mark // the decimal mark usual in this format, if one is
	header   record
	columns  []column
	nameless []int // places that must stay empty
	index    int   // the place of the first index column, or -1
	sample   []record
	row      record
	// sideNote names the first cell that was left out for standing beside a workbook's table.
	sideNote string
	err      error
}

type column struct {
	name    string
	place   int  // in the file's rows
	known   mark // the decimal mark, if the options or the sample settle it
	decimal byte // the mark that may be read as decimal without a second thought
}

// NewReader finds the table's header and stops before its first row.
func NewReader(in *Input, options Options) (*Reader, error) {
	stated, ok := map[string]mark{"": 0, "point": point, ".": point, "comma": comma, ",": comma}[options.Decimal]
	if !ok {
		return nil, fmt.Errorf("--decimal is %q: %w", options.Decimal, ErrDecimal)
	}
	r := &Reader{name: in.Name, index: -1}
	open := r.openDelimited
	switch {
	case in.startsWith(zipSignature):
		open = r.openWorkbook
	case options.Sheet != "":
		return nil, fmt.Errorf("%s is not an xlsx workbook: leave out --sheet", in.Name)
	case in.startsWith(parquetSignature):
		open = r.openParquet
	}
	found, err := open(in, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name, err)
	}
	if found.header.cells == nil {
		return nil, fmt.Errorf("%s is empty: a table needs a header and rows", in.Name)
	}
	r.header, r.row, r.sample = found.header, found.header, found.rows
	if err := r.nameColumns(found); err != nil {
		return nil, err
	}
	r.settleMarks(found.rows, stated)
	return r, nil
}

// lineBreak is how a header cell wraps. In a name it is a space.
var lineBreak = regexp.MustCompile(`\s*[\r\n\t]\s*`)

func (r *Reader) nameColumns(found layout) error {
	if width := extent(r.header.cells); width > maxColumns {
		return r.Errorf("%d columns are over the limit of %d", width, maxColumns)
	}
	places, numbers := map[string]int{}, 0
	for place, cell := range r.header.cells {
		name := lineBreak.ReplaceAllString(strings.TrimSpace(cell), " ")
		first, repeated := places[fold(name)]
		switch {
		case found.isIndex(place, len(r.columns) == 0):
			if r.index < 0 {
				r.index = place
			}
		case unnamed.MatchString(name):
			r.nameless = append(r.nameless, place)
		case strings.ContainsRune(name, utf8.RuneError):
			return r.Errorf("the name of column %d, %q, %w", place+1, name, errEncoding)
		case repeated:
			return r.Errorf("columns %d and %d are both named %q: rename or remove one", first+1, place+1, name)
		default:
			places[fold(name)] = place
			r.columns = append(r.columns, column{name: name, place: place})
			if _, _, err := parseNumber(name, point); err == nil {
				numbers++
			}
		}
	}
	if found.landmarks == 0 && numbers == len(r.columns) {
		return r.Errorf("the table has no header: add a first line that names its columns")
	}
	return nil
}

// settleMarks infers each column's decimal mark by its own numbers, or else by the others'.
func (r *Reader) settleMarks(sample []record, stated mark) {
	var anywhere mark
	for i := range r.columns {
		c := &r.columns[i]
		for _, row := range sample {
			if c.place < len(row.cells) {
				_, proves, _ := parseNumber(strings.TrimSpace(row.cells[c.place]), 0)
				c.known |= proves
			}
		}
		anywhere |= c.known
	}
	for i := range r.columns {
		c := &r.columns[i]
		seen := cmp.Or(c.known, anywhere)
		c.known = cmp.Or(stated, seen)
		switch {
		case (r.workbook || r.parquet) && seen != comma: // stored numbers always have a point
			c.decimal = '.'
		case (r.workbook || r.parquet) && stated == 0: // beside text such as 1,5, a 1.234 may be stored or typed
			c.known = 0
		case c.known == comma:
			c.decimal = ','
		case c.known == point || r.presumed == point:
			c.decimal = '.'
		}
	}
}

// Names returns the columns' names as the header spells them, without spaces around.
func (r *Reader) Names() []string {
	names := make([]string, len(r.columns))
	for i, c := range r.columns {
		names[i] = c.name
	}
	return names
}

// Column returns the column that has the first of these names to be found, in any case, or -1.
func (r *Reader) Column(names ...string) int {
	for _, name := range names {
		name = fold(name)
		if i := slices.IndexFunc(r.columns, func(c column) bool { return fold(c.name) == name }); i >= 0 {
			return i
		}
	}
	return -1
}

// Require is Column, with an error that lists the columns and the flag that names one.
func (r *Reader) Require(flag string, names ...string) (int, error) {
	if i := r.Column(names...); i >= 0 {
		return i, nil
	}
	return -1, r.errorAt(r.header.line, "%s: name the right one with %s", r.lacks(strings.Join(names, " or ")), flag)
}

func (r *Reader) lacks(name string) string {
	have := r.Names()
	if len(have) > 20 {
		have = append(have[:20], "…")
	}
	return fmt.Sprintf("no column is named %s; the header has %q", name, have)
}

// sampled returns the cells of the first rows at a place, leaving out those with no value.
func (r *Reader) sampled(place int) (cells []string) {
	for _, row := range r.sample {
		if place >= len(row.cells) || slices.Equal(row.cells, r.header.cells) {
			continue
		}
		cell := strings.TrimSpace(row.cells[place])
		if !isMissing(cell) {
			cells = append(cells, cell)
		}
	}
	return cells
}

// Next moves to the next row. When it returns false, see Err.
func (r *Reader) Next() bool {
	for r.err == nil {
		var err error
		r.row, err = r.source.next()
		if r.workbook && r.row.line > r.header.line {
			r.dropSideNotes()
		}
		switch cells := r.row.cells; {
		case errors.Is(err, io.EOF):
			return false
		case r.row.line <= r.header.line:
		case err != nil:
			r.err = r.Errorf("%w", err)
		case extent(cells) == 0, slices.Equal(cells, r.header.cells): // joined files repeat the header
		default:
			r.err = r.checkWidth()
			return r.err == nil
		}
	}
	return false
}

// dropSideNotes cuts off what stands to the right of a workbook's table, past an empty column.
func (r *Reader) dropSideNotes() {
	cells, width := r.row.cells, extent(r.header.cells)
	last := extent(cells)
	if last <= width || strings.TrimSpace(cells[width]) != "" {
		return
	}
	if r.sideNote == "" {
		r.sideNote = fmt.Sprintf("cell %s holds %s but its column has no name, so it is left out, like any other beside the table", r.cellName(last-1), quote(cells[last-1]))
	}
	r.row.cells = cells[:width]
}

// cellName returns a name such as H5 for a cell of a workbook's current row.
func (r *Reader) cellName(place int) string {
	name, _ := excelize.CoordinatesToCellName(place+1, r.row.line) // the cell was read, so it has one
	return name
}

func (r *Reader) checkWidth() error {
	cells, last := r.row.cells, r.columns[len(r.columns)-1]
	if len(cells) <= last.place {
		if !r.workbook {
			lacking := slices.IndexFunc(r.columns, func(c column) bool { return c.place >= len(cells) })
			return r.CellErrorf(lacking, "the row ends before this column, with %d of %d cells: keep a separator for each empty cell, and remove notes from among the rows", len(cells), last.place+1)
		}
		r.row.cells = append(r.row.cells, make([]string, last.place+1-len(cells))...)
	}
	if n := extent(cells); n > len(r.header.cells) {
		if r.workbook {
			return r.Errorf("cell %s holds %s but its column has no name: name the column in the header, or clear the cell", r.cellName(n-1), quote(cells[n-1]))
		}
		return r.Errorf("column %d holds %s but the header has %d columns: name it, or put quotes around cells that contain the separator", n, quote(cells[n-1]), len(r.header.cells))
	}
	for _, place := range r.nameless {
		if place < len(cells) && !isMissing(strings.TrimSpace(cells[place])) {
			return r.Errorf("column %d holds %s but has no name: name it in the header, or remove it", place+1, quote(cells[place]))
		}
	}
	return nil
}

// Err returns the error that ended the rows, or nil at the end of the table.
func (r *Reader) Err() error { return r.err }

// Line returns the current row's line in the file, from 1.
func (r *Reader) Line() int { return r.row.line }
