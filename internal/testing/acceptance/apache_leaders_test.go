//go:build unix

package acceptance

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/state"
)

// The old leader stays in step and refuses no fetch, and the service writes nothing to the events topic.
func preferredElection(t *testing.T, b *brokers) {
	d := b.deploy(t, seriesModel)
	service := d.run("--brokers", strings.Join(b.tapped(), ","))
	d.produce(readings(1, 5))
	d.requirePredictions(5)

	b.requireReadersToFollow(t, d.events, func() {})
	d.produce(readings(2, 5))
	d.requirePredictions(10)

	// An instance reads the predictions topic for the answers that HTTP callers wait for.
	b.requireReadersToFollow(t, d.predictions(), func() { predict(t, service, `{"key":"north"}`) })
	d.requireSameAsReplay()
}

// requireReadersToFollow has node 0 lead all of a topic, and then node 1.
// Each time, fetches must come to that node and to no other.
func (b *brokers) requireReadersToFollow(t *testing.T, topic string, use func()) {
	var id kadm.TopicID
	b.Admin(t, "find the topic's id", func(ctx context.Context, admin *kadm.Client) error {
		topics, err := admin.ListTopics(ctx, topic)
		id = topics[topic].ID
		return err
	})
	// A fetch names a topic by its id, or by its name and that name's length, which has two encodings.
	marks := [][]byte{id[:], append([]byte{byte(len(topic))}, topic...), append([]byte{byte(len(topic) + 1)}, topic...)}
	fetches := func(nodes ...int32) (count int) {
		for _, node := range nodes {
			count += b.taps[node].fetchesOf(marks...)
		}
		return count
	}
	for _, replicas := range [][]int32{{0, 1, 2}, {1, 0, 2}} {
		for partition := range int32(3) {
			b.Reassign(t, topic, partition, replicas...)
		}
		elected, lastStray := time.Now(), time.Now()
		strays, served := fetches(replicas[1:]...), fetches(replicas[0])
		waitFor(t, "fetches to leave the old leader", func() bool {
			use()
			if now := fetches(replicas[1:]...); now > strays {
				strays, served, lastStray = now, fetches(replicas[0]), time.Now()
			}
			return fetches(replicas[0]) > served+3 && time.Since(lastStray) > 3*time.Second
		})
		t.Logf("the last fetch of %s from a follower came %.1f s after the election", topic, lastStray.Sub(elected).Seconds())
	}
}

func (b *brokers) startPair(t *testing.T) *pair {
	redis := testenv.StartRedis(t)
	return startPair(t, b.Kafka, "{url: "+redis.URL()+"}", state.RedisConfig{URL: redis.URL()})
}

const brokerFaultStep = 200 * time.Millisecond

// without requires work to go on while a node is down, and then brings the node back.
func (b *brokers) without(p *pair, node *testenv.KafkaNode) {
	b.AwaitLeaders(p.t, p.events)
	p.awaitFreshProgress()
	node.Restart(p.t)
	b.AwaitInSync(p.t)
	p.awaitFreshProgress()
}

// awaitFreshProgress waits until every partition has committed an event that is not yet in its log.
func (p *pair) awaitFreshProgress() {
	p.awaitProgress()
	for partition := range faultPartitions {
		reached := int64(-1)
		waitFor(p.t, fmt.Sprint("new events on partition ", partition), func() bool {
			offset, _, err := p.store.Offset(p.t.Context(), partition)
			if err == nil && reached < 0 {
				reached = offset
			}
			return err == nil && offset > reached
		})
	}
}

func killedLeader(t *testing.T, b *brokers) {
	p := b.startPair(t)
	p.requireExactThrough(brokerFaultStep, func() {
		leader := b.Leader(t, p.events, 0)
		leader.Kill()
		b.without(p, leader)
		// Each move takes a replica from the node that was being read.
		for _, replicas := range [][]int32{{0, 1}, {1, 2}, {2, 0}} {
			for _, topic := range []string{p.events, p.events + ".p"} {
				b.Reassign(t, topic, 0, replicas...)
			}
			p.awaitFreshProgress()
		}
		for _, topic := range []string{p.events, p.events + ".p"} {
			b.Reassign(t, topic, 0, 0, 1, 2)
		}
	})
}

func rollingBrokerRestart(t *testing.T, b *brokers) {
	slow(t)
	p := b.startPair(t)
	p.requireExactThrough(brokerFaultStep, func() {
		for _, node := range b.Nodes {
			node.Stop(t)
			b.without(p, node)
		}
		for partition := range int32(faultPartitions) {
			b.Elect(t, kadm.ElectPreferredReplica, p.events, partition)
		}
		p.awaitFreshProgress()
	})
}

