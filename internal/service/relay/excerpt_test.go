package relay

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/service/sources"
	"github.com/weighvane/weighvane/stream"
)

func TestExcerptsInTurnGiveEveryRecordOnce(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 1))
		var written []stream.Record
		var end int64
		for range random.IntN(60) {
			// Gaps are what compaction and transactions leave.
			end += int64(random.IntN(3))
			record := stream.Record{Offset: end, Headers: []stream.Header{{Key: "h", Value: []byte{1}}}}
			if random.IntN(5) > 0 {
				record.Value = make([]byte, random.IntN(400))
			}
			written = append(written, record)
			end++
		}
		end += int64(random.IntN(3))
		limit := 1 + random.IntN(3000)
		var read []stream.Record
		for offset := int64(0); offset < end; {
			kept, err := excerpt(func(yield func(stream.Batch, error) bool) {
				for from := offset; from < end; {
					part := stream.Batch{Next: min(from+1+int64(random.IntN(9)), end), End: end}
					for _, record := range written {
						if from <= record.Offset && record.Offset < part.Next {
							part.Records = append(part.Records, record)
						}
					}
					if !yield(part, nil) {
						return
					}
					from = part.Next
				}
			}, limit)
			require.NoError(t, err)
			require.Greater(t, kept.Next, offset)
			require.Equal(t, end, kept.End)
			require.Less(t, kept.Bytes, limit+recordBytes+402, "at most one record past the limit")
			read = append(read, kept.Records...)
			offset = kept.Next
		}
		require.Equal(t, written, read, "seed %d", seed)
	}
}

func TestAnExcerptOutlivesItsReplyAndStopsAtDamage(t *testing.T) {
	reply, damage := []byte("kvh"), errors.New("damaged")
	headers := []stream.Header{{Key: "name", Value: reply[2:]}}
	kept, err := excerpt(func(yield func(stream.Batch, error) bool) {
		if yield(stream.Batch{Records: []stream.Record{{Key: reply[:1], Value: reply[1:2], Headers: headers}}, Next: 1, End: 9}, nil) {
			yield(stream.Batch{}, damage)
		}
	}, 1000)
	require.NoError(t, err)
	clear(reply)
	clear(headers)
	assert.Equal(t, []stream.Record{{Key: []byte("k"), Value: []byte("v"), Headers: []stream.Header{{Key: "name", Value: []byte("h")}}}}, kept.Records)
	assert.EqualValues(t, 1, kept.Next)

	_, err = excerpt(func(yield func(stream.Batch, error) bool) { yield(stream.Batch{}, damage) }, 1000)
	assert.ErrorIs(t, err, damage)
}

func TestLargeBatchesAreMergedInOrderWhateverTheMemory(t *testing.T) {
	const partitions, count = 5, 4000
	for _, memoryBytes := range []int64{1, 1 << 20, 1 << 30} {
		for _, codec := range []string{"none", "zstd"} {
			t.Run(fmt.Sprint(codec, memoryBytes), func(t *testing.T) {
				r := newRig(t, sources.Settings{"s": {Topic: "a", From: sources.Earliest}})
				r.memoryBytes = memoryBytes
				r.create("a", partitions)
				producer, err := stream.New(stream.Config{Brokers: r.kafka.Brokers, Compression: codec})
				require.NoError(t, err)
				defer producer.Close()
				var values []float64
				batches := make([][]stream.Record, partitions)
				began := time.Now().Add(-time.Hour)
				for i := range count {
					values = append(values, float64(i))
					record := stream.Record{Time: began.Add(time.Duration(i) * time.Millisecond), Value: fmt.Appendf(nil, `{"value":%200d}`, i)}
					batches[i%partitions] = append(batches[i%partitions], record)
				}
				for partition, batch := range batches {
					require.NoError(t, producer.Publish(t.Context(), "a", partition, batch))
				}
				r.restart()
				r.expect(values...)
			})
		}
	}
}
