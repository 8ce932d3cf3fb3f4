package testenv

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestApacheKafkaKeepsARecordOverARestart(t *testing.T) {
	k := StartApacheKafka(t, ApacheOptions{Listeners: map[string]string{"OTHER": "PLAINTEXT"}})
	topic := k.Topic(t, 1)
	require.NoError(t, k.Client(t).ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte("kept")}).FirstErr())
	k.Nodes[0].Stop(t)
	k.Nodes[0].Restart(t)

	reader := k.Client(t, kgo.SeedBrokers(k.Listener("OTHER")...), kgo.ConsumeTopics(topic))
	records := reader.PollFetches(t.Context()).Records()
	require.Len(t, records, 1)
	assert.Equal(t, "kept", string(records[0].Value))
	assert.Contains(t, k.Tool(t, "org.apache.kafka.tools.TopicCommand", "--list"), topic)
}
