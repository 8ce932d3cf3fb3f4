package stream

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"
)

// sealed encodes a batch with its length and checksum filled in.
func sealed(batch kmsg.RecordBatch) []byte {
	batch.Magic = 2
	batch.Length = int32(49 + len(batch.Records))
	raw := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(raw[17:], crc32.Checksum(raw[21:], crc32.MakeTable(crc32.Castagnoli)))
	return raw
}

// single returns a batch of one record, encoded by kmsg.
func single(offset int64) kmsg.RecordBatch {
	record := kmsg.Record{Value: []byte("v"), Headers: []kmsg.Header{{Key: "h"}}}
	record.Length = int32(len(record.AppendTo(nil)) - 1)
	return kmsg.RecordBatch{FirstOffset: offset, NumRecords: 1, Records: record.AppendTo(nil)}
}

func decodeRaw(offset int64, raw ...[]byte) (Batch, error) {
	return newReplyReader(&kmsg.FetchResponseTopicPartition{RecordBatches: slices.Concat(raw...)}, offset).read(nil, partLimits{1 << 30, inflatedBytes})
}

func TestBatchesReadTheSameHereAndInFranzGo(t *testing.T) {
	field := rapid.OneOf(rapid.Just([]byte(nil)), rapid.SliceOfN(rapid.Byte(), 0, 3), rapid.SliceOfN(rapid.Byte(), 62, 66))
	header := rapid.Custom(func(t *rapid.T) Header {
		return Header{rapid.SampledFrom([]string{"", "a", "source"}).Draw(t, "key"), field.Draw(t, "value")}
	})
	record := rapid.Custom(func(t *rapid.T) Record {
		return Record{
			Time: time.UnixMilli(rapid.Int64Range(0, 1<<42).Draw(t, "time")), Key: field.Draw(t, "key"), Value: field.Draw(t, "value"),
			Headers: append([]Header(nil), rapid.SliceOfN(header, 0, 3).Draw(t, "headers")...),
		}
	})
	for seed := range 200 {
		records, limit := rapid.SliceOfN(record, 1+seed%80, 90).Example(seed), 50*seed
		raw, taken := encodeBatch(nil, records, limit, time.Time{}, nil)
		require.True(t, len(raw) <= limit || taken == 1, "seed %d", seed)
		if taken < len(records) {
			longer, _ := encodeBatch(nil, records[:taken+1], maxBatchBytes, time.Time{}, nil)
			require.Greater(t, len(longer), limit, "seed %d: another record would have fitted", seed)
		}
		want := records[:taken]
		for i := range want {
			want[i].Offset = int64(i)
		}

		ours, err := decodeRaw(0, raw)
		require.NoError(t, err)
		require.Equal(t, want, ours.Records, "seed %d", seed)

		theirs, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{}, &kmsg.FetchResponseTopicPartition{RecordBatches: raw}, decompressor, nil)
		require.NoError(t, theirs.Err)
		var converted []Record
		for _, r := range theirs.Records {
			record := Record{Offset: r.Offset, Time: time.UnixMilli(r.Timestamp.UnixMilli()), Key: r.Key, Value: r.Value}
			for _, header := range r.Headers {
				record.Headers = append(record.Headers, Header(header))
			}
			converted = append(converted, record)
		}
		require.Equal(t, want, converted, "seed %d", seed)
	}
}

func TestEmptyBatchesLeftByCompactionAreSteppedOver(t *testing.T) {
	empty := func(offset int64) []byte { return sealed(kmsg.RecordBatch{FirstOffset: offset, LastOffsetDelta: 4}) }
	batch, err := decodeRaw(0, empty(0), empty(5), sealed(single(10)), empty(11))
	require.NoError(t, err)
	require.Len(t, batch.Records, 1)
	assert.EqualValues(t, 10, batch.Records[0].Offset)
	assert.EqualValues(t, 16, batch.Next)
}

func TestABatchCutOffAtTheByteLimitIsLeftForTheNextFetch(t *testing.T) {
	second := sealed(single(1))
	for cut := range len(second) {
		batch, err := decodeRaw(0, sealed(single(0)), second[:cut])
		require.NoError(t, err)
		assert.Len(t, batch.Records, 1)
		assert.EqualValues(t, 1, batch.Next)
	}
}

func TestTheBrokersTimeReplacesTheProducersWhenTheTopicSaysSo(t *testing.T) {
	stamped := single(0)
	stamped.Attributes, stamped.FirstTimestamp, stamped.MaxTimestamp = 1<<3, 1000, 5000
	batch, err := decodeRaw(0, sealed(stamped))
	require.NoError(t, err)
	assert.Equal(t, time.UnixMilli(5000), batch.Records[0].Time)
}

func TestADamagedBatchStopsTheReaderExactlyThere(t *testing.T) {
	for at, cause := range map[int]string{16: "message format", 65: "checksum"} {
		damaged := sealed(single(1))
		damaged[at] ^= 3
		batch, err := decodeRaw(0, sealed(single(0)), damaged, sealed(single(2)))
		require.NoError(t, err)
		assert.EqualValues(t, 1, batch.Next)

		_, err = decodeRaw(1, damaged, sealed(single(2)))
		require.ErrorContains(t, err, cause)
		temporary, _ := classify(err)
		assert.False(t, temporary)
	}
}

func TestAllocationsDoNotGrowWithEachRecord(t *testing.T) {
	headers := []Header{{"source-partition", []byte("0")}, {"source-offset", []byte("12345")}}
	records := slices.Repeat([]Record{{Key: []byte("key"), Value: make([]byte, 200), Headers: headers}}, 1000)
	raw, _ := encodeBatch(nil, records, defaultBatchBytes, time.Now(), nil)
	assert.Zero(t, testing.AllocsPerRun(5, func() { encodeBatch(raw, records, defaultBatchBytes, time.Now(), nil) }))
	assert.Less(t, testing.AllocsPerRun(5, func() { _, _ = decodeRaw(0, raw) }), 15.0)
}

// FuzzDecode damages records under a valid checksum, and also reads the same bytes as whole batches.
func FuzzDecode(f *testing.F) {
	valid := single(0).Records
	for i := range valid {
		f.Add(int32(1), int16(0), valid[:i])
		f.Add(int32(1), int16(0), slices.Concat(valid[:i], []byte{0x7e}, valid[i+1:]))
	}
	f.Add(int32(1<<30), int16(0), valid)
	f.Add(int32(-1), int16(0), valid)
	f.Add(int32(1), int16(0), make([]byte, 40))
	f.Fuzz(func(t *testing.T, count int32, attributes int16, records []byte) {
		for _, raw := range [][]byte{records, sealed(kmsg.RecordBatch{NumRecords: count, Attributes: attributes &^ codecBits, Records: records})} {
			batch, err := decodeRaw(0, raw)
			if err != nil {
				require.ErrorIs(t, err, errUnreadable)
			}
			require.LessOrEqual(t, len(batch.Records)*smallestRecord, len(records))
		}
	})
}
