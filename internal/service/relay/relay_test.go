package relay

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/service/sources"
	"github.com/weighvane/weighvane/internal/service/sources/format"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

const patience = time.Minute

// rig is a relay on a broker, and an engine that learns what the relay writes.
type rig struct {
	*testing.T
	kafka       *testenv.Kafka
	client      *stream.Client
	store       state.Store
	plan        Plan
	relay       *Relay
	stop        func()
	memoryBytes int64

	pipeline *pipeline.Pipeline
	offset   int64
	// learned holds the values of the events that the engine took, and rejected its rejections.
	learned  []float64
	rejected []string
}

func newRig(t *testing.T, all sources.Settings) *rig {
	t.Parallel()
	r := &rig{T: t, kafka: testenv.StartFakeKafka(t), stop: func() {}}
	var err error
	r.client, err = stream.New(stream.Config{Brokers: r.kafka.Brokers})
	require.NoError(t, err)
	r.store, err = state.OpenFile(filepath.Join(t.TempDir(), "state.db"))
	require.NoError(t, err)
	t.Cleanup(func() {
		r.stop()
		assert.NoError(t, r.client.Close())
		assert.NoError(t, r.store.Close())
	})
	last := map[string]model.Expert{"last": {Kind: "last"}}
	r.plan = Plan{Sources: all, Models: model.Models{"m": {Kind: model.Series, Experts: last}, "other": {Kind: model.Series, Experts: last}}}
	require.Nil(t, all.Complete(sources.Surroundings{Models: r.plan.Models, DefaultModel: "m", HasRegistry: true}))
	r.pipeline, err = pipeline.Open(r.plan.Models, engine.Options{Source: stored.Unfenced(t.Context(), r.store, 0)})
	require.NoError(t, err)
	r.create("events", 1)
	return r
}

func (r *rig) create(topic string, partitions int32) {
	require.NoError(r, r.kafka.Fake.CreateTopic(topic, partitions, nil))
}

// restart runs a new relay, which has no memory of the last.
func (r *rig) restart() {
	r.stop()
	r.relay = New(r.client, Config{Group: "g", Events: "events", Store: r.store, MemoryBytes: r.memoryBytes})
	r.relay.Update(r.plan)
	ctx, cancel := context.WithCancel(r.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		r.relay.Run(ctx, []int{0}, 1)
	}()
	r.stop = func() {
		cancel()
		<-done
	}
}

func (r *rig) write(topic string, partition int, values ...string) {
	var records []stream.Record
	for _, value := range values {
		records = append(records, stream.Record{Value: []byte(value)})
	}
	require.NoError(r, r.client.Publish(r.Context(), topic, partition, records))
}

func (r *rig) waitFor(what string, condition func() bool) {
	r.Helper()
	for start := time.Now(); !condition(); time.Sleep(20 * time.Millisecond) {
		require.Less(r, time.Since(start), patience, "waiting for %s; learned %v; %+v", what, r.learned, r.relay.Status())
	}
}

func (r *rig) awaitStart(source, topic string) {
	r.waitFor("the first commit", func() bool {
		offsets, _ := r.client.GroupOffsets(r.Context(), GroupOf("g", source), topic)
		return len(offsets) > 0
	})
}

func (r *rig) learn() {
	batch, err := r.client.Fetch(r.Context(), "events", 0, r.offset, 0)
	require.NoError(r, err)
	r.offset = batch.Next
	require.NoError(r, r.pipeline.Process(batch.Records, func(output *pipeline.Output) {
		var prediction struct{ Value float64 }
		require.NoError(r, json.Unmarshal(output.Value, &prediction))
		switch output.Topic {
		case pipeline.Predictions:
			r.learned = append(r.learned, prediction.Value)
		case pipeline.Rejected:
			r.rejected = append(r.rejected, string(output.Value))
		}
	}))
}

// expect waits for the last of the values, and requires that all were learned once, in order.
func (r *rig) expect(values ...float64) {
	r.Helper()
	r.waitFor(fmt.Sprint(values), func() bool {
		r.learn()
		return len(r.learned) > 0 && r.learned[len(r.learned)-1] == values[len(values)-1]
	})
	require.Equal(r, values, r.learned)
}

