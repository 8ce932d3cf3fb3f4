package repair_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/service/runner"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/internal/tools/repair"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

var epoch = time.Date(2099, 1, 5, 10, 0, 0, 0, time.UTC)

func testModels() model.Models {
	window := new(model.Duration(40 * time.Second))
	return model.Models{
		"demand": {Kind: model.Series, RedisView: true, Experts: map[string]model.Expert{"last": {Kind: "last"}, "mean": {Kind: "mean"}}},
		"load":   {Kind: model.Ensemble, Window: new(*window / 2), Idle: model.Duration(40 * time.Second)},
		"button": {Kind: model.Bandit, Arms: []string{"a", "b", "c"}, Window: window, Sticky: model.Duration(90 * time.Second)},
	}
}

// event is a record before it is placed. With no key it goes to every partition.
type event struct {
	key, text string
	second    int
}

// record rounds the time down to the last tick, so that clocks agree however keys are spread.
func (e event) record() stream.Record {
	r := stream.Record{Value: []byte(e.text), Time: epoch.Add(time.Duration(e.second/10*10) * time.Second)}
	if e.key != "" {
		r.Key = []byte(e.key)
	}
	return r
}

func tick(second int) event { return event{"", `{"type":"tick"}`, second} }

// traffic returns one event a second for every kind of model, with rounds that stay open a while.
func traffic(seed uint64, seconds int) []event {
	random := rand.New(rand.NewPCG(seed, 0))
	events := []event{tick(0)}
	type opened struct{ model, key, id string }
	var open []opened
	for second := 1; second < seconds; second++ {
		key, id := fmt.Sprint("k", random.IntN(7)), fmt.Sprint("r", second)
		var text string
		switch n := random.IntN(40); {
		case second%10 == 0:
			key, text = "", tick(second).text
		case n < 8:
			text = fmt.Sprintf(`{"model":"demand","key":%q,"value":%d}`, key, random.IntN(100))
		case n < 16:
			text = fmt.Sprintf(`{"type":"predict","model":"load","key":%q,"id":%q,"advice":{"x":%d,"y":%d}}`, key, id, random.IntN(3), random.IntN(9))
			open = append(open, opened{"load", key, id})
		case n < 26:
			text = fmt.Sprintf(`{"type":"predict","model":"button","key":%q,"id":%q,"unit":"u%d"}`, key, id, random.IntN(6))
			open = append(open, opened{"button", key, id})
		case n < 38 && len(open) > 0:
			i := len(open) - 1 - random.IntN(min(len(open), 6))
			key, text = open[i].key, fmt.Sprintf(`{"model":%q,"key":%q,"id":%q,"value":%d}`, open[i].model, open[i].key, open[i].id, random.IntN(2))
			open = slices.Delete(open, i, i+1)
		default:
			model, op := []string{"demand", "button"}[random.IntN(2)], []string{"freeze", "resume", "resume", "reset"}[random.IntN(4)]
			text = fmt.Sprintf(`{"type":"control","model":%q,"key":%q,"op":%q}`, model, key, op)
			if n == 39 && op != "reset" {
				key, text = "", fmt.Sprintf(`{"type":"control","model":%q,"all":true,"op":%q}`, model, op)
			}
		}
		events = append(events, event{key, text, second})
	}
	return events
}

// twin is one partition in memory, which nothing ever moves or repairs.
type twin struct {
	*testing.T
	*pipeline.Pipeline
}

func newTwin(t *testing.T, models model.Models) twin {
	p, err := pipeline.Open(models, engine.Options{})
	require.NoError(t, err)
	return twin{t, p}
}

// apply returns the outputs, sorted.
func (w twin) apply(events ...event) (outputs []string) {
	for _, e := range events {
		require.NoError(w, w.Process([]stream.Record{e.record()}, func(o *pipeline.Output) { outputs = append(outputs, string(o.Value)) }))
	}
	slices.Sort(outputs)
	return outputs
}

// world is a deployment on a broker of its own.
type world struct {
	*testing.T
	*repair.Deployment
	kafka *testenv.Kafka
	// seen is how far the one output topic has been read.
	seen int64
	// noAdminRecords keeps the service's changes of settings and repairs out of the log.
	noAdminRecords bool
	// refusesAdminRecords does so with an error, which leaves them in the mark.
	refusesAdminRecords bool
}

func newWorld(t *testing.T, store state.Store, partitions int) *world {
	kafka := testenv.StartFakeKafka(t)
	client, err := stream.New(stream.Config{Brokers: kafka.Brokers})
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	require.NoError(t, client.CreateTopic(t.Context(), "events", partitions))
	require.NoError(t, client.CreateTopic(t.Context(), "outputs", 1))
	return &world{T: t, kafka: kafka, Deployment: &repair.Deployment{Kafka: client, Config: runner.Config{
		Store: store, Group: stream.Group{Name: "group", Topic: "events"}, Outputs: [...]string{"outputs", "outputs", "outputs"},
		Partitioner: stream.Murmur2, Models: testModels(), Logger: slog.New(slog.DiscardHandler),
	}}}
}

