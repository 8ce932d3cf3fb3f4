//go:build unix

package acceptance

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
)

// A broker throttles by not reading a connection, here for longer than any request may take.
func produceQuota(t *testing.T, b *brokers) {
	d, _ := b.throttled(t, "producer_byte_rate")
	started := time.Now()
	d.produce(burst())
	d.awaitPublished(1)
	d.produce(`north:{"advice":{"a":1,"b":2},"value":-1}`)
	published := d.requireSameAsReplay()
	different := len(published.withoutRepeats())
	require.Equal(t, 2*(3*burstEvents+1), different)
	assert.Greater(t, time.Since(started), 15*time.Second, "the quota did not bite")
	assert.Less(t, len(published), 2*different, "sending a batch again only deepens the throttling")
}

// Kafka gives no client a batch that is larger than ten seconds of its quota. The probe must tell.
func fetchQuota(t *testing.T, b *brokers) {
	d, service := b.throttled(t, "consumer_byte_rate")
	d.produce(burst())
	awaitProblem(t, service, "waiting")
	service.await("over its quota")

	d.setQuota("consumer_byte_rate", 10*slowBytesPerSecond)
	require.Equal(t, 2*3*burstEvents, len(d.requireSameAsReplay().withoutRepeats()))
	awaitReady(t, service)
}

const slowBytesPerSecond, burstEvents = 2000, 400

// throttled starts a service that has a small quota. The test's own commands have none.
func (b *brokers) throttled(t *testing.T, quota string) (*onApache, *process) {
	slow(t)
	const models = "models: {load: {kind: ensemble}}"
	d := b.deploy(t, models)
	d.setQuota(quota, slowBytesPerSecond)
	d.configure("  client_id: " + d.events + "\n" + models)
	service := d.run()
	awaitReady(t, service)
	d.configure(models)
	return d, service
}

func (d *onApache) setQuota(quota string, value float64) {
	d.apache.Admin(d.t, "set a quota", func(ctx context.Context, admin *kadm.Client) error {
		results, err := admin.AlterClientQuotas(ctx, []kadm.AlterClientQuotaEntry{{
			Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: &d.events}},
			Ops:    []kadm.AlterClientQuotaOp{{Key: quota, Value: value}},
		}})
		if err != nil {
			return err
		}
		return results[0].Err
	})
}

// burst gives each partition over half a minute's quota of events, which do not compress much, and more of outputs.
func burst() string {
	var lines strings.Builder
	for i := range burstEvents {
		for _, key := range threeKeys {
			note := rand.Text() + rand.Text() + rand.Text() + rand.Text() + rand.Text()
			fmt.Fprintf(&lines, `%s:{"advice":{"a":1,"b":2},"value":%d,"note":%q}`+"\n", key, i, note)
		}
	}
	return lines.String()
}
