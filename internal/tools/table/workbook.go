package table

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
)

const zipSignature = "PK\x03\x04"

var shownAsDate = regexp.MustCompile(`^\d+[-/:]\d|^\d+\.\d+\.\d|\pL{3}-\d|\pL{3}.* \d{4}$`)

// sheet is one worksheet. Numbers come as stored, not as rounded for display.
type sheet struct {
	stored   *excelize.Rows
	shown    *excelize.Rows // read beside the first rows, to tell dates from numbers
	dates    map[int]bool
	date1904 bool
	line     int
}

func openSheet(in *Input, book *excelize.File, name string) (*sheet, error) {
	properties, err := book.GetWorkbookProps()
	if err != nil {
		return nil, err
	}
	s := &sheet{dates: map[int]bool{}, date1904: properties.Date1904 != nil && *properties.Date1904}
	for _, rows := range []**excelize.Rows{&s.stored, &s.shown} {
		if *rows, err = book.Rows(name); err != nil {
			return nil, err
		}
		// Sheets must close before their workbook removes its temporary files.
		in.closers = append([]io.Closer{*rows}, in.closers...)
	}
	return s, nil
}

func (s *sheet) next() (record, error) {
	s.line++
	if !s.stored.Next() {
		if err := s.stored.Error(); err != nil {
			return record{line: s.line}, err
		}
		return record{line: s.line}, io.EOF
	}
	cells, err := s.stored.Columns(excelize.Options{RawCellValue: true})
	if err == nil && s.line <= maxTitleRows && s.shown.Next() {
		var shown []string
		shown, err = s.shown.Columns()
		for i := range min(len(cells), len(shown)) {
			if cells[i] != "" {
				s.dates[i] = shown[i] != cells[i] && shownAsDate.MatchString(shown[i])
			}
		}
	}
	for i, cell := range cells {
		if s.dates[i] {
			cells[i] = s.date(cell)
		}
	}
	return record{s.line, cells}, err
}

func (s *sheet) date(cell string) string {
	days, err := strconv.ParseFloat(cell, 64)
	if err != nil {
		return cell
	}
	date, err := excelize.ExcelDateToTime(days, s.date1904)
	if err != nil {
		return cell
	}
	return strings.TrimSuffix(date.Round(time.Second).Format(time.DateTime), " 00:00:00")
}

// openWorkbook reads the sheet asked for, or else the one visible sheet that has most of the
// expected columns.
func (r *Reader) openWorkbook(in *Input, options Options) (layout, error) {
	content, err := readWorkbook(in)
	if err != nil {
		return layout{}, err
	}
	book, err := excelize.OpenReader(bytes.NewReader(content), excelize.Options{UnzipSizeLimit: mostUnzippedBytes, UnzipXMLSizeLimit: spillBytes})
	if err != nil {
		return layout{}, unreadableWorkbook(err)
	}
	in.closers = append(in.closers, book)
	var best layout
	var names []string
	for _, name := range book.GetSheetList() {
		visible, _ := book.GetSheetVisible(name) // fails only for a name not in the list
		if options.Sheet == "" && !visible || options.Sheet != "" && fold(name) != fold(options.Sheet) {
			continue
		}
		sample, err := openSheet(in, book, name)
		if err != nil {
			return layout{}, err
		}
		switch l := findLayout(sampleOf(sample), options.Expected); {
		case l.header.cells == nil:
		case names == nil || l.landmarks > best.landmarks:
			best, names = l, []string{name}
		case l.landmarks == best.landmarks:
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return layout{}, fmt.Errorf("found no table to read; the sheets that --sheet can name are %q", book.GetSheetList())
	}
	if len(names) > 1 {
		return layout{}, fmt.Errorf("the sheets %q could each be the table: choose one with --sheet", names)
	}
	r.presumed, r.workbook = point, true
	chosen, err := openSheet(in, book, names[0])
	r.source = rowsOf(chosen, len(content))
	return best, err
}

// readWorkbook returns the bytes of a workbook that is within the limits.
func readWorkbook(in *Input) ([]byte, error) {
	tooLarge := fmt.Errorf("the workbook is over the limit of %d MiB: save it as CSV", maxWorkbookBytes>>20)
	if in.Size > maxWorkbookBytes {
		return nil, tooLarge
	}
	content, err := io.ReadAll(io.LimitReader(in, maxWorkbookBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(content) > maxWorkbookBytes:
		return nil, tooLarge
	}
	return content, checkWorkbook(content)
}

func unreadableWorkbook(err error) error {
	return fmt.Errorf("this is not a readable xlsx workbook: %w", err)
}
