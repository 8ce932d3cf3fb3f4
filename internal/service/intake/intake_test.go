package intake

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/stream"
)

const partitions = 3

var models = model.Models{
	"default": {Kind: model.Series},
	"meters":  {Kind: model.Series, Fields: map[string]string{"key": "meter.id", "value": "kwh"}},
}

// fakeLog takes a millisecond for each call, stores every batch twice as a lost reply would, and
// refuses a record that mentions "huge". With echo set, it answers each event with itself.
type fakeLog struct {
	mu             sync.Mutex
	records        map[place][]stream.Record
	echo, down     bool
	batches, reads int
	// added is how many partitions each topic has gained. When negative, asking for them hangs.
	added int
	// unreadable is a topic that may not be fetched.
	unreadable string
}

func (l *fakeLog) locked(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

func (l *fakeLog) call(ctx context.Context, answer func() (done bool)) error {
	for done := false; !done; l.locked(func() { done = !l.down && answer() }) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Millisecond):
		}
	}
	return nil
}

func (l *fakeLog) Partitions(ctx context.Context, _ string) (count int, err error) {
	l.locked(func() { count = partitions + l.added })
	if l.added < 0 {
		<-ctx.Done()
	}
	return count, ctx.Err()
}

func (l *fakeLog) Offsets(ctx context.Context, topic string, partition int) (first, end int64, err error) {
	time.Sleep(10 * time.Millisecond) // slower than a write, so that not waiting for it loses the answer
	err = l.call(ctx, func() bool { end = int64(len(l.records[place{topic, partition}])); return true })
	return 0, end, err
}

func (l *fakeLog) Fetch(ctx context.Context, topic string, partition int, offset int64, wait time.Duration) (batch stream.Batch, err error) {
	if topic == l.unreadable {
		return batch, stream.ErrDenied
	}
	time.Sleep(wait / 10)
	err = l.call(ctx, func() bool {
		l.reads++
		all := l.records[place{topic, partition}]
		batch = stream.Batch{Records: slices.Clone(all[offset:]), Next: int64(len(all))}
		return true
	})
	return batch, err
}

func (l *fakeLog) Publish(ctx context.Context, topic string, partition int, records []stream.Record) error {
	var refusal error
	if i := slices.IndexFunc(records, func(r stream.Record) bool { return strings.Contains(string(r.Value), "huge") }); i >= 0 {
		records, refusal = records[:i], stream.ErrTooLarge
	}
	if err := l.call(ctx, func() bool {
		l.batches++
		events, answers := place{topic, partition}, place{"predictions", partition}
		l.records[events] = slices.Concat(l.records[events], records, records)
		for i := 0; l.echo && i < len(records); i++ {
			headers := []stream.Header{{Key: pipeline.AnswerHeader, Value: pipeline.StampOf(&records[i])}}
			l.records[answers] = append(l.records[answers], stream.Record{Value: records[i].Value, Headers: headers})
		}
		return true
	}); err != nil {
		return err
	}
	return refusal
}

// applied runs the log through real engines, and returns how many events they counted and rejected.
func (l *fakeLog) applied(t *testing.T) (events uint64, rejected int) {
	for partition := range partitions {
		home := func(key []byte) int { return stream.CRC32.Partition(key, partitions) }
		p, err := pipeline.Open(models, engine.Options{Partition: partition, Place: home})
		require.NoError(t, err)
		require.NoError(t, p.Process(l.records[place{"events", partition}], func(output *pipeline.Output) {
			if output.Topic == pipeline.Rejected {
				rejected++
			}
		}))
		for _, model := range p.Engine.Summary().Models {
			events += model.Events
		}
	}
	return events, rejected
}

func run(t *testing.T, test func(*testing.T, *Intake, *fakeLog)) {
	synctest.Test(t, func(t *testing.T) {
		log := &fakeLog{records: map[place][]stream.Record{}}
		in, err := New(log, Config{Events: "events", Predictions: "predictions", Rejected: "rejected", Partitioner: stream.CRC32, Models: models})
		require.NoError(t, err)
		defer in.Close()
		test(t, in, log)
	})
}

func write(ctx context.Context, in *Intake, text string) error {
	return in.Write(ctx, []Event{in.Parse([]byte(text))})
}

func TestKafkaKeys(t *testing.T) {
	run(t, func(t *testing.T, in *Intake, _ *fakeLog) {
		for text, key := range map[string]string{
			`7`: "default", `{"key":17,"value":1}`: "17", `{"key":"a\u002fb"}`: "a/b", `not JSON`: "default",
			`{"model":"meters","meter":{"id":"m1"},"kwh":2}`:               "m1",
			`{"model":"meters","type":"control","op":"freeze","key":"m1"}`: "m1",
			`{"model":"meters","kwh":2}`:                                   "meters",
		} {
			assert.Equal(t, key, string(in.Parse([]byte(text)).Key), text)
		}
	})
}

