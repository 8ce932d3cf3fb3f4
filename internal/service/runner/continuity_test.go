package runner

import (
	"context"
	"fmt"
	"iter"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/stream"
)

// versionedLog is the simulated log with a topic id, a leader epoch, retention and remote storage.
type versionedLog struct {
	Log
	id, epoch, first atomic.Int64
	// empty is how many more fetches of the home partition are answered with no records.
	empty atomic.Int64
}

func (l *versionedLog) DescribeTopic(ctx context.Context, topic string) (stream.TopicInfo, error) {
	info, err := l.Log.DescribeTopic(ctx, topic)
	info.ID = fmt.Sprint("id", l.id.Load())
	return info, err
}

func (l *versionedLog) Offsets(ctx context.Context, topic string, partition int) (first, end int64, err error) {
	_, end, err = l.Log.Offsets(ctx, topic, partition)
	return min(l.first.Load(), end), end, err
}

func (l *versionedLog) Fetch(ctx context.Context, topic string, partition int, offset int64, wait time.Duration) (stream.Batch, error) {
	if partition == home && offset < l.first.Load() {
		return stream.Batch{}, stream.ErrOffsetOutOfRange
	}
	batch, err := l.Log.(fetcher).Fetch(ctx, topic, partition, offset, wait)
	if partition == home && l.empty.Add(-1) >= 0 {
		time.Sleep(500 * time.Millisecond)
		batch = stream.Batch{Next: offset, End: batch.End}
	}
	batch.TopicID, batch.LeaderEpoch = fmt.Sprint("id", l.id.Load()), int(l.epoch.Load())
	return batch, err
}

// learnedThree returns an instance that has learned three values and is still running.
func learnedThree(t *testing.T) (w *world, r *Runner, log *versionedLog, stop func() error) {
	w = newWorld(1)
	r = w.instance(simModels(false))
	log = &versionedLog{Log: r.log}
	r.log = log
	for i := range 3 {
		w.send(`"model":"series","value":%d,"quiet":false`, i)
	}
	stop = start(t, r)
	require.Len(t, w.values("predictions"), 3)
	return w, r, log, stop
}

// refill replaces the home partition by five other records, in one step as a paused process sees it.
func (w *world) refill() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.topics[eventsTopic][home] = nil
	for range 5 {
		w.append(eventsTopic, home, stream.Record{Key: []byte("k"), Value: []byte(`{"model":"series","value":9}`)})
	}
}

func TestALogThatIsReplacedAndRefilledUnderASessionStopsIt(t *testing.T) {
	for name, change := range map[string]func(*versionedLog){
		"created again":    func(l *versionedLog) { l.id.Add(1) },
		"unclean election": func(l *versionedLog) { l.epoch.Add(1) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w, r, log, stop := learnedThree(t)
				change(log)
				w.refill()
				time.Sleep(10 * time.Second)
				status := r.Status().Partitions[home]
				if assert.NotNil(t, status.Stop) {
					assert.Equal(t, LogReplaced, status.Stop.Cause)
				}
				assert.Equal(t, 5-log.first.Load(), status.End-status.Offset, "the whole new log is waiting")
				assert.Len(t, w.values("predictions"), 3)
				assert.NoError(t, stop())
			})
		})
	}
}

func TestATopicCreatedAgainIsKnownByItsIDOnceTheLastRecordIsGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, r, log, stop := learnedThree(t)
		require.NoError(t, stop())
		log.id.Add(1)
		w.refill()
		log.first.Store(3)
		stop = start(t, r)
		time.Sleep(10 * time.Second)
		if status := r.Status().Partitions[home]; assert.NotNil(t, status.Stop) {
			assert.Equal(t, LogReplaced, status.Stop.Cause)
		}
		assert.Len(t, w.values("predictions"), 3)
		assert.NoError(t, stop())
	})
}

func TestACleanElectionOrACopyOfTheTopicGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, r, log, stop := learnedThree(t)
		for i, change := range []func(){
			func() { log.epoch.Add(1) },
			func() { log.id.Add(1) },
			func() { log.epoch.Add(1); log.first.Store(5) },
		} {
			change()
			w.send(`"model":"series","value":1`)
			time.Sleep(3 * time.Second)
			assert.Len(t, w.values("predictions"), 4+i)
			assert.Equal(t, Running, r.Status().Partitions[home].State)
		}
		assert.NoError(t, stop())
	})
}

func TestEmptyAnswersAreWaitedOutAndDoNotLookHealthy(t *testing.T) {
	for _, restart := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			w, r, log, stop := learnedThree(t)
			if restart {
				require.NoError(t, stop())
			}
			log.empty.Store(40)
			w.send(`"model":"series","value":1`)
			if restart {
				stop = start(t, r)
			}
			time.Sleep(10 * time.Second)
			status := r.Status().Partitions[home]
			assert.Equal(t, Waiting, status.State)
			assert.EqualValues(t, 1, status.End-status.Offset)

			time.Sleep(time.Minute)
			assert.Len(t, w.values("predictions"), 4)
			assert.Equal(t, Running, r.Status().Partitions[home].State)
			assert.NoError(t, stop())
		})
	}
}

func TestAnInstanceOutlivesADeletedTopicOrARevokedPermission(t *testing.T) {
	for _, refusal := range []error{stream.ErrUnknownTopic, stream.ErrDenied} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(1)
			r := w.instance(simModels(false))
			join, joins := r.join, 0
			r.join = func(ctx context.Context, work func(context.Context, assignment) error) error {
				joins++
				if joins > 1 {
					return join(ctx, work)
				}
				briefly, cancel := context.WithTimeout(ctx, time.Second)
				defer cancel()
				assert.NoError(t, join(briefly, work))
				return refusal
			}
			stop := start(t, r)
			time.Sleep(time.Second)
			if status := r.Status(); assert.NotNil(t, status.Refusal) {
				assert.Equal(t, KafkaRefused, status.Refusal.Cause)
				assert.False(t, status.Joined)
			}
			time.Sleep(2 * stoppedRetry)
			status := r.Status()
			assert.True(t, status.Joined)
			assert.Nil(t, status.Refusal)
			assert.Equal(t, simPartitions, status.TopicPartitions)
			assert.NoError(t, stop())
		})
	}
}

func (l *versionedLog) FetchParts(ctx context.Context, topic string, partition int, offset int64, wait time.Duration, memory stream.FetchMemory) iter.Seq2[stream.Batch, error] {
	return inParts(ctx, l, topic, partition, offset, wait, memory)
}
