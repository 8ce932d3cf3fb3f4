//go:build unix

package acceptance

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/stream"
)

var soak = flag.Bool("soak", false, "also run the slow tests on Apache Kafka")

func slow(t *testing.T) {
	if !*soak {
		t.Skip("it is slow: add -soak, as make soak does")
	}
}

// brokers is three nodes of Apache Kafka, with replication 3 and min.insync.replicas 2.
type brokers struct {
	*testenv.ApacheKafka
	taps []*tap
}

const tappedListener = "TAPPED"

func startBrokers(t *testing.T) *brokers {
	b := &brokers{taps: []*tap{newTap(t), newTap(t), newTap(t)}}
	b.ApacheKafka = testenv.StartApacheKafka(t, testenv.ApacheOptions{
		Nodes:      3,
		Listeners:  map[string]string{tappedListener: "PLAINTEXT"},
		Advertised: map[string][]string{tappedListener: b.tapped()},
		Properties: []string{
			// Kafka's own wait for a silent broker is 9 s.
			"broker.session.timeout.ms=5000", "broker.heartbeat.interval.ms=1000",
			"auto.leader.rebalance.enable=false",
			"transaction.abort.timed.out.transaction.cleanup.interval.ms=1000",
		},
	})
	for id, address := range b.Listener(tappedListener) {
		go b.taps[id].serve(address)
	}
	return b
}

func (b *brokers) tapped() (addresses []string) {
	for _, tap := range b.taps {
		addresses = append(addresses, tap.listener.Addr().String())
	}
	return addresses
}

type scenario struct {
	name string
	run  func(*testing.T, *brokers)
}

// The scenarios share one cluster, because it takes longer to start than most of them take to run.
func TestApacheKafka(t *testing.T) {
	t.Parallel()
	b := startBrokers(t)
	t.Run("with every broker up", func(t *testing.T) {
		for _, s := range []scenario{
			{"smoke", func(t *testing.T, b *brokers) { smoke(t, b.ApacheKafka) }},
			{"the Python example", pythonExample},
			{"the Java example", javaExample},
			{"a preferred election", preferredElection},
			{"missing topics", missingTopics},
			{"deleted records", deletedRecords},
			{"a topic deleted under the service", deletedTopic},
			{"a topic re-created during a pause", recreatedTopic},
			{"a topic re-created and trimmed", recreatedAndTrimmedTopic},
			{"added partitions", addedPartitions},
			{"Java's codecs", javaCodecs},
			{"Java's transactions", javaTransactions},
			{"log append time", logAppendTime},
			{"timestamp bounds", timestampBounds},
			{"a lowered message size", loweredMessageSize},
			{"a produce quota", produceQuota},
			{"a fetch quota", fetchQuota},
			{"the group tool", groupTool},
		} {
			t.Run(s.name, func(t *testing.T) {
				t.Parallel()
				s.run(t, b)
			})
		}
	})
	for _, s := range []scenario{
		{"changes under load", changesUnderLoad},
		{"a killed leader and a reassignment", killedLeader},
		{"a frozen first broker", frozenFirstBroker},
		{"the only listed broker dies", onlyListedBrokerDies},
		{"a rolling restart", rollingBrokerRestart},
		{"a killed coordinator and controller", killedCoordinatorAndController},
		{"too few replicas", tooFewReplicas},
		{"an unclean election", uncleanElection},
	} {
		if !t.Run(s.name, func(t *testing.T) { s.run(t, b) }) {
			return // A broker may be down.
		}
	}
}

func TestTheOldestApacheKafka(t *testing.T) {
	t.Parallel()
	smoke(t, testenv.StartApacheKafka(t, testenv.ApacheOptions{Oldest: true}))
}

// smoke uses every kind of request: it checks, creates the topics, runs, crashes, resumes and repairs.
func smoke(t *testing.T, k *testenv.ApacheKafka) {
	d := onMissingTopics(t, k, seriesModel)
	first, second := d.run(), d.run()
	d.send(jsonReadings(1, 20))
	d.requirePredictions(20)
	first.kill()
	d.send(jsonReadings(2, 20))
	d.requirePredictions(40)
	assert.Contains(t, predict(t, second, `{"key":"north"}`), `"type":"prediction"`)

	// One node has too few replicas to pass, so only the state's line is looked at.
	assert.Contains(t, d.checked(), "fits the settings and the log")
	second.stop()
	assert.Contains(t, d.command("", "state", "rebuild"), "relearned 39 rounds")
}

// onApache is a deployment on Apache Kafka and a Redis of its own.
type onApache struct {
	*deployment
	apache *testenv.ApacheKafka
}

