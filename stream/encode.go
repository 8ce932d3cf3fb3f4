package stream

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// encodeBatch writes into dst's memory one batch of as many leading records as fit in limit bytes
// before compression, but at least one, and returns how many it took.
func encodeBatch(dst []byte, records []Record, limit int, now time.Time, compressor kgo.Compressor) (batch []byte, taken int) {
	stamp := func(r *Record) int64 {
		if r.Time.IsZero() {
			return now.UnixMilli()
		}
		return r.Time.UnixMilli()
	}
	header := kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: batchMagic, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
		FirstTimestamp: stamp(&records[0]), MaxTimestamp: math.MinInt64,
	}
	batch = slices.Grow(dst[:0], batchHeaderSize)[:batchHeaderSize]
	for ; taken < len(records); taken++ {
		r := &records[taken]
		millis := stamp(r)
		size := recordSize(r, millis-header.FirstTimestamp, taken)
		if taken > 0 && len(batch)+varintSize(int64(size))+size > limit {
			break
		}
		batch = appendRecord(batch, r, size, millis-header.FirstTimestamp, taken)
		header.MaxTimestamp = max(header.MaxTimestamp, millis)
	}
	if compressor != nil {
		batch, header.Attributes = compress(batch, compressor)
	}
	header.Length = int32(len(batch) - batchLengthEnd)
	header.NumRecords = int32(taken)
	header.LastOffsetDelta = int32(taken - 1)
	header.AppendTo(batch[:0]) // Fills the room left in front of the records.
	binary.BigEndian.PutUint32(batch[batchChecksumFrom-4:], crc32.Checksum(batch[batchChecksumFrom:], castagnoli))
	return batch, taken
}

// compress replaces the batch's records by their compressed form, if that is shorter.
func compress(batch []byte, compressor kgo.Compressor) (shorter []byte, attributes int16) {
	scratch := buffers.Get().(*[]byte)
	defer buffers.Put(scratch)
	records := batch[batchHeaderSize:]
	*scratch = slices.Grow((*scratch)[:0], len(records))
	compressed, codec := compressor.Compress(bytes.NewBuffer(*scratch), records)
	if codec <= kgo.CodecNone || len(compressed) >= len(records) {
		return batch, 0
	}
	return append(batch[:batchHeaderSize], compressed...), int16(codec)
}

func recordSize(r *Record, timeDelta int64, offsetDelta int) int {
	size := 1 + varintSize(timeDelta) + varintSize(int64(offsetDelta)) +
		fieldSize(len(r.Key)) + fieldSize(len(r.Value)) + varintSize(int64(len(r.Headers)))
	for i := range r.Headers {
		size += fieldSize(len(r.Headers[i].Key)) + fieldSize(len(r.Headers[i].Value))
	}
	return size
}

func appendRecord(dst []byte, r *Record, size int, timeDelta int64, offsetDelta int) []byte {
	dst = binary.AppendVarint(dst, int64(size))
	dst = append(dst, 0) // Attributes.
	dst = binary.AppendVarint(dst, timeDelta)
	dst = binary.AppendVarint(dst, int64(offsetDelta))
	dst = appendField(dst, r.Key)
	dst = appendField(dst, r.Value)
	dst = binary.AppendVarint(dst, int64(len(r.Headers)))
	for i := range r.Headers {
		header := &r.Headers[i]
		dst = append(binary.AppendVarint(dst, int64(len(header.Key))), header.Key...)
		dst = appendField(dst, header.Value)
	}
	return dst
}

func appendField(dst, field []byte) []byte {
	if field == nil {
		return append(dst, 1) // A length of -1.
	}
	return append(binary.AppendVarint(dst, int64(len(field))), field...)
}

func fieldSize(length int) int {
	return varintSize(int64(length)) + length
}

func varintSize(v int64) int {
	return (bits.Len64(uint64(v<<1^v>>63)|1) + 6) / 7
}
