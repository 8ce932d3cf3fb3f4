package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weighvane/weighvane/internal/testing/testenv"
)

func TestTheServiceAndItsRepairsWorkOnARedisCluster(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartRedisCluster(t)
	d := &deployment{t: t, dir: t.TempDir(), kafka: testenv.StartKafka(t)}
	d.events = d.kafka.Topic(t, 3)
	d.writeSettings(d.kafkaSettings() + "redis: {cluster: [" + cluster.Addrs[0] + "]}\n" + seriesModel)
	var events strings.Builder
	for i := range 60 {
		fmt.Fprintf(&events, `{"key":%q,"value":%d}`+"\n", threeKeys[i%3], i%7)
	}
	for run := range 3 {
		service := d.run()
		d.send(events.String())
		assert.Len(t, d.requireSameAsReplay().ofType("prediction").withoutRepeats(), 60*(run+1))
		if run == 0 {
			service.kill()
			continue
		}
		service.stop()
		assert.Contains(t, d.command("", "state", "rebuild"), fmt.Sprintf("relearned %d rounds", 20*(run+1)-1))
	}
	// Partition 0 lies in the last node's slots, and the other two in the middle one's.
	for _, node := range cluster.Nodes[1:] {
		assert.Positive(t, node.Client.DBSize(t.Context()).Val())
	}
}
