//go:build unix

package acceptance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// learned returns a running service that has learned and committed five readings of each key.
func (b *brokers) learned(t *testing.T) (*onApache, *process) {
	d := b.deploy(t, seriesModel)
	service := d.run()
	d.produce(readings(1, 5))
	d.requirePredictions(5)
	waitFor(t, "a checkpoint", func() bool {
		_, models := call(t, service.url("/v1/models"), "")
		return strings.Contains(models, `"events":15`)
	})
	return d, service
}

// requireAsIfSent requires the predictions that replay gives for these readings, whatever the log holds now.
func (d *onApache) requireAsIfSent(events string) {
	d.t.Helper()
	want := parseOutputs(d.t, d.command(events, "replay", "-")).ofType("prediction")
	requireSameStreams(d.t, want, d.awaitPredictions(len(want)))
}

func (d *onApache) deleteRecords() {
	ends := d.endOffsets()
	d.apache.Admin(d.t, "delete records", func(ctx context.Context, admin *kadm.Client) error {
		responses, err := admin.DeleteRecords(ctx, ends)
		return errors.Join(err, responses.Error())
	})
}

func (d *onApache) deleteEventsTopic() {
	d.apache.Admin(d.t, "delete the topic", func(ctx context.Context, admin *kadm.Client) error {
		_, err := admin.DeleteTopic(ctx, d.events)
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			return nil
		}
		return errors.Join(err, errors.New("it was still there"))
	})
}

func deletedRecords(t *testing.T, b *brokers) {
	d, service := b.learned(t)
	service.stop()
	d.deleteRecords() // These were learned, so nothing is amiss.
	service = d.run()
	d.produce(readings(2, 5))
	d.requireAsIfSent(jsonReadings(1, 5) + jsonReadings(2, 5))

	service.stop()
	d.produce(readings(3, 5))
	d.deleteRecords()
	d.produce(readings(4, 5))
	service = d.run()
	awaitProblem(t, service, "log_truncated")
	service.stop()
	d.command("", "state", "reset", "--keep-learned", "--from", "earliest")
	d.run()
	d.requireAsIfSent(jsonReadings(1, 5) + jsonReadings(2, 5) + jsonReadings(4, 5))
}

func deletedTopic(t *testing.T, b *brokers) {
	slow(t)
	d, service := b.learned(t)
	d.deleteEventsTopic()
	waitFor(t, "the probe to fail", func() bool { return status(t, service.url("/readyz")) != 200 })
	b.CreateTopic(t, d.events, 3)
	d.produce(readings(2, 20))
	d.requireReplacedLogIsNoticed(service)
}

// The pause is shorter than the session, if the machine allows, so the service goes straight on fetching.
func recreatedTopic(t *testing.T, b *brokers) {
	d, service := b.learned(t)
	service.freeze()
	d.deleteEventsTopic()
	b.CreateTopic(t, d.events, 3)
	d.produce(readings(2, 20))
	service.wake()
	d.requireReplacedLogIsNoticed(service)
}

// The new log starts just where the state ends, so only the topic's id tells it from the old one.
func recreatedAndTrimmedTopic(t *testing.T, b *brokers) {
	d, service := b.learned(t)
	service.stop()
	d.deleteEventsTopic()
	b.CreateTopic(t, d.events, 3)
	d.produce(readings(3, 5))
	d.deleteRecords()
	d.produce(readings(2, 20))

	check := start(t, d.dir, "check", "--config", settingsFile)
	assert.Equal(t, 1, check.wait())
	assert.Contains(t, check.output(), "the topic was created again")
	d.requireReplacedLogIsNoticed(d.run())
}

// requireReplacedLogIsNoticed follows the runbook, after which none of the new topic's events may be missing.
func (d *onApache) requireReplacedLogIsNoticed(service *process) {
	awaitProblem(d.t, service, "log_replaced")
	service.stop()
	d.command("", "state", "reset", "--keep-learned", "--from", "earliest")
	d.run()
	d.requireAsIfSent(jsonReadings(1, 5) + jsonReadings(2, 20))
}

func (d *onApache) growTo(partitions int, topic string) {
	d.apache.Admin(d.t, "add partitions", func(ctx context.Context, admin *kadm.Client) error {
		responses, err := admin.UpdatePartitions(ctx, partitions, topic)
		if errors.Is(responses.Error(), kerr.InvalidPartitions) { // It has so many now.
			return nil
		}
		return errors.Join(err, responses.Error())
	})
	waitFor(d.t, "the new partitions", func() bool { return len(d.apache.AwaitLeaders(d.t, topic)) == partitions })
}

func addedPartitions(t *testing.T, b *brokers) {
	d, service := b.learned(t)
	d.growTo(5, d.events)
	awaitProblem(t, service, "partitions_changed")
	d.produce(readings(2, 5))
	service.stop()
	d.command("", "state", "export", "learned.state")
	d.command("", "state", "import", "--replace", "learned.state")
	service = d.run()
	d.requireAsIfSent(jsonReadings(1, 5) + jsonReadings(2, 5))

	// More partitions for outputs need no stop.
	d.growTo(7, d.predictions())
	for _, key := range threeKeys {
		assert.Contains(t, predict(t, service, fmt.Sprintf(`{"key":%q}`, key)), key)
	}
}

