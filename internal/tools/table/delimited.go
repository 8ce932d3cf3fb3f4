package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

var (
	errLongRow    = fmt.Errorf("the row is longer than the limit of %d MiB: is a quote left open?", maxRowBytes>>20)
	separatorLine = regexp.MustCompile(`(?i)^"?sep=([\t,;| ])`)
)

// delimited is a CSV or TSV file.
type delimited struct {
	csv  *csv.Reader
	text io.LimitedReader
	line int
}

func newDelimited(text io.Reader, delimiter rune, sample []byte) *delimited {
	d := &delimited{text: io.LimitedReader{R: text}}
	// Excel's "CSV (Macintosh)" ends lines with a carriage return, and has line feeds only within cells.
	if bytes.Count(sample, []byte("\r")) > 2*bytes.Count(sample, []byte("\n")) {
		d.text.R = transform.NewReader(text, runes.Map(func(r rune) rune {
			if r == '\r' {
				return '\n'
			}
			return r
		}))
	}
	d.csv = csv.NewReader(&d.text)
	d.csv.Comma, d.csv.FieldsPerRecord, d.csv.ReuseRecord = delimiter, -1, true
	d.csv.TrimLeadingSpace = delimiter != '\t' && bytes.Contains(sample, []byte(` "`))
	return d
}

func (d *delimited) next() (record, error) {
	d.text.N = maxRowBytes
	cells, err := d.csv.Read()
	if d.text.N == 0 {
		return record{line: d.line + 1}, errLongRow
	}
	if err == nil {
		d.line, _ = d.csv.FieldPos(0)
		return record{d.line, cells}, nil
	}
	if bad, ok := errors.AsType[*csv.ParseError](err); ok {
		d.line = bad.Line
		return record{line: bad.StartLine}, fmt.Errorf(`column %d has a stray or unclosed quote: put the cell in quotes and write each " in it as ""`, len(cells)+1)
	}
	return record{line: d.line + 1}, err
}

// openDelimited picks the delimiter under which the start of the text looks most like a table.
func (r *Reader) openDelimited(in *Input, options Options) (layout, error) {
	sample, err := in.text.Peek(sampleBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return layout{}, err
	}
	if bytes.IndexByte(sample, 0) >= 0 {
		return layout{}, errors.New("this is not a table that can be read: save it as CSV UTF-8, xlsx or Parquet")
	}
	if len(sample) == sampleBytes {
		sample = sample[:bytes.LastIndexAny(sample, "\r\n")+1]
		if len(sample) == 0 {
			return layout{}, fmt.Errorf("line 1: %w", errLongRow)
		}
	}
	delimiters := []byte("\t;,|")
	declared := separatorLine.FindSubmatch(sample)
	if declared != nil {
		delimiters = declared[1]
	}
	var best layout
	var delimiter rune
	for i, candidate := range delimiters {
		trial := newDelimited(bytes.NewReader(sample), rune(candidate), sample)
		if declared != nil {
			_, _ = trial.next() // the declaration is not a row
		}
		if l := findLayout(trial, options.Expected); i == 0 || slices.Compare(l.merit(), best.merit()) > 0 {
			best, delimiter = l, rune(candidate)
		}
	}
	r.source = newDelimited(in.text, delimiter, sample)
	if delimiter == ',' || len(best.header.cells) == 1 {
		r.presumed = point
	}
	return best, nil
}

// merit orders layouts; earlier entries count first.
func (l *layout) merit() []int {
	return []int{l.landmarks, min(extent(l.header.cells), 2), l.regular}
}
