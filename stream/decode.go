package stream

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// maxInflatedBytes is where one fetch stops decompressing further batches.
	maxInflatedBytes = 8 << 20
	// smallestRecord is the size of a record with no key, value or headers.
	smallestRecord = 7
)

var (
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
	decompressor = kgo.DefaultDecompressor()

	errMalformed = errors.New("a record is malformed")
)

// decodeFetched returns the committed records from offset on, in dst's memory if they fit.
// Their bytes point into the reply.
func decodeFetched(dst []Record, fetched *kmsg.FetchResponseTopicPartition, offset int64) (Batch, error) {
	batches, next, err := committedBatches(fetched, offset)
	// Sound batches before a damaged one are delivered; the next fetch then meets the damage first.
	if err != nil && next == offset {
		return Batch{}, fmt.Errorf("%w: %w", errUnreadable, err)
	}
	count := 0
	for i := range batches {
		count += int(batches[i].NumRecords)
	}
	d := decoder{partition: int(fetched.Partition), from: offset, records: slices.Grow(dst[:0], count)}
	for i := range batches {
		if err := d.decode(&batches[i]); err != nil {
			return Batch{}, fmt.Errorf("%w: in the batch at offset %d %w", errUnreadable, batches[i].FirstOffset, err)
		}
	}
	return Batch{Records: d.records, Next: next, End: max(fetched.LastStableOffset, next)}, nil
}

// committedBatches returns, decompressed, the batches that hold committed records, and the offset
// after the last batch that it examined.
func committedBatches(fetched *kmsg.FetchResponseTopicPartition, offset int64) (batches []kmsg.RecordBatch, next int64, err error) {
	aborts := newAborts(fetched.AbortedTransactions)
	next = offset
	for rest, inflated := fetched.RecordBatches, 0; len(rest) > batchMagicAt && inflated < maxInflatedBytes; {
		size := batchLengthEnd + int64(binary.BigEndian.Uint32(rest[batchLengthAt:]))
		if size > int64(len(rest)) { // The broker cuts the last batch off at the byte limit.
			break
		}
		batch, err := openBatch(rest[:size])
		if err != nil {
			return batches, next, err
		}
		rest = rest[size:]
		inflated += len(batch.Records)
		if aborts.admit(&batch) {
			batches = append(batches, batch)
		}
		// The header keeps the last offset even when compaction has removed that record.
		next = max(next, batch.FirstOffset+int64(batch.LastOffsetDelta)+1)
	}
	return batches, next, nil
}

// openBatch verifies one batch and decompresses its records.
func openBatch(raw []byte) (batch kmsg.RecordBatch, err error) {
	if len(raw) > batchMagicAt && raw[batchMagicAt] != batchMagic {
		return batch, fmt.Errorf("the log uses message format %d; format 2, of Kafka 0.11 and later, is needed", raw[batchMagicAt])
	}
	if batch.ReadFrom(raw) != nil || uint32(batch.CRC) != crc32.Checksum(raw[batchChecksumFrom:], castagnoli) {
		return batch, fmt.Errorf("the batch at offset %d fails its checksum", batch.FirstOffset)
	}
	if batch.NumRecords == 0 {
		return batch, nil
	}
	batch.Records, err = decompressor.Decompress(batch.Records, kgo.CompressionCodecType(batch.Attributes&codecBits))
	if err != nil {
		return batch, fmt.Errorf("decompress the batch at offset %d: %w", batch.FirstOffset, err)
	}
	if batch.NumRecords < 0 || int(batch.NumRecords) > len(batch.Records)/smallestRecord {
		return batch, fmt.Errorf("the batch at offset %d cannot hold the %d records it claims", batch.FirstOffset, batch.NumRecords)
	}
	return batch, nil
}

type abortedTransaction = kmsg.FetchResponseTopicPartitionAbortedTransaction

// aborts follows which producers are inside an aborted transaction. The broker sends the records
// of such transactions, and lists where each begins; an abort marker ends it.
type aborts struct {
	ahead []abortedTransaction
	open  map[int64]bool
}

func newAborts(transactions []abortedTransaction) aborts {
	slices.SortFunc(transactions, func(a, b abortedTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	return aborts{ahead: transactions, open: map[int64]bool{}}
}

// admit reports whether the batch holds committed records. It must see every batch, in order.
func (a *aborts) admit(batch *kmsg.RecordBatch) bool {
	for len(a.ahead) > 0 && a.ahead[0].FirstOffset <= batch.FirstOffset+int64(batch.LastOffsetDelta) {
		a.open[a.ahead[0].ProducerID] = true
		a.ahead = a.ahead[1:]
	}
	if batch.Attributes&controlBit == 0 {
		return batch.Attributes&transactionalBit == 0 || !a.open[batch.ProducerID]
	}
	var marker kmsg.Record
	var key kmsg.ControlRecordKey
	if marker.ReadFrom(batch.Records) == nil && key.ReadFrom(marker.Key) == nil && key.Type == kmsg.ControlRecordKeyTypeAbort {
		delete(a.open, batch.ProducerID)
	}
	return false
}

// A decoder collects the records of one fetch.
type decoder struct {
	partition int
	// from is the offset asked for. A broker sends the whole batch that contains it.
	from    int64
	records []Record
	// spare is room for the headers of the records to come.
	spare []Header
	// previous holds the last headers read, whose keys the next record is likely to repeat.
	previous []Header
}

func (d *decoder) decode(batch *kmsg.RecordBatch) error {
	all := kbin.Reader{Src: batch.Records}
	for range batch.NumRecords {
		r := kbin.Reader{Src: all.VarintBytes()}
		r.Int8() // Attributes, of which a record has none.
		millis := batch.FirstTimestamp + r.Varlong()
		if batch.Attributes&logAppendTimeBit != 0 {
			millis = batch.MaxTimestamp
		}
		offset := batch.FirstOffset + int64(r.Varint())
		key, value := slices.Clip(r.VarintBytes()), slices.Clip(r.VarintBytes())
		count := int(r.Varint())
		if count < 0 || count > len(r.Src)/2 {
			return errMalformed
		}
		var headers []Header
		if count > 0 {
			headers = d.headers(&r, count)
		}
		if !r.Ok() {
			return errMalformed
		}
		if offset >= d.from {
			d.records = append(d.records, Record{d.partition, offset, time.UnixMilli(millis), key, value, headers})
		}
	}
	return nil
}

func (d *decoder) headers(r *kbin.Reader, count int) []Header {
	if len(d.spare) < count {
		remaining := cap(d.records) - len(d.records)
		d.spare = make([]Header, max(count, min(count*remaining, 1024)))
	}
	headers := d.spare[:count:count]
	d.spare = d.spare[count:]
	for i := range headers {
		if key := r.VarintBytes(); i < len(d.previous) && d.previous[i].Key == string(key) {
			headers[i].Key = d.previous[i].Key
		} else {
			headers[i].Key = string(key)
		}
		headers[i].Value = slices.Clip(r.VarintBytes())
	}
	d.previous = headers
	return headers
}