const windowModel = "models: {load: {kind: ensemble, window: 10m}}"

func stamped(at time.Time) func(*kgo.Record) {
	return func(r *kgo.Record) { r.Timestamp = at }
}

// The broker's time replaces the producer's, which here would close the round before its outcome.
func logAppendTime(t *testing.T, b *brokers) {
	d := b.deploy(t, windowModel)
	b.Configure(t, "message.timestamp.type", "LogAppendTime", d.events)
	d.run()
	d.send(`{"type":"tick"}`)
	d.produce(`north:{"type":"predict","id":1,"advice":{"a":1}}`, stamped(time.UnixMilli(1000)))
	d.produce(`north:{"type":"predict","id":2,"advice":{"a":1}}`, stamped(time.Now().Add(50*time.Minute)))
	d.produce(`north:{"id":1,"value":1}`)
	published := d.requireSameAsReplay().withoutRepeats()
	assert.Len(t, published.ofType("score"), 1)
	assert.Len(t, published, 3)
	assert.NotContains(t, d.command("", "tail", "--events", "--exit"), "1970-")
}

// A backlog's outputs and the service's ticks must fit topics that refuse old or future timestamps.
func timestampBounds(t *testing.T, b *brokers) {
	d := b.deploy(t, "models: {load: {kind: ensemble, window: 1s}}")
	d.produce(`north:{"type":"predict","id":1,"advice":{"a":1}}`, stamped(time.Now().Add(-24*time.Hour)))
	for _, topic := range d.outputTopics() {
		b.CreateTopic(t, topic, 3)
	}
	for _, bound := range []string{"message.timestamp.before.max.ms", "message.timestamp.after.max.ms"} {
		b.Configure(t, bound, "60000", append(d.outputTopics(), d.events)...)
	}
	service := d.run()
	assert.Len(t, d.awaitPublished(2).withoutRepeats().ofType("expired"), 1)
	d.requireSameAsReplay()

	// No clock is so exact. The partition must then stop in plain sight, and lose nothing.
	b.Configure(t, "message.timestamp.before.max.ms", "0", d.outputTopics()...)
	sent := 1
	waitFor(t, "an output to be refused", func() bool {
		sent++
		d.produce(fmt.Sprintf(`north:{"advice":{"a":1},"value":%d}`, sent))
		_, probe := call(t, service.url("/readyz"), "")
		return strings.Contains(probe, "kafka_refused")
	})
	b.Configure(t, "message.timestamp.before.max.ms", "60000", d.outputTopics()...)
	assert.Len(t, d.requireSameAsReplay().withoutRepeats().ofType("prediction"), sent)
}

func loweredMessageSize(t *testing.T, b *brokers) {
	d, service := b.learned(t)
	b.Configure(t, "max.message.bytes", "4000", d.outputTopics()...)
	d.produce(readings(2, 100)) // Their outputs fit only in smaller batches.
	d.requirePredictions(105)

	b.Configure(t, "max.message.bytes", "100", d.outputTopics()...)
	d.produce(readings(3, 5))
	awaitProblem(t, service, "kafka_refused")
	b.Configure(t, "max.message.bytes", "1048588", d.outputTopics()...)
	d.requirePredictions(110)
	awaitReady(t, service)
}

func groupTool(t *testing.T, b *brokers) {
	d, service := b.learned(t)
	// describe returns the committed offset, end and lag of each partition, and whether all have an owner.
	describe := func() (rows []string, owned bool) {
		owned = true
		table := b.Tool(t, "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand", "--describe", "--group", d.events)
		t.Log(table)
		for line := range strings.Lines(table) {
			if columns := strings.Fields(line); len(columns) > 6 && columns[1] == d.events {
				rows = append(rows, strings.Join(columns[3:6], " "))
				owned = owned && strings.HasPrefix(columns[6], "weighvane")
			}
		}
		return rows, owned
	}
	// The tool is slow to start, so it is not the one to wait with.
	b.Admin(t, "the group's offsets", func(ctx context.Context, admin *kadm.Client) error {
		offsets, err := admin.FetchOffsets(ctx, d.events)
		for partition := range int32(3) {
			if committed, _ := offsets.Lookup(d.events, partition); committed.At != 5 {
				err = errors.Join(err, fmt.Errorf("partition %d is at %d", partition, committed.At))
			}
		}
		return err
	})
	rows, owned := describe()
	assert.Equal(t, slices.Repeat([]string{"5 5 0"}, 3), rows)
	assert.True(t, owned)

	service.stop()
	d.produce(readings(2, 7))
	rows, _ = describe()
	assert.Equal(t, slices.Repeat([]string{"5 12 7"}, 3), rows)
}
