package repair

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/weighvane/weighvane/internal/base/codec"
)

// An export is a line that names the format and its version, then one gzip stream, whose trailer
// has the checksum and the length. The stream is the number of partitions, then for each its
// offset, its entries as pairs of name and value, and an empty name. Numbers are varints, and
// names and values follow their lengths. A partition with no state has no entries.
const (
	archiveLine    = "weighvane state %d\n"
	archiveVersion = 1
	// maxPartitions and maxValueBytes are far above real use, and bound what damage can allocate.
	maxPartitions = 1 << 16
	maxValueBytes = 512 << 20
)

type archiveWriter struct {
	zipped *gzip.Writer
	frame  codec.Writer
}

func newArchiveWriter(w io.Writer, partitions int) (*archiveWriter, error) {
	_, err := fmt.Fprintf(w, archiveLine, archiveVersion)
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // fails only for an unknown level
	a := &archiveWriter{zipped: zipped}
	a.frame.Len(partitions)
	return a, err
}

func (a *archiveWriter) beginPartition(offset int64) { a.frame.Uint(uint64(offset)) }
func (a *archiveWriter) endPartition()               { a.frame.Text("") }

func (a *archiveWriter) entry(name string, value []byte) error {
	a.frame.Text(name)
	a.frame.Bytes(value)
	return a.flush()
}

func (a *archiveWriter) flush() error {
	_, err := a.zipped.Write(a.frame)
	a.frame = a.frame[:0]
	return err
}

func (a *archiveWriter) close() error { return errors.Join(a.flush(), a.zipped.Close()) }

// archiveReader keeps its first error, after which it reads zeros.
type archiveReader struct {
	in  *bufio.Reader
	err error
}

func newArchiveReader(r io.Reader) (*archiveReader, error) {
	in := bufio.NewReader(r)
	line, err := in.ReadSlice('\n')
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		return nil, err
	}
	var version int
	if _, err := fmt.Sscanf(string(line), archiveLine, &version); err != nil || version < 1 {
		return nil, errors.New("the file is not one that `weighvane state export` wrote, or it has been compressed or saved as text since")
	}
	if version > archiveVersion {
		return nil, fmt.Errorf("the file has format version %d, but this program reads up to %d: use the version that wrote it", version, archiveVersion)
	}
	unzipped, err := gzip.NewReader(in)
	if err != nil {
		return nil, damagedFile(err)
	}
	return &archiveReader{in: bufio.NewReader(unzipped)}, nil
}

func damagedFile(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the file is cut short or damaged: it ends too soon")
	}
	return fmt.Errorf("the file is damaged: %w", err)
}

func (a *archiveReader) number(limit uint64) (n uint64) {
	if a.err == nil {
		n, a.err = binary.ReadUvarint(a.in)
		if n > limit {
			a.err = errors.New("a number is out of range")
		}
	}
	if a.err != nil {
		return 0
	}
	return n
}

func (a *archiveReader) bytes() []byte {
	length := int64(a.number(maxValueBytes))
	// The buffer grows with what is really there.
	buffer := bytes.NewBuffer(make([]byte, 0, min(length, 1<<20)+bytes.MinRead))
	if a.err == nil {
		_, a.err = io.CopyN(buffer, a.in, length)
	}
	return buffer.Bytes()
}

// close reads on to the trailer, which is what checks all that came before.
func (a *archiveReader) close() error {
	if a.err == nil {
		_, a.err = a.in.ReadByte()
		switch {
		case errors.Is(a.err, io.EOF):
			return nil
		case a.err == nil:
			a.err = errors.New("something follows its end")
		}
	}
	return damagedFile(a.err)
}
