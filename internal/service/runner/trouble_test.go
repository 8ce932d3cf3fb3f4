package runner

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

// oddLog is the simulated log with conditions that the seeded faults do not stage.
type oddLog struct {
	Log
	// stable, if set, is where an open transaction begins on the home partition.
	stable atomic.Int64
	// narrow gives the output topics one partition, and refusing has Kafka turn down scores.
	narrow, refusing atomic.Bool
	// silent has no fetch answered.
	silent atomic.Bool
}

func (w *world) oddInstance() (*Runner, *oddLog) {
	r := w.instance(simModels(false))
	log := &oddLog{Log: r.log}
	r.log = log
	return r, log
}

func (l *oddLog) Fetch(ctx context.Context, topic string, partition int, offset int64, wait time.Duration) (stream.Batch, error) {
	if l.silent.Load() {
		<-ctx.Done()
		return stream.Batch{}, ctx.Err()
	}
	batch, err := l.Log.(fetcher).Fetch(ctx, topic, partition, offset, wait)
	if stable := l.stable.Load(); stable > 0 && partition == home && batch.Next > stable {
		batch = stream.Batch{Records: batch.Records[:stable-offset], Next: stable, End: stable, Held: batch.End - stable}
	}
	return batch, err
}

func (l *oddLog) Offsets(ctx context.Context, topic string, partition int) (first, end int64, err error) {
	first, end, err = l.Log.Offsets(ctx, topic, partition)
	if stable := l.stable.Load(); stable > 0 && partition == home {
		end = min(end, stable)
	}
	return first, end, err
}

func (l *oddLog) Partitions(ctx context.Context, topic string) (int, error) {
	if l.narrow.Load() && topic != eventsTopic {
		return 1, nil
	}
	return l.Log.Partitions(ctx, topic)
}

func (l *oddLog) Publish(ctx context.Context, topic string, partition int, records []stream.Record) error {
	if l.refusing.Load() && topic == "scores" {
		return errors.New("INVALID_RECORD")
	}
	return l.Log.Publish(ctx, topic, partition, records)
}

func TestAnOpenTransactionCostsOneTickAndLosesNoReward(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(1)
		r, log := w.oddInstance()
		log.stable.Store(1)
		w.send(`"model":"bandit","type":"predict","id":"u"`)
		w.send(`"model":"bandit","id":"u","value":1`)
		stop := start(t, r)
		time.Sleep(time.Minute)
		assert.Len(t, w.values(eventsTopic), 3)
		assert.Empty(t, w.values("scores"))
		status := r.Status().Partitions[home]
		assert.EqualValues(t, 2, status.End-status.Offset, "the reward and the tick are lag")

		log.stable.Store(0)
		time.Sleep(10 * time.Second)
		assert.NoError(t, stop())
		require.Len(t, w.values("scores"), 1)
		assert.Contains(t, w.values("scores")[0], `"outcome":1`)
	})
}

func TestAStalledPartitionDoesNotLookWellWhenItStartsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(1)
		r, log := w.oddInstance()
		log.silent.Store(true)
		w.send(`"model":"series","value":1`)
		stop := start(t, r)
		time.Sleep(2 * waitingAfter)
		for began := time.Now(); time.Since(began) < 3*stalledAfter; time.Sleep(time.Second) {
			require.Equal(t, Waiting, r.Status().Partitions[home].State, "after %s", time.Since(began))
		}
		log.silent.Store(false)
		time.Sleep(2 * stalledAfter)
		assert.Equal(t, Running, r.Status().Partitions[home].State)
		assert.NoError(t, stop())
	})
}

func TestOutputsFollowTheirKeyWhenAnOutputTopicGrows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(1)
		r, log := w.oddInstance()
		log.narrow.Store(true)
		stop := start(t, r)
		key := []byte("k")
		for stream.Murmur2.Partition(key, simPartitions) != 1 {
			key = append(key, 'k')
		}
		for range 2 {
			w.produce(stream.Record{Key: key, Value: []byte(`{"model":"series","value":1}`)})
			time.Sleep(time.Second)
			log.narrow.Store(false)
			time.Sleep(routesEvery + time.Second)
		}
		assert.NoError(t, stop())
		for _, records := range w.topics["predictions"] {
			assert.Len(t, records, 1)
		}
	})
}

func TestARefusedOutputStopsThePartitionWithoutFloodingTheOtherTopics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(1)
		r, log := w.oddInstance()
		log.refusing.Store(true)
		w.send(`"model":"ensemble","advice":{"a":1,"b":2},"value":1`)
		stop := start(t, r)
		time.Sleep(10 * time.Minute)
		if stopped := r.Status().Partitions[home].Stop; assert.NotNil(t, stopped) {
			assert.Equal(t, KafkaRefused, stopped.Cause)
		}
		assert.Less(t, len(w.values("predictions")), 20)

		log.refusing.Store(false)
		time.Sleep(longestRefusedRetry + time.Second)
		assert.Equal(t, Running, r.Status().Partitions[home].State)
		assert.Len(t, w.values("scores"), 1)
		assert.NoError(t, stop())
	})
}