func killedCoordinatorAndController(t *testing.T, b *brokers) {
	slow(t)
	p := b.startPair(t)
	p.requireExactThrough(brokerFaultStep, func() {
		for _, find := range []func(testing.TB) *testenv.KafkaNode{b.Coordinator, b.Controller} {
			node := find(t)
			node.Kill()
			b.without(p, node)
		}
	})
}

func frozenFirstBroker(t *testing.T, b *brokers) {
	slow(t)
	d := b.deploy(t, seriesModel)
	b.Nodes[0].Freeze(t)
	service := d.run()
	awaitReady(t, service)
	d.produce(readings(1, 5))
	d.requirePredictions(5)
	b.Nodes[0].Wake(t)
	b.AwaitInSync(t)
}

func onlyListedBrokerDies(t *testing.T, b *brokers) {
	slow(t)
	d := b.deploy(t, seriesModel)
	d.run().stop() // Now the group has a coordinator.
	listed := b.Coordinator(t)
	service := d.run("--brokers", listed.Addr)
	d.produce(readings(1, 5))
	d.requirePredictions(5)

	listed.Kill()
	d.produce(readings(2, 5))
	d.requirePredictions(10)
	// It must find the new coordinator too, or it could not share with a newcomer.
	awaitShared(t, service, d.run())
	listed.Restart(t)
	b.AwaitInSync(t)
}

// awaitShared waits until all instances are ready, each owns a partition, and each of the three has one owner.
func awaitShared(t *testing.T, instances ...*process) {
	t.Helper()
	waitFor(t, "the instances to share the partitions", func() bool {
		var owned []int
		for _, instance := range instances {
			require.False(t, instance.ended(), "an instance exited")
			var probe struct {
				Ready      bool
				Partitions []int
			}
			_, body := call(t, instance.url("/readyz"), "")
			require.NoError(t, json.Unmarshal([]byte(body), &probe))
			if !probe.Ready || len(probe.Partitions) == 0 {
				return false
			}
			owned = append(owned, probe.Partitions...)
		}
		slices.Sort(owned)
		return slices.Equal(owned, []int{0, 1, 2})
	})
}

// The brokers learn of a new topic one by one, and the group does not wait for them.
func missingTopics(t *testing.T, b *brokers) {
	rounds := 2
	if *soak {
		rounds = 20
	}
	for range rounds {
		d := onMissingTopics(t, b.ApacheKafka, seriesModel)
		instances := []*process{d.launch(), d.launch(), d.launch()}
		awaitShared(t, instances...)
		d.produce(readings(1, 3))
		d.requirePredictions(3)
		for _, instance := range instances {
			instance.stop()
		}
	}
}

// Outputs cannot be acknowledged, so nothing may be committed, and the probe must tell.
func tooFewReplicas(t *testing.T, b *brokers) {
	slow(t)
	d := b.deploy(t, seriesModel)
	service := d.run()
	d.produce(readings(1, 5))
	d.requirePredictions(5)
	b.Configure(t, "min.insync.replicas", "3", d.outputTopics()...)

	b.Nodes[2].Stop(t)
	d.produce(readings(2, 5))
	awaitProblem(t, service, "waiting")
	assert.Equal(t, 3*5, len(d.published().ofType("prediction").withoutRepeats()))

	b.Nodes[2].Restart(t)
	d.requirePredictions(10)
	awaitReady(t, service)
	b.AwaitInSync(t)
}

// Kafka drops records that were learned, and later ones take their offsets.
func uncleanElection(t *testing.T, b *brokers) {
	slow(t)
	d := b.deploy(t, seriesModel)
	b.Configure(t, "min.insync.replicas", "1", d.events)
	for partition := range int32(3) {
		b.Reassign(t, d.events, partition, 0, 1)
	}
	service := d.run()
	d.produce(readings(1, 5))
	b.Nodes[1].Stop(t)
	d.produce(readings(2, 5))
	d.requirePredictions(10)

	// The service sleeps until the log has grown past its place again, which is the hardest case to notice.
	service.freeze()
	b.Nodes[0].Kill()
	b.Nodes[1].Restart(t)
	for partition := range int32(3) {
		b.AwaitPartitions(t, "the leader to be lost", func(p testenv.Partition) bool { return p.Partition != partition || p.Leader != 0 }, d.events)
		b.Elect(t, kadm.ElectLiveReplica, d.events, partition)
	}
	d.produce(readings(3, 20))
	service.wake()
	awaitProblem(t, service, "log_replaced")
	b.Nodes[0].Restart(t)
	b.AwaitInSync(t)
	assert.Equal(t, 3*10, len(d.published().ofType("prediction").withoutRepeats()), "nothing is learned from the other history")

	service.stop()
	d.command("", "state", "reset", "--keep-learned", "--from", "latest")
	d.run()
	d.produce(readings(4, 5))
	d.awaitPredictions(3 * 15)
}
