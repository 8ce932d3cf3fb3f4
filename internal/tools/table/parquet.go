package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

const (
	// The last byte opens the first page's header, and tells the file from text that starts with PAR1.
	parquetSignature = "PAR1\x15"
	// A Parquet file is read from its end, so one from a pipe must be held in memory.
	maxPipedParquetBytes = 512 << 20
	parquetBatchRows     = 256
)

// parquetRows gives the rows of a Parquet file as text. Its header counts as line 1.
type parquetRows struct {
	groups  []parquet.RowGroup
	rows    parquet.Rows
	batch   []parquet.Row
	unread  []parquet.Row
	columns []parquetColumn
	// cells ends with the values of the folders that the file is partitioned by.
	cells []string
	text  []byte
	ends  []int
	line  int
}

// parquetColumn is a column of the table. One that is a list or a struct has no appendText.
type parquetColumn struct {
	leaf       int
	appendText func([]byte, parquet.Value) []byte
}

func (r *Reader) openParquet(in *Input, _ Options) (found layout, err error) {
	defer catchDamage(&err)
	file, err := openParquetFile(in)
	if err != nil {
		return layout{}, err
	}
	var columns []parquetColumn
	var header, partitions []string
	for _, c := range file.Root().Columns() {
		column := parquetColumn{leaf: c.Index()}
		if c.Leaf() && !c.Repeated() {
			column.appendText = textOf(c.Type())
		}
		header, columns = append(header, c.Name()), append(columns, column)
	}
	// Spark and Arrow keep the column that they partition by in the folder's name alone.
	for _, folder := range in.folders {
		name, value, isPartition := strings.Cut(folder, "=")
		if isPartition && !slices.Contains(header, name) {
			header, partitions = append(header, name), append(partitions, unescaped(value))
		}
	}
	start := func() *parquetRows {
		rows := &parquetRows{
			groups: file.RowGroups(), batch: make([]parquet.Row, parquetBatchRows), columns: columns,
			cells: append(make([]string, len(columns)), partitions...), line: 1,
		}
		in.closers = append(in.closers, rows)
		return rows
	}
	found = layout{header: record{1, header}, landmarks: 1}
	for sample := start(); len(found.rows) < sampleRows; {
		row, err := sample.next()
		if err != nil {
			break // the rows are read again, and the error then has its line
		}
		found.rows = append(found.rows, record{row.line, slices.Clone(row.cells)})
	}
	r.source, r.presumed, r.parquet = start(), point, true
	return found, nil
}

func openParquetFile(in *Input) (*parquet.File, error) {
	var content io.ReaderAt = countedFile{in}
	size := in.Size
	if in.file == nil {
		piped, err := io.ReadAll(io.LimitReader(in, maxPipedParquetBytes+1))
		if err != nil {
			return nil, err
		}
		if len(piped) > maxPipedParquetBytes {
			return nil, fmt.Errorf("a Parquet file from a pipe may have at most %d MiB: give its name instead", maxPipedParquetBytes>>20)
		}
		content, size = bytes.NewReader(piped), int64(len(piped))
	}
	file, err := parquet.OpenFile(content, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, fmt.Errorf("this is not a readable Parquet file: %w", err)
	}
	return file, nil
}

// countedFile counts what is read at offsets towards the input's progress.
type countedFile struct{ in *Input }

func (f countedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.in.file.ReadAt(p, offset)
	f.in.counter.bytes.Add(int64(n))
	return n, err
}

// catchDamage turns the library's panic on a damaged file into an error.
func catchDamage(err *error) {
	cause := recover()
	if cause != nil {
		*err = fmt.Errorf("the Parquet file is damaged: %v", cause)
	}
}

func (p *parquetRows) next() (row record, err error) {
	p.line++
	row.line = p.line
	defer catchDamage(&err)
	for len(p.unread) == 0 {
		if err := p.readBatch(); err != nil {
			return row, err
		}
	}
	values := p.unread[0]
	p.unread, p.text, p.ends = p.unread[1:], p.text[:0], p.ends[:0]
	for _, c := range p.columns {
		if c.appendText == nil {
			p.text = append(p.text, "a list or struct"...)
		} else {
			for values[0].Column() < c.leaf {
				values = values[1:]
			}
			if !values[0].IsNull() {
				p.text = c.appendText(p.text, values[0])
			}
		}
		p.ends = append(p.ends, len(p.text))
	}
	text, start := string(p.text), 0
	for i, end := range p.ends {
		p.cells[i], start = text[start:end], end
	}
	row.cells = p.cells
	return row, nil
}

func (p *parquetRows) readBatch() error {
	if p.rows == nil {
		if len(p.groups) == 0 {
			return io.EOF
		}
		group := p.groups[0]
		p.groups = p.groups[1:]
		if group.NumRows() == 0 { // it has no page to seek
			return nil
		}
		p.rows = group.Rows()
	}
	n, err := p.rows.ReadRows(p.batch)
	p.unread = p.batch[:n]
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return fmt.Errorf("the Parquet file is damaged: %s", err.Error()) // not wrapped, lest it pass for the end
	case n == 0:
		return p.Close()
	}
	return nil
}

// Close ends the row group that is being read.
func (p *parquetRows) Close() error {
	rows := p.rows
	p.rows = nil
	if rows == nil {
		return nil
	}
	return rows.Close()
}
