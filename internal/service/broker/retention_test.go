package broker_test

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weighvane/weighvane/internal/service/broker"
	"github.com/weighvane/weighvane/stream"
)

func offsets(t *testing.T, client *stream.Client) [2]int64 {
	t.Helper()
	oldest, end, err := client.Offsets(t.Context(), topic, 0)
	require.NoError(t, err)
	return [2]int64{oldest, end}
}

func TestWhatIsNotLearnedStaysAndHoldsWritersBack(t *testing.T) {
	t.Parallel()
	config := broker.Config{Dir: t.TempDir(), RetainBytes: 1 << 20, Events: topic, Group: group.Name}
	first := start(t, config)
	client := connect(t, first.Addr())
	record := []stream.Record{{Value: make([]byte, 50_000)}}
	for range 21 {
		require.NoError(t, client.Publish(t.Context(), topic, 0, record))
	}
	first.Close()

	addr := start(t, config).Addr()
	client = connect(t, addr)
	impatient, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.ProduceRequestTimeout(600*time.Millisecond),
		kgo.RecordRetries(0), kgo.DisableIdempotentWrite())
	require.NoError(t, err)
	defer impatient.Close()
	err = impatient.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte("1")}).FirstErr()
	require.ErrorIs(t, err, kerr.KafkaStorageError)
	require.Equal(t, [2]int64{0, 21}, offsets(t, client))

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	written := make(chan error)
	go func() { written <- client.Publish(ctx, topic, 0, record) }()
	require.NoError(t, client.CommitOffsets(ctx, group.Name, topic, map[int]int64{0: 1}))
	require.NoError(t, <-written)
	require.Eventually(t, func() bool { return offsets(t, client)[0] > 0 }, patience, 20*time.Millisecond)
	assert.Equal(t, [2]int64{1, 22}, offsets(t, client), "only the record that was learned may go")
}

func TestASourcesRecordsStayUntilEveryReaderHasRelayedThem(t *testing.T) {
	t.Parallel()
	b := start(t, broker.Config{RetainBytes: 1 << 20, Events: "other", Sources: broker.Readers{topic: {"quick", "slow"}}})
	client := connect(t, b.Addr())
	record := []stream.Record{{Value: make([]byte, 50_000)}}
	for range 21 {
		require.NoError(t, client.Publish(t.Context(), topic, 0, record))
	}
	require.NoError(t, client.CommitOffsets(t.Context(), "quick", topic, map[int]int64{0: 21}))
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	written := make(chan error, 1)
	go func() { written <- client.Publish(ctx, topic, 0, record) }()
	require.Never(t, func() bool { return len(written) > 0 }, time.Second, 20*time.Millisecond)
	require.Equal(t, [2]int64{0, 21}, offsets(t, client))

	require.NoError(t, client.CommitOffsets(ctx, "slow", topic, map[int]int64{0: 1}))
	require.NoError(t, <-written)
	require.Eventually(t, func() bool { return offsets(t, client)[0] > 0 }, patience, 20*time.Millisecond)
	assert.Equal(t, [2]int64{1, 22}, offsets(t, client))

	b.SetSources(broker.Readers{topic: {"quick"}})
	require.NoError(t, client.Publish(ctx, topic, 0, record), "a source that was removed holds nothing back")
}

func TestManySmallWritesDoNotOutgrowTheIndex(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("makes 45,000 writes")
	}
	client := connect(t, start(t, broker.Config{IndexBytes: 4 << 20}).Addr())
	for range 45_000 {
		require.NoError(t, client.Publish(t.Context(), topic, 0, []stream.Record{{Value: []byte("1")}}))
	}
	require.Eventually(t, func() bool { return 45_000-offsets(t, client)[0] <= 4<<20/100 }, patience, 20*time.Millisecond)
	assert.Less(t, offsets(t, client)[0], int64(4000))
}

func TestAStartAfterAKillGivesKfakeASnapshot(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	addr, kill := startChild(t, dir)
	client := connect(t, addr)
	for range 20 {
		require.NoError(t, client.Publish(t.Context(), topic, 0, []stream.Record{{Value: make([]byte, 900_000)}}))
	}
	kill()

	// kfake reads a segment at a time if it finds a snapshot like those that it writes itself.
	b := start(t, broker.Config{Dir: dir})
	path := filepath.Join(dir, "partitions", topic+"-0", "snapshot.json")
	ours := readSnapshot(t, path)
	assert.Equal(t, [2]int64{0, 20}, offsets(t, connect(t, b.Addr())))
	b.Close()
	theirs := readSnapshot(t, path)
	assert.Len(t, ours["segments"], 2)
	for field, value := range ours {
		assert.Equal(t, theirs[field], value, field)
	}
}

func readSnapshot(t *testing.T, path string) (fields map[string]any) {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &fields))
	return fields
}

func TestABrowserOnTheBrokersPortIsTurnedAway(t *testing.T) {
	t.Parallel()
	addr := start(t, broker.Config{}).Addr()
	browser := http.Client{Timeout: patience}
	_, err := browser.Get("http://" + addr) //nolint:bodyclose,noctx // there is no response
	require.Error(t, err)
	assert.False(t, os.IsTimeout(err))
	connect(t, addr)
}