func onMissingTopics(t *testing.T, k *testenv.ApacheKafka, rest string) *onApache {
	d := &onApache{
		deployment: &deployment{t: t, dir: t.TempDir(), redis: testenv.StartRedis(t, "appendonly yes"), kafka: k.Kafka, events: testenv.Unique("events")},
		apache:     k,
	}
	d.configure(rest)
	return d
}

// deploy creates the events topic too, with three partitions.
func (b *brokers) deploy(t *testing.T, rest string) *onApache {
	d := onMissingTopics(t, b.ApacheKafka, rest)
	b.CreateTopic(t, d.events, 3)
	return d
}

// configure writes the settings. The rest follows Kafka's addresses and topics, and may go on with that block.
func (d *onApache) configure(rest string) {
	d.writeSettings(d.kafkaSettings() + rest + "\nredis: {url: " + d.redis.URL() + "}\n")
}

// checked returns what check prints, whether or not it passes.
func (d *onApache) checked() string {
	check := start(d.t, d.dir, "check", "--config", settingsFile)
	check.wait()
	return check.output()
}

func (d *onApache) predictions() string { return d.events + ".p" }

func (d *onApache) outputTopics() []string {
	return []string{d.predictions(), d.events + ".s", d.events + ".r"}
}

// jsonReadings is readings as events.
func jsonReadings(seed uint64, count int) string {
	var events strings.Builder
	for line := range strings.Lines(readings(seed, count)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		fmt.Fprintf(&events, `{"key":%q,"value":%s}`+"\n", key, value)
	}
	return events.String()
}

// produce writes lines of the form key:value as another program would, and may change each record first.
func (d *onApache) produce(lines string, changes ...func(*kgo.Record)) {
	d.t.Helper()
	partitions := len(d.apache.AwaitLeaders(d.t, d.events))
	var records []*kgo.Record
	for line := range strings.Lines(lines) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		record := &kgo.Record{Topic: d.events, Key: []byte(key), Value: []byte(value)}
		record.Partition = int32(stream.Murmur2.Partition(record.Key, partitions))
		for _, change := range changes {
			change(record)
		}
		records = append(records, record)
	}
	ctx, cancel := context.WithTimeout(d.t.Context(), patience)
	defer cancel()
	client := d.kafka.Client(d.t, testenv.Impatient()...)
	defer client.Close()
	require.NoError(d.t, client.ProduceSync(ctx, records...).FirstErr())
}

// requirePredictions requires replay's outputs, with so many predictions for each of the three keys.
func (d *onApache) requirePredictions(count int) {
	d.t.Helper()
	require.Equal(d.t, 3*count, len(d.requireSameAsReplay().ofType("prediction").withoutRepeats()))
}

// awaitPredictions waits for so many different predictions. It is for a log that replay cannot read whole.
func (d *onApache) awaitPredictions(count int) outputs {
	d.t.Helper()
	var found outputs
	for seen := 0; len(found) < count; {
		all := d.awaitPublished(seen + count - len(found)).withoutRepeats()
		seen = len(all)
		found = all.ofType("prediction")
	}
	require.Equal(d.t, count, len(found))
	return found
}

// endOffsets returns where the partitions of the events topic end.
func (d *onApache) endOffsets() (ends kadm.Offsets) {
	d.apache.Admin(d.t, "list offsets", func(ctx context.Context, admin *kadm.Client) error {
		listed, err := admin.ListEndOffsets(ctx, d.events)
		if err != nil {
			return err
		}
		ends = listed.Offsets()
		return listed.Error()
	})
	return ends
}

// call returns the status and body of an HTTP request, which is a POST if it has a body.
func call(t *testing.T, url, body string) (int, string) {
	t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}

// predict asks until it has an answer, as the route tells its callers to.
func predict(t *testing.T, service *process, event string) (answer string) {
	t.Helper()
	waitFor(t, "an answer over HTTP", func() bool {
		var code int
		code, answer = call(t, service.url("/v1/predict"), event)
		require.Contains(t, []int{http.StatusOK, http.StatusServiceUnavailable}, code, answer)
		return code == http.StatusOK
	})
	return answer
}

func awaitReady(t *testing.T, service *process) {
	t.Helper()
	waitFor(t, "readiness", func() bool { return status(t, service.url("/readyz")) == http.StatusOK })
}

// awaitProblem waits until the readiness probe fails, and gives this cause.
func awaitProblem(t *testing.T, service *process, cause string) {
	t.Helper()
	waitFor(t, cause, func() bool {
		code, body := call(t, service.url("/readyz"), "")
		return code == http.StatusServiceUnavailable && strings.Contains(body, fmt.Sprintf(`"cause":%q`, cause))
	})
}
