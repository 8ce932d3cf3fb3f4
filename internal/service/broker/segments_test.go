package broker_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weighvane/weighvane/internal/service/broker"
	"github.com/weighvane/weighvane/stream"
)

// shiftOffset writes three batches, adds 2^16 to the offset of one on disk, and starts the broker
// again. It returns the segment as it was written, and as it is then.
func shiftOffset(t *testing.T, policy string, batch int) (written, after []byte) {
	t.Helper()
	config := broker.Config{Dir: t.TempDir()}
	first := start(t, config)
	admin, err := kgo.NewClient(kgo.SeedBrokers(first.Addr()))
	require.NoError(t, err)
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{{
		Topic: topic, NumPartitions: 1, ReplicationFactor: 1,
		Configs: []kmsg.CreateTopicsRequestTopicConfig{{Name: "cleanup.policy", Value: &policy}},
	}}
	_, err = request.RequestWith(t.Context(), admin)
	admin.Close()
	require.NoError(t, err)
	client := connect(t, first.Addr())
	for range 3 {
		require.NoError(t, client.Publish(t.Context(), topic, 0, []stream.Record{{Key: []byte("k"), Value: []byte("1")}}))
	}
	first.Close()

	path := filepath.Join(config.Dir, "partitions", topic+"-0", "0.dat")
	written, err = os.ReadFile(path)
	require.NoError(t, err)
	shifted := bytes.Clone(written)
	shifted[batch*len(written)/3+5] = 1
	require.NoError(t, os.WriteFile(path, shifted, 0o600))
	start(t, config).Close()
	after, err = os.ReadFile(path)
	require.NoError(t, err)
	return written, after
}

func TestADamagedOffsetIsCorrected(t *testing.T) {
	t.Parallel()
	for batch := range 3 {
		written, after := shiftOffset(t, "delete", batch)
		assert.Equal(t, written, after, "batch %d", batch)
	}
}

func TestACompactedTopicKeepsItsGaps(t *testing.T) {
	t.Parallel()
	written, after := shiftOffset(t, "compact", 2)
	assert.NotEqual(t, written, after)
}