func TestAnEventThatKeepsAnOutputsHeadersIsLearned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(1)
		stop := start(t, w.instance(simModels(false)))
		stamp := pipeline.Stamp(7, 1)
		w.produce(stream.Record{Key: []byte("k"), Headers: []stream.Header{stamp},
			Value: []byte(`{"model":"ensemble","type":"predict","id":1,"advice":{"a":1,"b":2}}`)})
		time.Sleep(pulseEvery)
		require.NoError(t, stop())
		answer := &w.topics["predictions"][home][0]
		assert.Equal(t, stamp.Value, pipeline.AnsweredBy(answer))

		w.produce(stream.Record{Key: answer.Key, Headers: answer.Headers, Value: []byte(`{"model":"ensemble","id":1,"value":1}`)})
		require.NoError(t, start(t, w.instance(simModels(false)))())
		assert.Len(t, w.values("scores"), 1)
	})
}

// slowStore's loads each take a good part of the watchdog's patience.
type slowStore struct{ state.Store }

type slowLease struct{ state.Lease }

func (s slowStore) Acquire(ctx context.Context, partition int) (state.Lease, error) {
	lease, err := s.Store.Acquire(ctx, partition)
	return slowLease{lease}, err
}

func (l slowLease) Load(ctx context.Context, names []string) ([][]byte, error) {
	time.Sleep(stalledAfter * 2 / 3)
	return l.Lease.Load(ctx, names)
}

func TestTheWatchdogSparesWorkThatIsStillLoading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(1)
		r := w.instance(simModels(false))
		r.config.Store = slowStore{r.config.Store}
		w.send(`"model":"series","value":1`)
		stop := start(t, r)
		time.Sleep(4 * stalledAfter)
		assert.Len(t, w.values("predictions"), 1)
		assert.NoError(t, stop())
	})
}

func TestShutdownDuringAnOutageIsPromptAndLosesNothing(t *testing.T) {
	for _, kind := range []string{"fetch", "load", "commit", "offsets", "publish to predictions", "publish to events"} {
		t.Run(kind, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(1)
				stop := start(t, w.instance(simModels(false)))
				w.setDown(kind)
				for i := range 30 {
					w.send(`"model":"bandit","type":"predict","id":%q`, fmt.Sprint("u", i))
				}
				time.Sleep(5 * time.Second)
				began := time.Now()
				require.NoError(t, stop())
				assert.Less(t, time.Since(began), handoverGrace+2*time.Second)

				w.setDown()
				stop = start(t, w.instance(simModels(false)))
				time.Sleep(10 * time.Second)
				require.NoError(t, stop())
				assert.Len(t, uniq(w.values("scores")), 30)
				checkGuarantee(t, w)
			})
		})
	}
}

func TestProducersClocksAreShownAndHarmNoRound(t *testing.T) {
	for _, skew := range []time.Duration{-time.Minute, 50 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			w, models, window := newWorld(1), simModels(false), model.Duration(10*time.Second)
			models["bandit"] = model.Settings{Kind: model.Bandit, Arms: []string{"a", "b"}, Window: &window}
			r := w.instance(models)
			stop := start(t, r)
			for id := range 3 {
				time.Sleep(35 * time.Second)
				w.produce(stream.Record{Time: time.Now().Add(skew), Key: []byte("k"), Value: fmt.Appendf(nil, `{"model":"bandit","key":"k","type":"predict","id":%d}`, id)})
				time.Sleep(9900 * time.Millisecond)
				w.send(`"model":"bandit","id":%d,"value":1`, id)
				time.Sleep(2 * time.Second)
				require.Len(t, w.values("scores"), id+1)
				assert.Contains(t, w.values("scores")[id], `"outcome":1`)
			}
			shown := r.Status().Partitions[home].Skew
			assert.InDelta(t, skew.Seconds(), (shown.Ahead - shown.Behind).Seconds(), 1.1)
			time.Sleep(2*skewPeriod + time.Second)
			assert.Less(t, r.Status().Partitions[home].Skew.Ahead, time.Second)
			assert.NoError(t, stop())
		})
	}
}

func (l *oddLog) FetchParts(ctx context.Context, topic string, partition int, offset int64, wait time.Duration, memory stream.FetchMemory) iter.Seq2[stream.Batch, error] {
	return inParts(ctx, l, topic, partition, offset, wait, memory)
}
