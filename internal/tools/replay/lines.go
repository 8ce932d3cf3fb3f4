package replay

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// maxLineBytes is far above the largest event, even one whose every byte is escaped in a record.
const maxLineBytes = 16 << 20

// Lines reads JSON Lines in batches that end where the input pauses.
type Lines struct {
	input *bufio.Reader
	text  []byte
	count int
	err   error
}

// Line is one line that is not blank, without the spaces around it.
type Line struct {
	// Number counts from 1, blank lines included.
	Number int
	// Text is cut short at 16 MiB.
	Text []byte
}

// NewLines reads from input, which must be UTF-8.
func NewLines(input io.Reader) *Lines { return &Lines{input: bufio.NewReaderSize(input, 256<<10)} }

// Next waits for one line, and returns it with those that have already arrived. They are valid
// until the next call. At the end it returns none; see Err.
func (l *Lines) Next(lines []Line) []Line {
	lines, l.text = lines[:0], l.text[:0]
	for l.err == nil && (len(lines) == 0 || l.ready()) {
		l.count++
		// Files that were joined keep their byte-order marks.
		if text := bytes.TrimSpace(bytes.TrimPrefix(l.read(), []byte("\ufeff"))); len(text) > 0 {
			lines = append(lines, Line{l.count, text[:len(text):len(text)]})
		}
	}
	return lines
}

func (l *Lines) ready() bool {
	buffered, _ := l.input.Peek(l.input.Buffered()) // cannot fail
	return bytes.IndexByte(buffered, '\n') >= 0
}

func (l *Lines) read() []byte {
	start := len(l.text)
	for {
		piece, err := l.input.ReadSlice('\n')
		l.text = append(l.text, piece[:min(len(piece), maxLineBytes-(len(l.text)-start))]...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			l.err = err
			return l.text[start:]
		}
	}
}

// Err returns the error that ended the lines, or nil at the end of the input.
func (l *Lines) Err() error {
	if errors.Is(l.err, io.EOF) {
		return nil
	}
	return l.err
}
