package metrics_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/runner"
	"github.com/weighvane/weighvane/internal/web/metrics"
	"github.com/weighvane/weighvane/state"
)

func owning(partitions ...runner.PartitionStatus) func() runner.Status {
	return func() runner.Status { return runner.Status{Joined: true, Partitions: partitions} }
}

func summary(model string, totals engine.Totals) engine.Summary {
	return engine.Summary{Models: map[string]engine.ModelSummary{model: {Totals: totals}}}
}

func TestEveryCounterExistsBeforeItsFirstEvent(t *testing.T) {
	m := metrics.New(metrics.Config{Models: model.Models{"load": ensembleModel()}})
	handler := m.Handler(owning())
	before := scrape(t, handler)

	reasons := map[input.Reason]uint64{}
	for _, reason := range input.Reasons() {
		reasons[reason] = 1
	}
	after := summary("load", engine.Totals{
		Events: 1, Learned: 2, Skipped: 3, Expired: 4, Clamps: 5, FormulaFailures: 6, Unmatched: 7, Rejections: reasons,
		Overall: learner.Comparison{Learner: 7, Even: -8},
	})
	after.Strays = reasons
	m.Counted(engine.Summary{}, after)
	m.Counted(engine.Summary{}, summary("no longer in the settings", engine.Totals{Events: 1}))
	m.Answered(9, 2*time.Second)
	m.Checkpointed(10, time.Second, nil)
	m.Checkpointed(10, time.Second, errors.New("down"))

	got := scrape(t, handler)
	assert.Len(t, got, len(before))
	for name, want := range (series{
		`events_total{model="load"}`: 1, `learned_rounds_total{model="load"}`: 2, `skipped_rounds_total{model="load"}`: 3,
		`expired_rounds_total{model="load"}`: 4, `clamps_total{model="load"}`: 5, `formula_failures_total{model="load"}`: 6,
		`loss_total{model="load",of="learner"}`: 7, `reward_total{model="load",of="even"}`: 8,
		"records_total": 9, "batch_latency_seconds_sum": 2,
		"checkpoint_entries_total": 10, "checkpoint_duration_seconds_count": 1, "checkpoint_failures_total": 1,
	}) {
		assert.Subset(t, before, series{name: 0})
		assert.Equal(t, want, got[name], name)
	}
}

// brokenStore answers every read by calling a function.
type brokenStore struct {
	state.Store
	read func() error
}

func (s brokenStore) Read(context.Context, int, []string) ([][]byte, error) { return nil, s.read() }

func TestPartitionsShowWhileTheStoreIsDown(t *testing.T) {
	store := brokenStore{read: func() error { return errors.New("connection refused") }}
	waiting := engine.Summary{Models: map[string]engine.ModelSummary{
		"load": {Totals: engine.Totals{Keys: 3, Learned: 1, LearnedAt: 1500}, Open: 4},
	}}
	handler := metrics.New(metrics.Config{Models: model.Models{"load": ensembleModel()}, Store: store}).Handler(owning(
		runner.PartitionStatus{Partition: 0, State: runner.Waiting, Committed: 4, Offset: 10, End: 25, Summary: waiting},
		runner.PartitionStatus{Partition: 3, State: runner.Stopped, Stop: &runner.Stop{Cause: runner.StateLost}, Offset: 5},
	))
	assert.Subset(t, scrape(t, handler), series{
		"learners_readable": 0, `lag_records{partition="0"}`: 15, `uncommitted_records{partition="0"}`: 6, `lag_records{partition="3"}`: 0,
		`partitions{state="waiting"}`: 1, `partitions{state="stopped"}`: 1, `partitions{state="running"}`: 0,
		`stopped_partitions{cause="state_lost"}`: 1, `stopped_partitions{cause="log_replaced"}`: 0,
		`keys{model="load"}`: 3, `open_rounds{model="load"}`: 4, `last_learned_timestamp_seconds{model="load"}`: 1.5,
	})
}

func TestScrapesDoNotWaitForAStoreThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		var reads atomic.Int32
		store := brokenStore{read: func() error {
			reads.Add(1)
			<-release
			return errors.New("released")
		}}
		handler := metrics.New(metrics.Config{Models: model.Models{"load": ensembleModel()}, Store: store}).
			Handler(owning(runner.PartitionStatus{State: runner.Running}))
		for range 3 {
			began := time.Now()
			assert.Subset(t, scrape(t, handler), series{"learners_readable": 0, `partitions{state="running"}`: 1})
			require.Equal(t, 2*time.Second, time.Since(began))
		}
		assert.EqualValues(t, 1, reads.Load(), "reads must not pile up")
	})
}
