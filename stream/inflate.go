package stream

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// usualRatio is a first guess at how much a batch grows when it is decompressed.
const usualRatio = 8

var (
	decompressor = kgo.DefaultDecompressor()
	inflaters    = sync.Pool{New: func() any { return new(inflater) }}
)

// An inflater decompresses one batch in pieces, since a small batch can hold gigabytes.
type inflater struct {
	// batch has the number of records that are left.
	batch  kmsg.RecordBatch
	source io.Reader
	// tail is the start of a record that the last piece had no room for.
	tail []byte
	// ended is set once source has nothing more.
	ended bool

	gzip gzip.Reader
	lz4  *lz4.Reader
	zstd *zstd.Decoder
}

// begin starts on a compressed batch.
func (f *inflater) begin(batch kmsg.RecordBatch) (err error) {
	f.batch, f.tail, f.ended = batch, nil, false
	compressed := bytes.NewReader(batch.Records)
	switch codec := kgo.CompressionCodecType(batch.Attributes & codecBits); codec {
	case kgo.CodecGzip:
		f.source = &f.gzip
		return f.gzip.Reset(compressed)
	case kgo.CodecLz4:
		if f.lz4 == nil {
			f.lz4 = lz4.NewReader(nil)
		}
		f.source = f.lz4
		f.lz4.Reset(compressed)
		return nil
	case kgo.CodecZstd:
		if f.zstd == nil {
			f.zstd, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true)) // the options are valid
		}
		f.source = f.zstd
		return f.zstd.Reset(compressed)
	default: // Snappy cannot grow more than about twentyfold.
		f.tail, err = decompressor.Decompress(batch.Records, codec)
		f.ended = true
		return err
	}
}

// next returns the batch with its next whole records: about limit bytes of them, and at least one.
// It has returned them all once ended is set.
func (f *inflater) next(limit int) (kmsg.RecordBatch, error) {
	piece := f.batch
	piece.Records = f.tail
	for {
		if err := f.fill(&piece.Records, limit); err != nil {
			return piece, err
		}
		if f.ended {
			return piece, nil
		}
		count, size := wholeRecords(piece.Records, piece.NumRecords)
		if count > 0 {
			f.tail = piece.Records[size:]
			f.batch.NumRecords -= count
			f.ended = f.batch.NumRecords == 0
			piece.Records, piece.NumRecords = piece.Records[:size], count
			return piece, nil
		}
		length, width := binary.Varint(piece.Records)
		if length < 0 || length > maxFrameBytes || width+int(length) <= limit {
			return piece, fmt.Errorf("a record claims %d bytes", length)
		}
		limit = width + int(length)
	}
}

// fill reads until the buffer holds limit bytes, or the batch ends. It writes only to new memory.
func (f *inflater) fill(buffer *[]byte, limit int) error {
	b := slices.Clip(*buffer)
	for !f.ended && len(b) < limit {
		if len(b) == cap(b) {
			b = append(make([]byte, 0, min(max(2*len(b), usualRatio*len(f.batch.Records), 1), limit)), b...)
		}
		n, err := f.source.Read(b[len(b):cap(b)])
		b = b[:len(b)+n]
		f.ended = errors.Is(err, io.EOF)
		if err != nil && !f.ended {
			return err
		}
	}
	*buffer = b
	return nil
}

// wholeRecords measures the records, up to most, that text holds from start to end.
func wholeRecords(text []byte, most int32) (count int32, size int) {
	for ; count < most; count++ {
		length, width := binary.Varint(text[size:])
		if width <= 0 || length < 0 || length > int64(len(text)-size-width) {
			break
		}
		size += width + int(length)
	}
	return count, size
}

func (f *inflater) release() {
	f.batch, f.tail = kmsg.RecordBatch{}, nil
	inflaters.Put(f)
}
