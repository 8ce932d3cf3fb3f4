//go:build unix

package acceptance

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weighvane/weighvane/internal/testing/testenv"
)

func example(path string) string {
	return filepath.Join(testenv.Root(), "examples", path)
}

func pythonExample(t *testing.T, b *brokers) {
	table, addresses := testenv.Shared(t, "data/france_load_regions.csv"), strings.Join(b.Brokers, ",")
	requireBacktestsPredictions(t, b, table,
		func(topic string) *exec.Cmd {
			return testenv.Python(t, example("python/producer.py"), "--brokers", addresses, "--topic", topic, table)
		},
		func(topic string, count int) *exec.Cmd {
			return testenv.Python(t, example("python/consumer.py"), "--brokers", addresses, "--topic", topic,
				"--group", topic, "--count", strconv.Itoa(count))
		})
}

func javaExample(t *testing.T, b *brokers) {
	table, addresses := example("ensemble/load.csv"), "-Dbrokers="+strings.Join(b.Brokers, ",")
	requireBacktestsPredictions(t, b, table,
		func(topic string) *exec.Cmd {
			return testenv.Java(t, addresses, "-Dtopic="+topic, example("java/Producer.java"), table)
		},
		func(topic string, count int) *exec.Cmd {
			return testenv.Java(t, addresses, "-Dtopic="+topic, "-Dgroup="+topic, fmt.Sprint("-Dcount=", count), example("java/Consumer.java"))
		})
}

// requireBacktestsPredictions sends a table through two instances. The consumer must print the backtest's
// predictions, to the last bit and each once, from a topic that also holds repeats.
func requireBacktestsPredictions(t *testing.T, b *brokers, table string, producer func(topic string) *exec.Cmd, consumer func(topic string, count int) *exec.Cmd) {
	_, rows := readCSV(t, table)
	d := b.deploy(t, readText(t, example("ensemble/weighvane.yaml")))
	instances := []*process{d.run(), d.run()}
	awaitShared(t, instances...)
	for _, topic := range []string{d.events, d.predictions()} {
		require.Len(t, b.AwaitLeaders(t, topic)[0].Replicas, 3)
	}

	assert.Equal(t, fmt.Sprintf("sent %d events\n", 2*len(rows)), testenv.Output(t, producer(d.events)))
	published := d.requireSameAsReplay().withoutRepeats()
	require.Empty(t, published.ofType("rejected"))
	require.Equal(t, len(rows), len(published.ofType("score")))
	for _, instance := range instances {
		_, metrics := call(t, instance.url("/metrics"), "")
		assert.Regexp(t, `total [1-9]`, regexp.MustCompile(`(?m)^weighvane_records_total .*`).FindString(metrics), "each instance has a share")
	}

	got := map[string][]float64{}
	printed := testenv.Output(t, bounded(t, consumer(d.withRepeats(len(rows)), len(rows))))
	for line := range strings.Lines(printed) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		value, err := strconv.ParseFloat(fields[2], 64)
		require.NoError(t, err)
		got[fields[0]] = append(got[fields[0]], value)
	}
	require.True(t, assert.ObjectsAreEqual(d.backtested(table, "load"), got), "the predictions differ from the backtest's")
}

// withRepeats copies the predictions to a new topic. Now and then it goes back a few, as an owner does after a crash.
func (d *onApache) withRepeats(count int) (topic string) {
	topic = d.events + ".copy"
	d.apache.CreateTopic(d.t, topic, 3)
	client := d.kafka.Client(d.t, kgo.ConsumeTopics(d.predictions()))
	var copies []*kgo.Record
	different := map[string]bool{}
	for len(different) < count {
		fetches := client.PollFetches(d.t.Context())
		require.NoError(d.t, fetches.Err())
		for _, r := range fetches.Records() {
			different[string(r.Value)] = true
			copies = append(copies, &kgo.Record{Topic: topic, Partition: r.Partition, Key: r.Key, Value: r.Value, Headers: withSharedCause(d.t, r.Headers)})
			if len(different)%10 == 0 {
				for _, earlier := range copies[len(copies)-4:] {
					copies = append(copies, new(*earlier))
				}
			}
		}
	}
	require.NoError(d.t, client.ProduceSync(d.t.Context(), copies...).FirstErr())
	return topic
}

// withSharedCause gives neighbours one source offset, as if one event had caused several predictions.
func withSharedCause(t *testing.T, headers []kgo.RecordHeader) []kgo.RecordHeader {
	i := slices.IndexFunc(headers, func(h kgo.RecordHeader) bool { return h.Key == "source-offset" })
	offset, err := strconv.Atoi(string(headers[i].Value))
	require.NoError(t, err)
	headers[i].Value = []byte(strconv.Itoa(offset / 5))
	return headers
}

// bounded kills a command that waits for something that never comes.
func bounded(t *testing.T, command *exec.Cmd) *exec.Cmd {
	timer := time.AfterFunc(patience, func() { _ = command.Cancel() })
	t.Cleanup(func() { timer.Stop() })
	return command
}