func TestANewSourceStartsWhereFromSaysAndThenGoesOn(t *testing.T) {
	r := newRig(t, sources.Settings{"new": {Topic: "a"}, "old": {Topic: "b", From: sources.Earliest}})
	r.create("a", 2)
	r.create("b", 1)
	r.write("a", 1, "1")
	r.write("b", 0, "2")
	r.restart()
	r.expect(2)
	r.stop()
	r.write("a", 0, "3")
	r.restart()
	r.expect(2, 3)

	// Someone sets the offsets back.
	r.stop()
	require.NoError(t, r.client.CommitOffsets(t.Context(), "g.source.old", "b", map[int]int64{0: 0}))
	r.write("b", 0, "4")
	r.restart()
	r.expect(2, 3, 4)
	_, end, err := r.client.Offsets(t.Context(), "b", 0)
	require.NoError(t, err)
	assert.EqualValues(t, 2, end, "nothing is written to a source")
}

func TestABadRecordIsRejectedWithItsPosition(t *testing.T) {
	r := newRig(t, sources.Settings{"s": {Topic: "a", From: sources.Earliest, Where: "keep", Fields: map[string]string{"value": "x"}}})
	r.create("a", 2)
	r.write("a", 1, `{"keep":false}`, `{"x":`, `{"keep":true,"x":"many"}`, `{"keep":true,"x":7}`)
	r.restart()
	r.expect(7)
	assert.Equal(t, []string{
		`{"type":"rejected","reason":"invalid_json","detail":"the record is not JSON: it goes wrong after byte 5","event":"{\"x\":",` +
			`"source":{"name":"s","topic":"a","partition":1,"offset":1}}`,
		`{"type":"rejected","reason":"invalid_field","detail":"value: must be a number","event":"{\"model\":\"m\",\"value\":\"many\"}",` +
			`"source":{"name":"s","topic":"a","partition":1,"offset":2}}`,
	}, r.rejected)
	r.waitFor("the counts", func() bool { return r.relay.Status()[0].Counts == Counts{Relayed: 2, Skipped: 1, Rejected: 1} })
	assert.Zero(t, r.relay.Status()[0].Lag)
}

func TestAnUnreachableRegistryPausesItsSourceAndThoseOfTheSameModel(t *testing.T) {
	r := newRig(t, sources.Settings{
		"a": {Topic: "a", From: sources.Earliest}, "b": {Topic: "b", From: sources.Earliest},
		"c": {Topic: "c", From: sources.Earliest, Models: []string{"other"}},
	})
	var up atomic.Bool
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !up.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, `{"schemaType":"JSON","schema":"{}"}`)
	}))
	defer registry.Close()
	var err error
	r.plan.Registry, err = format.NewRegistry(format.RegistryConfig{URLs: []string{registry.URL}})
	require.NoError(t, err)
	for i, topic := range []string{"a", "b", "c"} {
		r.create(topic, 1)
		record := stream.Record{Time: time.Now().Add(time.Duration(i-5) * time.Minute), Value: fmt.Appendf(nil, `{"value":%d}`, i+1)}
		if topic == "a" {
			record.Value = append([]byte{0, 0, 0, 0, 9}, record.Value...)
		}
		require.NoError(t, r.client.Publish(t.Context(), topic, 0, []stream.Record{record}))
	}
	r.restart()
	r.waitFor("the pause", func() bool { return r.relay.Status()[0].Problem != "" })
	r.expect(3)
	assert.Contains(t, r.relay.Status()[0].Problem, "the schema registry is unavailable")
	assert.EqualValues(t, 1, r.relay.Status()[1].Lag)
	up.Store(true)
	r.expect(3, 1, 2)
	r.waitFor("the end of the pause", func() bool { return r.relay.Status()[0].Problem == "" })
	assert.Empty(t, r.rejected)
}

