// Package table reads users' tables: CSV, TSV, xlsx and Parquet, as people and programs save them.
//
// Open gives an Input. NewReader reads it as named columns, and NewForecasts as rounds of
// experts' forecasts. Errors name the file, line and column. Their remedies mention the flags
// that commands bind to the options, such as --decimal and --ignore.
package table

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The layout and the decimal mark are worked out from the start of a table.
const (
	sampleBytes = 1 << 20
	sampleRows  = 1000
)

// Input is a file or standard input. Reading it gives UTF-8 without a byte-order mark.
// It may also be a folder of tables, which only NewForecasts can read.
type Input struct {
	Name string // for messages
	Size int64  // in bytes; 0 when unknown

	IsFolder bool

	// file is set for an ordinary file, which can be read at any offset.
	file *os.File
	// folders are those between an Input that is a folder and this file in it.
	folders []string
	text    *bufio.Reader
	counter counter
	closers []io.Closer
}

type counter struct {
	io.Reader
	bytes atomic.Int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes.Add(int64(n))
	return n, err
}

// Open opens the file at path, or stdin when path is "-".
func Open(path string, stdin io.Reader) (*Input, error) {
	in := &Input{Name: "standard input", counter: counter{Reader: stdin}}
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		in.Name, in.counter.Reader, in.closers = path, file, []io.Closer{file}
		info, err := file.Stat()
		if err == nil && info.Mode().IsRegular() {
			in.Size, in.file = info.Size(), file
		}
		in.IsFolder = err == nil && info.IsDir()
	}
	var raw io.Reader = bufio.NewReaderSize(&in.counter, 64<<10)
	if strings.EqualFold(filepath.Ext(path), ".gz") {
		unzipped, err := gzip.NewReader(raw)
		if err != nil {
			in.Close()
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		raw, in.file = unzipped, nil
	}
	in.text = bufio.NewReaderSize(transform.NewReader(raw, unicode.BOMOverride(transform.Nop)), sampleBytes)
	return in, nil
}

func (in *Input) Read(p []byte) (int, error) { return in.text.Read(p) }

func (in *Input) startsWith(signature string) bool {
	start, _ := in.text.Peek(len(signature)) // an input that is too short has another start
	return string(start) == signature
}

// BytesRead returns how much of Size has been read. Any goroutine may call it.
func (in *Input) BytesRead() int64 { return in.counter.bytes.Load() }

// IsJSON reports whether the input starts with a JSON object, or a list of them, and so is not a table.
func (in *Input) IsJSON() bool {
	for n := 1; ; n++ {
		start, err := in.text.Peek(n)
		if err != nil {
			return false
		}
		if first := start[n-1]; !strings.ContainsRune(" \t\r\n[", rune(first)) {
			return first == '{'
		}
	}
}

// FirstLine returns the first line that is not blank, without consuming it or waiting for more.
func (in *Input) FirstLine() string {
	for n, begun := 1, false; ; n++ {
		start, err := in.text.Peek(n)
		if err != nil || begun && (start[n-1] == '\n' || start[n-1] == '\r') {
			return strings.TrimSpace(string(start))
		}
		begun = begun || start[n-1] > ' '
	}
}

// Close releases the input and any table read from it.
func (in *Input) Close() {
	for _, closer := range in.closers {
		_ = closer.Close() // nothing was written, so nothing can be lost
	}
}
