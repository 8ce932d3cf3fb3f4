package runner

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/base/memory"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/stream"
)

// home is the partition of the one key that these tests use.
var home = stream.Murmur2.Partition([]byte("k"), simPartitions)

func (w *world) send(format string, args ...any) {
	w.produce(stream.Record{Key: []byte("k"), Value: fmt.Appendf(nil, `{"key":"k",`+format+`}`, args...)})
}

func (w *world) values(topic string) (values []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, record := range w.topics[topic][home] {
		values = append(values, string(record.Value))
	}
	return values
}

func (w *world) setDown(kinds ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.down = map[string]bool{}
	for _, kind := range kinds {
		w.down[kind] = true
	}
}

// start runs r until the returned function is called, which gives Run's error.
func start(t *testing.T, r *Runner) func() error {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- r.Run(ctx) }()
	time.Sleep(time.Second)
	return func() error { cancel(); return <-ended }
}

func (w *world) instance(models model.Models) *Runner {
	return (&process{world: w, name: fmt.Sprint(time.Now().UnixNano())}).runner(models)
}

func TestAWindowClosesOnAQuietTopicAndThenTicksStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(1)
		stop := start(t, w.instance(simModels(false)))
		w.send(`"model":"bandit","type":"predict","id":"u"`)
		time.Sleep(10 * time.Second)
		require.Len(t, w.values("scores"), 1)
		assert.Contains(t, w.values("scores")[0], `"defaulted":true`)
		events := w.values(eventsTopic)
		time.Sleep(time.Minute)
		assert.Equal(t, events, w.values(eventsTopic))
		assert.NoError(t, stop())
	})
}

func TestLagClosesNoWindowEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, models, window := newWorld(1), simModels(false), model.Duration(time.Minute)
		models["bandit"] = model.Settings{Kind: model.Bandit, Arms: []string{"a", "b"}, Window: &window}
		stop := start(t, w.instance(models))
		w.send(`"model":"bandit","type":"predict","id":"u"`)
		time.Sleep(2 * time.Second)
		require.NoError(t, stop())
		// The reward comes in time, behind a backlog, but is read long after the window's end.
		for i := range 2000 {
			w.send(`"model":"series","value":%d,"quiet":true`, i)
		}
		w.send(`"model":"bandit","id":"u","value":1`)
		time.Sleep(3 * time.Hour)
		stop = start(t, w.instance(models))
		time.Sleep(10 * time.Second)
		require.Len(t, w.values("scores"), 1)
		assert.Contains(t, w.values("scores")[0], `"outcome":1`)
		assert.NoError(t, stop())
	})
}

func TestACleanHandoverRepeatsNothingAndTakesNewSettingsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(1)
		for run := range 2 {
			for i := range 50 {
				w.send(`"model":"series","value":%d`, i)
			}
			require.NoError(t, start(t, w.instance(simModels(run == 1)))())
		}
		predictions := w.values("predictions")
		require.Len(t, predictions, 100)
		assert.NotContains(t, predictions[49], "weights")
		assert.Contains(t, predictions[50], "weights")
		assert.EqualValues(t, 101, w.groupOffsets[home], "the events, and the report of the change")
	})
}

func TestSettingsThatDoNotFitAreRefusedBeforeJoining(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, models := newWorld(1), simModels(false)
		w.send(`"model":"series","value":1`)
		require.NoError(t, start(t, w.instance(models))())
		models["series"] = model.Settings{Kind: model.Series, Loss: "absolute"}
		generation := w.generation
		stop := StopFor(w.instance(models).Run(t.Context()))
		require.NotNil(t, stop)
		assert.Equal(t, SettingsConflict, stop.Cause)
		assert.Contains(t, stop.Remedy, "state reset --model series")
		assert.Equal(t, generation, w.generation)
	})
}

func TestWorkIsBoundedWhileTheStoreIsDownAndResumesByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(1)
		r := w.instance(simModels(false))
		r.config.Memory = memory.New(1)
		stop := start(t, r)
		w.setDown("commit")
		for i := range 200 {
			w.send(`"model":"series","value":%d`, i)
		}
		time.Sleep(yieldAfter - time.Second)
		assert.LessOrEqual(t, len(w.values("predictions")), 12, "one fetch at most")
		assert.Equal(t, Waiting, r.Status().Partitions[home].State)

		w.setDown()
		time.Sleep(30 * time.Second)
		assert.Len(t, w.values("predictions"), 200)
		status := r.Status().Partitions[home]
		assert.Equal(t, Running, status.State)
		assert.EqualValues(t, 200, status.Committed)
		assert.EqualValues(t, 200, status.Summary.Models["series"].Events)
		assert.NoError(t, stop())
	})
}

func TestDamagedStateStopsThePartitionWithoutAnswering(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(1)
		w.send(`"model":"series","value":1`)
		require.NoError(t, start(t, w.instance(simModels(false)))())
		w.current(home).entries["k:series:k"][5] ^= 1
		w.send(`"model":"series","value":2`)

		r := w.instance(simModels(false))
		stop := start(t, r)
		for range 100 {
			status := r.Status().Partitions
			require.Equal(t, Stopped, status[home].State)
			assert.Equal(t, StateDamaged, status[home].Stop.Cause)
			assert.Equal(t, Running, status[1-home].State)
			time.Sleep(pulseEvery)
		}
		assert.Len(t, w.values("predictions"), 1)
		assert.NoError(t, stop())
	})
}

// hangingLog's first publish hangs until release is closed or, if that is nil, its context ends.
type hangingLog struct {
	Log
	hung    atomic.Bool
	release chan struct{}
}

func (l *hangingLog) Publish(ctx context.Context, topic string, partition int, records []stream.Record) error {
	switch {
	case l.hung.Swap(true):
		return l.Log.Publish(ctx, topic, partition, records)
	case l.release != nil:
		<-l.release
	default:
		<-ctx.Done()
	}
	return ctx.Err()
}

func TestTheWatchdogRestartsAStalledPartition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(1)
		r := w.instance(simModels(false))
		r.log = &hangingLog{Log: r.log}
		stop := start(t, r)
		w.send(`"model":"series","value":1`)
		time.Sleep(stalledAfter / 2)
		assert.Empty(t, w.values("predictions"))
		assert.Equal(t, Waiting, r.Status().Partitions[home].State)
		time.Sleep(stalledAfter)
		assert.Len(t, w.values("predictions"), 1)
		assert.NoError(t, stop())
	})
}

func TestTheWatchdogGivesUpAPartitionThatWillNotReturn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(1)
		r, release := w.instance(simModels(false)), make(chan struct{})
		defer close(release)
		r.log = &hangingLog{Log: r.log, release: release}
		w.send(`"model":"series","value":1`)
		assert.ErrorContains(t, r.Run(t.Context()), "is stuck")
	})
}
