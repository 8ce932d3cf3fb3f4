package metrics_test

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/service/relay"
	"github.com/weighvane/weighvane/internal/service/runner"
	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/internal/web/metrics"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

const partitions = 2

// cluster is a broker and a store that real runners share.
type cluster struct {
	t       *testing.T
	client  *stream.Client
	runner  runner.Config
	metrics metrics.Config
}

func newCluster(t *testing.T, config metrics.Config) *cluster {
	kafka := testenv.StartKafka(t)
	client, err := stream.New(stream.Config{Brokers: kafka.Brokers})
	require.NoError(t, err)
	config.Store, err = state.OpenFile(filepath.Join(t.TempDir(), "state"))
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = client.Close(), config.Store.Close() })
	outputs := kafka.Topic(t, partitions)
	return &cluster{t: t, client: client, metrics: config, runner: runner.Config{
		Store: config.Store, Models: config.Models, Outputs: [pipeline.TopicCount]string{outputs, outputs, outputs},
		Group: stream.Group{Name: testenv.Unique("group"), Topic: kafka.Topic(t, partitions)},
	}}
}

// start runs an instance until stop is called or the test ends.
func (c *cluster) start() (handler http.Handler, stop func()) {
	observer, config := metrics.New(c.metrics), c.runner
	observer.ShowSources(func() []relay.Status { return []relay.Status{{Name: "readings", Active: true}} })
	config.Observer = observer
	instance := runner.New(c.client, config)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(c.t, instance.Run(ctx)) })
	stop = func() { cancel(); running.Wait() }
	c.t.Cleanup(stop)
	return observer.Handler(instance.Status), stop
}

// send places each event as a producer should.
func (c *cluster) send(events ...string) {
	var records [partitions][]stream.Record
	for _, event := range events {
		var address struct{ Model, Key string }
		_ = json.Unmarshal([]byte(event), &address) // some are meant to be malformed
		key := []byte(cmp.Or(address.Key, address.Model))
		home := stream.Murmur2.Partition(key, partitions)
		records[home] = append(records[home], stream.Record{Key: key, Value: []byte(event)})
	}
	for partition := range records {
		require.NoError(c.t, c.client.Publish(c.t.Context(), c.runner.Group.Topic, partition, records[partition]))
	}
}

// series maps each of our series, as it is written and less "weighvane_", to its value.
type series map[string]float64

func exposition(t require.TestingT, handler http.Handler) string {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	require.Equal(t, http.StatusOK, response.Code)
	return response.Body.String()
}

// scrape sums over the instances.
func scrape(t require.TestingT, instances ...http.Handler) series {
	found := series{}
	for _, instance := range instances {
		for line := range strings.Lines(exposition(t, instance)) {
			if line, ours := strings.CutPrefix(strings.TrimSpace(line), "weighvane_"); ours {
				space := strings.LastIndexByte(line, ' ')
				value, err := strconv.ParseFloat(line[space+1:], 64)
				require.NoError(t, err)
				found[line[:space]] += value
			}
		}
	}
	return found
}

func (s series) named(prefix string) series {
	kept := series{}
	for name, value := range s {
		if strings.HasPrefix(name, prefix) {
			kept[name] = value
		}
	}
	return kept
}

// await returns the first whole scrape that has the wanted values, once all that was sent is stored.
func (c *cluster) await(want series, instances ...http.Handler) (got series) {
	c.t.Helper()
	require.EventuallyWithT(c.t, func(t *assert.CollectT) {
		for partition := range partitions {
			_, end, err := c.client.Offsets(c.t.Context(), c.runner.Group.Topic, partition)
			require.NoError(t, err)
			committed, _, err := c.runner.Store.Offset(c.t.Context(), partition)
			require.NoError(t, err)
			require.Equal(t, end, committed)
		}
		got = scrape(t, instances...)
		assert.Subset(t, got, want)
		assert.Subset(t, got, series{"learners_readable": float64(len(instances)), `partitions{state="running"}`: got.owned()})
	}, time.Minute, 20*time.Millisecond)
	return got
}

func (s series) owned() float64 { return float64(len(s.named("lag_records"))) }

func ensembleModel() model.Settings {
	return model.Settings{Kind: model.Ensemble, Learning: model.Learning{Rule: "hedge", Eta: new(0.5)}}
}
