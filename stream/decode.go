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
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// recordBytes is about the memory of a Record and a header, beside the bytes that they point to.
	recordBytes = 128
	// smallestRecord is the size of a record with no key, value or headers.
	smallestRecord = 7
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errMalformed = errors.New("a record is malformed")
)

// partLimits says where one part of a reply ends.
type partLimits struct{ records, inflatedBytes int }

// A replyReader decodes the committed records of one reply, a part at a time.
type replyReader struct {
	decoder
	aborts aborts
	// end is where the committed records end, and written where all do.
	end, written int64
	// unopened holds the batches that have not been looked at, and opened those that have records left.
	unopened []byte
	opened   []openedBatch
	// inflating holds the rest of the first of unopened, if only some of that has been opened.
	inflating *inflater
	// next is the offset after the last batch that was opened in full.
	next int64
	// damage is why the first of unopened cannot be read.
	damage error
}

// An openedBatch's Records and NumRecords are those that are left.
type openedBatch struct {
	kmsg.RecordBatch
	inflatedBytes int
}

func newReplyReader(fetched *kmsg.FetchResponseTopicPartition, offset int64) *replyReader {
	return &replyReader{
		decoder: decoder{partition: int(fetched.Partition), from: offset}, aborts: newAborts(fetched.AbortedTransactions),
		end: fetched.LastStableOffset, written: fetched.HighWatermark, unopened: fetched.RecordBatches, next: offset,
	}
}

// read returns the next part, in dst's memory if it fits. Its bytes point into the reply.
func (r *replyReader) read(dst []Record, limits partLimits) (Batch, error) {
	r.records, r.spare = dst[:0], nil
	var inflated int
	// All of a piece can lie before the first offset that is wanted.
	for more := true; more; more = len(r.records) == 0 && !r.done() {
		var count int
		count, inflated = r.open(limits)
		r.expected = min(count, limits.records)
		r.records = slices.Grow(r.records, r.expected)
		if err := r.decodeOpened(limits.records); err != nil {
			return Batch{}, err
		}
	}
	from := r.from
	if len(r.opened) == 0 {
		r.from = max(r.from, r.next)
	}
	if n := len(r.records); n > 0 {
		r.from = max(r.from, r.records[n-1].Offset+1)
	}
	// Sound records before damage are delivered; the next fetch then meets the damage first.
	if r.damage != nil && r.from == from {
		return Batch{}, fmt.Errorf("%w: %w", errUnreadable, r.damage)
	}
	end := max(r.end, r.next, r.from)
	return Batch{Records: r.records, Next: r.from, End: end, Held: max(r.written-end, 0), Bytes: inflated + recordBytes*cap(r.records)}, nil
}

func (r *replyReader) decodeOpened(limit int) error {
	for len(r.opened) > 0 && len(r.records) < limit {
		batch := &r.opened[0]
		if err := r.decode(&batch.RecordBatch, limit); err != nil {
			return fmt.Errorf("%w: in the batch at offset %d %w", errUnreadable, batch.FirstOffset, err)
		}
		if batch.NumRecords == 0 {
			r.opened[0], r.opened = openedBatch{}, r.opened[1:]
		}
	}
	return nil
}

// open decompresses batches until they make a part, and returns how much is open then.
func (r *replyReader) open(limits partLimits) (records, inflated int) {
	for _, batch := range r.opened {
		records += int(batch.NumRecords)
		inflated += batch.inflatedBytes
	}
	for records < limits.records && inflated < limits.inflatedBytes && r.wholeBatch() != nil {
		raw := r.wholeBatch()
		batch, err := r.openPiece(raw, limits.inflatedBytes)
		if err != nil {
			r.damage = err
			break
		}
		inflated += batch.inflatedBytes
		if r.aborts.admit(&batch.RecordBatch) {
			r.opened = append(r.opened, batch)
			records += int(batch.NumRecords)
		}
		if r.inflating != nil {
			break
		}
		r.unopened = r.unopened[len(raw):]
		// The header keeps the last offset even when compaction has removed that record.
		r.next = max(r.next, batch.FirstOffset+int64(batch.LastOffsetDelta)+1)
	}
	return records, inflated
}

// openPiece returns a batch or, if it decompresses to more than limit bytes, its next piece.
func (r *replyReader) openPiece(raw []byte, limit int) (batch openedBatch, err error) {
	if r.inflating == nil {
		batch.RecordBatch, err = verifyBatch(raw)
		if err != nil || batch.NumRecords == 0 || batch.Attributes&codecBits == 0 {
			return batch, cmp.Or(err, checkCount(&batch.RecordBatch))
		}
		r.inflating = inflaters.Get().(*inflater)
		err = r.inflating.begin(batch.RecordBatch)
	}
	if err == nil {
		batch.RecordBatch, err = r.inflating.next(limit)
	}
	if err != nil {
		return batch, fmt.Errorf("decompress the batch at offset %d: %w", batch.FirstOffset, err)
	}
	if r.inflating.ended {
		r.stopInflating()
	}
	batch.inflatedBytes = cap(batch.Records)
	return batch, checkCount(&batch.RecordBatch)
}

func (r *replyReader) stopInflating() {
	if r.inflating != nil {
		r.inflating.release()
		r.inflating = nil
	}
}

// wholeBatch returns the first unopened batch, or nil. The broker cuts the last one off at the byte limit.
func (r *replyReader) wholeBatch() []byte {
	if len(r.unopened) <= batchMagicAt || r.damage != nil {
		return nil
	}
	size := batchLengthEnd + int64(binary.BigEndian.Uint32(r.unopened[batchLengthAt:]))
	if size > int64(len(r.unopened)) {
		return nil
	}
	return r.unopened[:size]
}

func (r *replyReader) done() bool { return len(r.opened) == 0 && r.wholeBatch() == nil }

func verifyBatch(raw []byte) (batch kmsg.RecordBatch, err error) {
	if len(raw) > batchMagicAt && raw[batchMagicAt] != batchMagic {
		return batch, fmt.Errorf("the log uses message format %d; format 2, of Kafka 0.11 and later, is needed", raw[batchMagicAt])
	}
	if batch.ReadFrom(raw) != nil || uint32(batch.CRC) != crc32.Checksum(raw[batchChecksumFrom:], castagnoli) {
		return batch, fmt.Errorf("the batch at offset %d fails its checksum", batch.FirstOffset)
	}
	return batch, nil
}

func checkCount(batch *kmsg.RecordBatch) error {
	if batch.NumRecords < 0 || int(batch.NumRecords) > len(batch.Records)/smallestRecord {
		return fmt.Errorf("the batch at offset %d cannot hold the %d records it claims", batch.FirstOffset, batch.NumRecords)
	}
	return nil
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

// A decoder collects the records of one part of a reply.
type decoder struct {
	partition int
	// from is the first offset wanted. A broker sends the whole batch that contains it.
	from    int64
	records []Record
	// expected is about how many records there will be.
	expected int
	// spare is room for the headers of the records to come.
	spare []Header
	// previous holds the last headers read, whose keys the next record is likely to repeat.
	previous []Header
}

// decode takes records from the front of a batch, until it has none or the decoder has limit.
func (d *decoder) decode(batch *kmsg.RecordBatch, limit int) error {
	all := kbin.Reader{Src: batch.Records}
	for ; batch.NumRecords > 0 && len(d.records) < limit; batch.NumRecords-- {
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
	batch.Records = all.Src
	return nil
}

func (d *decoder) headers(r *kbin.Reader, count int) []Header {
	if len(d.spare) < count {
		remaining := d.expected - len(d.records)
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
