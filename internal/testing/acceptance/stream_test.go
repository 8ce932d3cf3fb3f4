package acceptance

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	seriesModel = "models: {demand: {kind: series, redis_view: true}}\n"
	javaHash    = "-Xpartitioner=murmur2_random"
)

// threeKeys fall on three different partitions of three.
var threeKeys = []string{"east", "center", "north"}

// readings returns so many noisy outcomes for each key, as key:number.
func readings(seed uint64, count int) string {
	random := rand.New(rand.NewPCG(seed, 0))
	var lines strings.Builder
	for i := range count {
		for _, key := range threeKeys {
			fmt.Fprintf(&lines, "%s:%.2f\n", key, 100+float64(i%7)+random.NormFloat64())
		}
	}
	return lines.String()
}

func TestEachNumberFromKcatGetsOnePrediction(t *testing.T) {
	t.Parallel()
	const count = 200
	d := external(t, seriesModel)
	service := d.run()
	d.kcat(readings(1, count), javaHash)

	published := d.requireSameAsReplay()
	assert.Len(t, published.ofType("prediction").withoutRepeats(), 3*count)
	assert.Len(t, published.ofType("score").withoutRepeats(), 3*(count-1))
	assert.Empty(t, published.ofType("rejected"))
	records := d.command("", "tail", "--events", "--exit")
	for partition := range 3 {
		assert.Equal(t, count, strings.Count(records, fmt.Sprintf(`"partition":%d,`, partition)))
	}

	// The last checkpoint comes before the exit, so Redis then shows every round.
	service.stop()
	var view struct {
		Rounds  int
		Weights map[string]float64
	}
	text, err := d.redis.Client.Get(t.Context(), "weighvane:view:demand:north").Bytes()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &view))
	assert.Equal(t, count-1, view.Rounds)
	assert.Greater(t, view.Weights["season_7"], 0.5, "the readings repeat weekly")
}

func TestKillingTheServiceOnlyRepeatsOutputs(t *testing.T) {
	t.Parallel()
	const count, perStretch = 300, 2 * 3 * 300
	d := external(t, seriesModel)
	service := d.run()
	d.kcat(readings(1, count), javaHash)
	d.awaitPublished(perStretch - 3)

	// While Redis holds back writes, the service answers records that it cannot commit.
	require.NoError(t, d.redis.Client.Do(t.Context(), "CLIENT", "PAUSE", patience.Milliseconds(), "WRITE").Err())
	d.kcat(readings(2, count), javaHash)
	d.awaitPublished(perStretch + 100)
	service.kill()
	require.NoError(t, d.redis.Client.ClientUnpause(t.Context()).Err())

	d.kcat(readings(3, count), javaHash)
	d.launch()
	published := d.requireSameAsReplay()
	assert.Len(t, published.ofType("prediction").withoutRepeats(), 3*3*count)
	assert.Greater(t, len(published), len(published.withoutRepeats()), "nothing was repeated, so the kill came too late")
}

func TestBadRecordsAreRejectedAsReplayRejectsThem(t *testing.T) {
	t.Parallel()
	d := external(t, seriesModel)
	d.run()
	var records []*kgo.Record
	for partition, value := range [][]byte{[]byte("1"), []byte("2"), []byte("3"), nil, {}, []byte("\xff<&\u2028"), []byte(" {\n")} {
		records = append(records, &kgo.Record{Topic: d.events, Partition: int32(partition % 3), Key: []byte("north"), Value: value})
	}
	records = append(records, &kgo.Record{Topic: d.events, Key: []byte("\xfe"), Value: []byte("4")})
	require.NoError(t, d.kafka.Client(t).ProduceSync(t.Context(), records...).FirstErr())

	reasons := map[string]int{}
	for _, o := range d.requireSameAsReplay().withoutRepeats() {
		reasons[o.Reason]++
	}
	// A tombstone and an empty record are rejected in the same words.
	assert.Equal(t, map[string]int{"": 1, "wrong_partition": 2, "invalid_json": 3, "invalid_field": 1}, reasons)
}

func TestQuietHistoryIsLearnedButNotPublished(t *testing.T) {
	t.Parallel()
	d := external(t, "models: {meter: {kind: series, fields: {key: meter.id, value: reading.kwh}}}")
	d.run()
	const live = `{"meter":{"id":"m1"},"reading":{"kwh":5}}`
	d.send("1\n2\n", "--quiet", "--key", "m1")
	d.send("key,outcome\nm1,3\n", "--quiet")
	d.send(`{"meter":{"id":"m1"},"reading":{"kwh":4}}`, "--quiet")
	d.send(live)

	loud := parseOutputs(t, d.command(`{"key":"m1","value":1}
{"key":"m1","value":2}
{"key":"m1","value":3}
{"key":"m1","value":4}
`+live, "replay", "-"))
	requireSameStreams(t, loud[len(loud)-2:], d.awaitPublished(2).withoutRepeats())
}

func TestAWindowClosesOnAQuietTopic(t *testing.T) {
	t.Parallel()
	d := external(t, "models: {button: {kind: bandit, arms: [a, b], window: 1s}}")
	d.run()
	d.send(`{"type":"predict","id":"user42"}`)
	scores := d.awaitPublished(2).ofType("score")
	require.NotEmpty(t, scores)
	assert.True(t, scores[0].Defaulted)
	d.requireSameAsReplay()
}
