package table

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// record is a row as its file has it.
type record struct {
	line  int
	cells []string
}

// source gives records, then io.EOF. It may reuse cells. After an error it can go on.
type source interface {
	next() (record, error)
}

// layout is where a table's header is, inferred from a sample of its rows.
type layout struct {
	header    record
	rows      []record // the sample's rows below the header
	landmarks int      // how many of the expected names the header has
	regular   int      // how many of the rows have as many cells as the header
}

// findLayout takes as header the row with most of the expected names or, if none has any,
// the first as wide as the table. Rows above it are titles.
func findLayout(from source, expected []string) layout {
	var rows []record
	for range sampleRows {
		row, err := from.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if extent(row.cells) > 0 && err == nil {
			rows = append(rows, record{row.line, slices.Clone(row.cells)})
		}
	}
	if len(rows) == 0 {
		return layout{}
	}
	extents := make([]int, len(rows))
	for i, row := range rows {
		extents[i] = extent(row.cells)
	}
	usual := slices.Sorted(slices.Values(extents))[len(rows)/2]
	at := slices.IndexFunc(extents, func(e int) bool { return e >= usual || e > 1 && e == usual-1 })
	landmarks := 0
	for i, row := range rows[:min(len(rows), maxTitleRows+1)] {
		if n := countNames(row.cells, expected); n > landmarks || n > 0 && n == landmarks && extents[i] > extents[at]+1 {
			at, landmarks = i, n
		}
	}
	l := layout{header: rows[at], rows: rows[at+1:], landmarks: landmarks}
	if l.lacksIndexName() {
		l.header.cells = slices.Insert(l.header.cells, 0, "")
	}
	for _, row := range l.rows {
		if len(row.cells) == len(l.header.cells) {
			l.regular++
		}
	}
	return l
}

// lacksIndexName recognises R's write.table, which gives row names no header cell. They must
// count from 1 or be distinct words: else the extra cell may be half of a decimal-comma number.
func (l *layout) lacksIndexName() bool {
	width, words, lastFilled := len(l.header.cells), map[string]bool{}, false
	for _, row := range l.rows {
		if len(row.cells) != width+1 {
			return false
		}
		if strings.IndexFunc(row.cells[0], unicode.IsLetter) == 0 {
			words[row.cells[0]] = true
		}
		lastFilled = lastFilled || extent(row.cells) > width
	}
	return lastFilled && (l.counts(0, 1) || len(l.rows) > 2 && len(words) == len(l.rows))
}

// counts reports whether a column numbers the rows, of which there are enough to tell.
func (l *layout) counts(column, first int) bool {
	for i, row := range l.rows {
		if column >= len(row.cells) || row.cells[column] != strconv.Itoa(first+i) {
			return false
		}
	}
	return len(l.rows) > 2 || len(l.rows) > 0 && len(l.header.cells) > 1
}

var (
	unnamed = regexp.MustCompile(`(?i)^(|unnamed: \d+(\.\d+)?|\.\.\.\d+)$`)
	// What pandas and R call an index that has been saved and read back.
	indexName = regexp.MustCompile(`(?i)^(unnamed: 0(\.\d+)?|\.\.\.1|__index_level_\d+__)$`)
	countName = regexp.MustCompile(`(?i)^(x|x\.1|index|level_0)$`)
)

// isIndex reports whether a column holds row numbers or row names. leading means that no
// column before it holds data.
func (l *layout) isIndex(column int, leading bool) bool {
	name := strings.TrimSpace(l.header.cells[column])
	if indexName.MatchString(name) || leading && unnamed.MatchString(name) {
		return true
	}
	return leading && countName.MatchString(name) && len(l.rows) > 2 && (l.counts(column, 0) || l.counts(column, 1))
}

// extent is the number of cells up to the last that is not blank.
func extent(cells []string) int {
	n := len(cells)
	for n > 0 && strings.TrimSpace(cells[n-1]) == "" {
		n--
	}
	return n
}

// countNames returns how many of the expected names are among the cells.
func countNames(cells, expected []string) int {
	var found []string
	for _, cell := range cells {
		name := fold(cell)
		if name != "" && !slices.Contains(found, name) && slices.ContainsFunc(expected, func(e string) bool { return fold(e) == name }) {
			found = append(found, name)
		}
	}
	return len(found)
}

// fold makes column names equal that differ only in case, or in spaces against underscores.
func fold(name string) string {
	return strings.Join(strings.Fields(strings.ToLower(name)), "_")
}