func TestATopicThatAppearsGrowsAndIsCreatedAgainIsReadWhole(t *testing.T) {
	r := newRig(t, sources.Settings{"s": {Topic: "a"}})
	r.restart()
	r.waitFor("the pause", func() bool { return r.relay.Status()[0].Problem != "" })
	assert.Contains(t, r.relay.Views(t.Context())[0].Problem, "the topic a does not exist")
	r.create("a", 1)
	r.write("a", 0, "1", "2")
	r.expect(1, 2)

	admin := kadm.NewClient(r.kafka.Client(t))
	_, err := admin.UpdatePartitions(t.Context(), 2, "a")
	require.NoError(t, err)
	r.write("a", 1, "3")
	r.expect(1, 2, 3)

	_, err = admin.DeleteTopic(t.Context(), "a")
	require.NoError(t, err)
	r.create("a", 1)
	r.write("a", 0, "4", "5", "6")
	r.expect(1, 2, 3, 4, 5, 6)
}

func TestRecordsLostToRetentionAreCounted(t *testing.T) {
	r := newRig(t, sources.Settings{"s": {Topic: "a"}})
	r.create("a", 1)
	r.restart()
	r.awaitStart("s", "a")
	r.stop()
	r.write("a", 0, "1", "2", "3")
	var before kadm.Offsets
	before.AddOffset("a", 0, 2, -1)
	_, err := kadm.NewClient(r.kafka.Client(t)).DeleteRecords(t.Context(), before)
	require.NoError(t, err)
	r.restart()
	r.expect(3)
	assert.EqualValues(t, 2, r.relay.Status()[0].Lost)
}

func TestOffsetsThatTheBrokerForgotAreFoundInTheState(t *testing.T) {
	r := newRig(t, sources.Settings{"s": {Topic: "a"}})
	r.create("a", 1)
	r.write("a", 0, "9")
	r.restart()
	r.awaitStart("s", "a")
	r.write("a", 0, "1")
	r.expect(1)
	r.stop()
	changes, err := r.pipeline.Engine.Changes()
	require.NoError(t, err)
	_, err = r.store.Replace(t.Context(), 0, stored.Checkpoint(changes, &stored.Mark{}, r.offset))
	require.NoError(t, err)
	_, err = kadm.NewClient(r.kafka.Client(t)).DeleteGroup(t.Context(), "g.source.s")
	require.NoError(t, err)
	r.write("a", 0, "2")
	r.restart()
	r.expect(1, 2)
}

func TestUpdateAddsAndRemovesSourcesAndLeavesTheOthersRunning(t *testing.T) {
	all := sources.Settings{"a": {Topic: "a", From: sources.Earliest}, "b": {Topic: "b", From: sources.Earliest, Models: []string{"other"}}}
	r := newRig(t, all)
	r.create("a", 1)
	r.create("b", 1)
	r.write("a", 0, "1")
	r.write("b", 0, "2")
	r.plan.Sources = sources.Settings{"a": all["a"]}
	r.restart()
	r.expect(1)
	opened := func() time.Time {
		r.relay.mu.Lock()
		defer r.relay.mu.Unlock()
		m := r.relay.meters["a"]
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.opened
	}
	first := opened()
	r.relay.Update(Plan{Sources: all, Models: r.plan.Models})
	r.expect(1, 2)
	assert.Equal(t, first, opened())

	r.relay.Update(Plan{Sources: sources.Settings{"b": all["b"], "c": {Topic: "b", Models: []string{"other"}, Format: format.JSON}}, Models: r.plan.Models})
	r.awaitStart("c", "b")
	r.write("a", 0, "3")
	r.write("b", 0, "4")
	r.waitFor("both sources of the topic", func() bool {
		r.learn()
		return len(r.learned) >= 4
	})
	assert.Equal(t, []float64{1, 2, 4, 4}, r.learned)
}

func TestAnotherInstanceSeesTheLag(t *testing.T) {
	r := newRig(t, sources.Settings{"s": {Topic: "a"}})
	r.create("a", 2)
	r.restart()
	r.awaitStart("s", "a")
	r.stop()
	r.write("a", 0, "1", "2")
	r.write("a", 1, "3")
	r.waitFor("the lag", func() bool { return r.relay.Views(t.Context())[0].Lag != nil })
	assert.Equal(t, []View{{Name: "s", Topic: "a", Models: []string{"m"}, Lag: new(int64(3))}}, r.relay.Views(t.Context()))
}