func fileStore(t *testing.T) state.Store {
	store, err := state.OpenFile(filepath.Join(t.TempDir(), "state"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func redisStore(t *testing.T) (state.Store, *testenv.Redis) {
	server := testenv.StartRedis(t)
	store, err := state.OpenRedis(state.RedisConfig{URL: server.URL(), Prefix: "w"})
	require.NoError(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store, server
}

// must fails the test with the error, or gives the value.
func must[T any](value T, err error) func(require.TestingT) T {
	return func(t require.TestingT) T {
		require.NoError(t, err)
		return value
	}
}

func (w *world) count() int { return must(w.Kafka.Partitions(w.Context(), w.Group.Topic))(w) }

func (w *world) send(events ...event) {
	batches := make([][]stream.Record, w.count())
	for _, e := range events {
		for p := range batches {
			if e.key == "" || w.Partitioner.Partition([]byte(e.key), len(batches)) == p {
				batches[p] = append(batches[p], e.record())
			}
		}
	}
	for p, batch := range batches {
		require.NoError(w, w.Kafka.Publish(w.Context(), w.Group.Topic, p, batch))
	}
}

// tickless drops the owner's ticks, so that the events' own are all that moves the clock.
type tickless struct {
	*stream.Client
	noAdminRecords, refusesAdminRecords bool
}

func (c tickless) Publish(ctx context.Context, topic string, partition int, records []stream.Record) error {
	_, isAdmin := admin.GroupOf(&records[0])
	if isAdmin && c.refusesAdminRecords {
		return stream.ErrDenied
	}
	if isAdmin && c.noAdminRecords || bytes.HasPrefix(records[0].Value, []byte(`{"type":"tick"`)) {
		return nil
	}
	return c.Client.Publish(ctx, topic, partition, records)
}

// run runs the service until each partition has caught up or stopped, and returns the first stop.
func (w *world) run(meanwhile ...func()) (stop *runner.Stop) {
	var ends []int64
	for _, p := range must(w.Survey(w.Context()))(w) {
		ends = append(ends, p.End)
	}
	ctx, cancel := context.WithCancel(w.Context())
	defer cancel()
	r, ended := runner.New(tickless{w.Kafka, w.noAdminRecords, w.refusesAdminRecords}, w.Config), make(chan error, 1)
	go func() { ended <- r.Run(ctx) }()
	require.Eventually(w, func() bool {
		status := r.Status()
		return len(ended) > 0 || len(status.Partitions) == len(ends) && !slices.ContainsFunc(status.Partitions, func(p runner.PartitionStatus) bool {
			stop = cmp.Or(stop, p.Stop)
			return p.Stop == nil && (p.State != runner.Running || p.Offset < ends[p.Partition])
		})
	}, 25*time.Second, 5*time.Millisecond)
	for _, do := range meanwhile {
		do()
	}
	cancel()
	if err := <-ended; err != nil {
		stop = runner.StopFor(err)
		require.NotNil(w, stop, err)
	}
	return stop
}

// answer sends the events, runs the service, and returns all that was published since the last time.
func (w *world) answer(events ...event) []string {
	w.Helper()
	w.send(events...)
	require.Nil(w, w.run())
	return w.published()
}

// published returns the outputs that are new since the last call, sorted.
func (w *world) published() (outputs []string) {
	_, end, err := w.Kafka.Offsets(w.Context(), "outputs", 0)
	require.NoError(w, err)
	require.NoError(w, w.Read(w.Context(), "outputs", 0, w.seen, end, func(records []stream.Record) error {
		for _, r := range records {
			outputs = append(outputs, string(r.Value))
		}
		return nil
	}))
	w.seen = end
	slices.Sort(outputs)
	return outputs
}

func (w *world) export() []byte {
	var file bytes.Buffer
	must(repair.Export(w.Context(), w.Store, &file))(w)
	return file.Bytes()
}

func (w *world) load(file []byte, replace bool, from repair.From) (repair.Report, error) {
	archive := must(repair.ReadArchive(w.Context(), bytes.NewReader(file)))(w)
	defer archive.Close()
	return w.Import(w.Context(), archive, replace, from)
}

func (w *world) show() *repair.Overview { return must(repair.Show(w.Context(), w.Store, ""))(w) }

// timeless returns a mark without what depends on when, and how often, a command was run.
func timeless(t *testing.T, value []byte) []byte {
	mark := must(stored.ReadMark(stored.Source(func([]string) ([][]byte, error) { return [][]byte{value}, nil })))(t)
	mark.SettingsAt, mark.Unlogged, mark.Taken, mark.Checked = 0, nil, nil, 0
	return mark.Entry().Value
}

// dump returns every stored entry and member of the index, by partition and name.
func (w *world) dump() map[string]string {
	all := map[string]string{}
	for p := range 8 {
		require.NoError(w, w.Store.Scan(w.Context(), p, func(name string, value []byte) error {
			if name == stored.MarkName {
				value = timeless(w.T, value)
			}
			all[fmt.Sprint(p, " ", name)] = string(value)
			return nil
		}))
		for _, member := range must(w.Store.Range(w.Context(), p, []state.Span{{}}, 1e6))(w) {
			all[fmt.Sprint(p, " index ", member)] = ""
		}
	}
	return all
}

// overwrite sets an entry of partition 0.
func (w *world) overwrite(name string, value []byte) {
	lease := must(w.Store.Acquire(w.Context(), 0))(w)
	offset, _ := lease.Offset()
	require.NoError(w, lease.Commit(w.Context(), &state.Checkpoint{Offset: offset, Put: []state.Entry{{Name: name, Value: value}}}))
}

func (w *world) grow(partitions int) {
	request := kmsg.NewPtrCreatePartitionsRequest()
	request.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: w.Group.Topic, Count: int32(partitions)}}
	must(request.RequestWith(w.Context(), w.kafka.Client(w)))(w)
	require.Equal(w, partitions, w.count())
}

func (w *world) truncate(partition int, offset int64) {
	require.NoError(w, w.kafka.Fake.DeleteRecords(w.Group.Topic, int32(partition), offset))
}

func (w *world) recreate(partitions int) {
	require.NoError(w, w.kafka.Fake.DeleteTopic(w.Group.Topic))
	require.NoError(w, w.Kafka.CreateTopic(w.Context(), w.Group.Topic, partitions))
}
