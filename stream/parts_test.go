package stream_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/stream"
)

func TestPartsHoldEveryRecordOnceAndKeepToTheirMemory(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartKafka(t)
	for _, compression := range []string{"none", "zstd", "gzip", "lz4", "snappy"} {
		_, topic := withTopic(t, cluster, 1)
		client := connect(t, stream.Config{Brokers: cluster.Brokers, Compression: compression})
		want := numbered(20_000, 10)
		for _, cut := range [][2]int{{0, 3}, {3, 259}, {259, 5000}, {5000, 5001}, {5001, 20_000}} {
			publish(t, client, topic, want[cut[0]:cut[1]]...)
		}
		for _, from := range []int64{0, 100, 4999, 19_999} {
			var got []string
			for offset := from; offset < 20_000; {
				for batch, err := range client.FetchParts(t.Context(), topic, 0, offset, 0, stream.FetchMemory{}) {
					require.NoError(t, err)
					require.LessOrEqual(t, len(batch.Records), 256)
					require.Equal(t, offset+int64(len(batch.Records)), batch.Next)
					require.EqualValues(t, 20_000, batch.End)
					got, offset = append(got, values(batch.Records)...), batch.Next
					batch.Release()
				}
			}
			require.Equal(t, want[from:], got, "%s from %d", compression, from)
		}
	}
}

func TestABatchThatExpandsIsReadInPieces(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartKafka(t)
	for _, compression := range []string{"zstd", "gzip", "lz4"} {
		_, topic := withTopic(t, cluster, 1)
		client := connect(t, stream.Config{Brokers: cluster.Brokers, Compression: compression})
		want := append(numbered(400, 1000), strings.Repeat("x", 100_000), "last")
		publish(t, client, topic, want...)
		admitted := 0
		memory := stream.FetchMemory{Admit: func(_ context.Context, replyBytes int) error {
			admitted += replyBytes
			return nil
		}}
		var got []string
		for batch, err := range client.FetchParts(t.Context(), topic, 0, 150, time.Second, memory) {
			require.NoError(t, err)
			require.Less(t, batch.Bytes, 200_000, "the largest record, and not the whole batch")
			got = append(got, values(batch.Records)...)
		}
		require.Equal(t, want[150:], got, compression)
		require.Positive(t, admitted)
	}
}