func TestConcurrentWritesShareBatchesAndCountOnce(t *testing.T) {
	run(t, func(t *testing.T, in *Intake, log *fakeLog) {
		const writers, each = 40, 10
		var group sync.WaitGroup
		for w := range writers {
			group.Go(func() {
				for i := range each {
					assert.NoError(t, write(t.Context(), in, fmt.Sprintf(`{"key":"k%d","value":%d}`, w, i)))
				}
			})
		}
		group.Wait()
		events, rejected := log.applied(t)
		assert.EqualValues(t, writers*each, events)
		assert.Zero(t, rejected)
		assert.Less(t, log.batches, writers*each/4)
	})
}

func TestControlsForAllAndTicksReachEveryPartition(t *testing.T) {
	run(t, func(t *testing.T, in *Intake, log *fakeLog) {
		for text, copies := range map[string]int{
			`{"type":"control","op":"freeze","all":true}`: partitions, `{"type":"tick"}`: partitions,
			`{"type":"control","op":"freeze","key":"k"}`: 1, `{"value":1,"all":true}`: 1, `{"type":"tick","time":"noon"}`: 1,
		} {
			clear(log.records)
			require.NoError(t, write(t.Context(), in, text))
			assert.Len(t, log.records, copies, text)
		}
	})
}

func TestTheFirstWriteAfterAQuietSpellSeesAddedPartitions(t *testing.T) {
	run(t, func(t *testing.T, in *Intake, log *fakeLog) {
		for _, step := range []struct{ added, reached int }{{0, partitions}, {2, partitions + 2}, {-1, partitions + 2}} {
			log.added = step.added
			clear(log.records)
			time.Sleep(time.Hour)
			require.NoError(t, write(t.Context(), in, `{"type":"tick"}`))
			assert.Len(t, log.records, step.reached)
		}
	})
}

func TestOneCallersFailureSparesTheOthers(t *testing.T) {
	run(t, func(t *testing.T, in *Intake, log *fakeLog) {
		log.down = true
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		var group sync.WaitGroup
		for _, c := range []struct {
			ctx  context.Context
			text string
			err  error
		}{
			{impatient, "1", context.DeadlineExceeded}, {t.Context(), "2", nil}, {impatient, "3", context.DeadlineExceeded},
			{t.Context(), `"huge"`, stream.ErrTooLarge}, {t.Context(), "4", nil},
		} {
			group.Go(func() { assert.ErrorIs(t, write(c.ctx, in, c.text), c.err, c.text) })
			synctest.Wait()
		}
		time.Sleep(2 * time.Second)
		log.locked(func() { log.down = false })
		group.Wait()
		events, _ := log.applied(t)
		assert.EqualValues(t, 2, events)
	})
}

func TestAskGetsItsOwnAnswerAndTailsOnlyWhileUsed(t *testing.T) {
	run(t, func(t *testing.T, in *Intake, log *fakeLog) {
		log.echo = true
		for range 2 {
			var group sync.WaitGroup
			for i := range 50 {
				group.Go(func() {
					ctx, cancel := context.WithTimeout(t.Context(), time.Second)
					defer cancel()
					text := fmt.Sprintf(`{"type":"predict","key":"k%d","id":%d}`, i%7, i)
					answer, err := in.Ask(ctx, in.Parse([]byte(text)))
					assert.NoError(t, err)
					assert.Equal(t, text, string(answer.Body))
				})
			}
			group.Wait()
			time.Sleep(tailIdle + 2*fetchWait)
			log.locked(func() { log.reads = 0 })
			time.Sleep(2 * fetchWait)
			log.locked(func() { assert.Zero(t, log.reads) })
		}
	})
}

func TestWaitersAreBounded(t *testing.T) {
	run(t, func(t *testing.T, in *Intake, _ *fakeLog) {
		event := in.ParseQuestion([]byte("{}"))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		in.asking.Add(maxWaiting - 1)
		var group sync.WaitGroup
		group.Go(func() {
			_, err := in.Ask(ctx, event)
			assert.ErrorIs(t, err, context.DeadlineExceeded)
		})
		synctest.Wait()
		_, err := in.Ask(ctx, event)
		assert.ErrorIs(t, err, ErrBusy)
		group.Wait()
		assert.Empty(t, in.waiters)
		assert.EqualValues(t, maxWaiting-1, in.asking.Load())
	})
}

func TestAQuestionIsRefusedUnwrittenIfItsPredictionMayNotBeRead(t *testing.T) {
	for topic, refusal := range map[string]error{"predictions": stream.ErrDenied, "rejected": nil} {
		run(t, func(t *testing.T, in *Intake, log *fakeLog) {
			log.echo, log.unreadable = true, topic
			_, err := in.Ask(t.Context(), in.Parse([]byte(`{"value":1}`)))
			require.ErrorIs(t, err, refusal)
			assert.Equal(t, refusal == nil, log.batches > 0, "whether the event was written")
		})
	}
}
