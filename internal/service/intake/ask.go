package intake

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/stream"
)

const (
	// maxWaiting is how many calls of Ask may wait at once.
	maxWaiting = 10_000
	// tailIdle is how long an output partition is followed after the last Ask that needed it.
	tailIdle  = time.Minute
	fetchWait = time.Second
)

var (
	// ErrBusy means that as many calls as may wait are waiting already.
	ErrBusy = errors.New("too many requests are waiting for a prediction")
	// ErrNoPrediction means that the event is of a kind that no prediction answers.
	ErrNoPrediction = errors.New("send it as a plain event instead")
)

// Answer is the output that an event caused, exactly as it was published.
type Answer struct {
	Body []byte
	// Rejected marks a rejection, as against a prediction.
	Rejected bool
}

type place struct {
	topic     string
	partition int
}

// tail follows one partition of an output topic.
type tail struct {
	// ready is closed once nothing published later can be missed, or err is set.
	ready chan struct{}
	err   error
	// users and lastUsed are guarded by the Intake's mutex.
	users    int
	lastUsed time.Time
}

// Ask writes one event and waits, until ctx ends, for its prediction or rejection, whichever
// instance makes it. ErrBusy and ErrNoPrediction mean that nothing was written. A bandit's decision
// that is not returned is taken back.
func (in *Intake) Ask(ctx context.Context, event Event) (Answer, error) {
	if event.silent != "" {
		return Answer{}, fmt.Errorf("%s; %w", event.silent, ErrNoPrediction)
	}
	defer in.asking.Add(-1)
	if in.asking.Add(1) > maxWaiting {
		return Answer{}, ErrBusy
	}
	predictions, err := in.follow(ctx, in.config.Predictions, event.Key)
	if err != nil {
		return Answer{}, err
	}
	defer in.leave(predictions)
	// A user who may not read rejections still gets predictions.
	rejections, err := in.follow(ctx, in.config.Rejected, event.Key)
	if err == nil {
		defer in.leave(rejections)
	} else if !errors.Is(err, stream.ErrDenied) {
		return Answer{}, err
	}
	home, err := in.placeOf(ctx, in.config.Events, event.Key)
	if err != nil {
		return Answer{}, err
	}

	answered, written := make(chan Answer, 1), make(chan error, 1)
	records := []stream.Record{{Key: event.Key, Value: event.Text}}
	var stamp string
	in.submit(home.partition, &writeRequest{ctx, records, written}, func() {
		stamp = string(pipeline.StampOf(&records[0]))
		in.mu.Lock()
		defer in.mu.Unlock()
		in.waiters[stamp] = answered
	})
	stopWaiting := func() {
		in.mu.Lock()
		defer in.mu.Unlock()
		delete(in.waiters, stamp)
	}
	// The write is awaited even if the answer overtakes it: giving it up would cost the connection.
	select {
	case err = <-written:
	case <-ctx.Done():
		err = ctx.Err()
	}
	isWritten := err == nil
	if isWritten {
		select {
		case answer := <-answered:
			return answer, nil
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if event.unseen == nil {
		stopWaiting()
		return Answer{}, err
	}
	in.asking.Add(1)
	in.workers.Go(func() {
		defer in.asking.Add(-1)
		defer stopWaiting()
		in.reportUnseen(event, isWritten, answered)
	})
	return Answer{}, err
}

func (in *Intake) placeOf(ctx context.Context, topic string, key []byte) (place, error) {
	count, err := in.partitions(ctx, topic)
	if err != nil {
		return place{}, err
	}
	return place{topic, in.config.Partitioner.Partition(key, count)}, nil
}

// follow returns once the partition that gets the key's outputs is being read. Call leave after.
func (in *Intake) follow(ctx context.Context, topic string, key []byte) (*tail, error) {
	where, err := in.placeOf(ctx, topic, key)
	if err != nil {
		return nil, err
	}
	in.mu.Lock()
	t := in.tails[where]
	if t == nil {
		t = &tail{ready: make(chan struct{})}
		in.tails[where] = t
		in.workers.Go(func() { in.read(where, t) })
	}
	t.users++
	in.mu.Unlock()

	select {
	case <-t.ready:
		err = t.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		in.leave(t)
		return nil, err
	}
	return t, nil
}

func (in *Intake) leave(t *tail) {
	in.mu.Lock()
	defer in.mu.Unlock()
	t.users--
	t.lastUsed = time.Now()
}

// read goes on until the tail is idle or fails. The next Ask then starts another.
func (in *Intake) read(where place, t *tail) {
	_, offset, err := in.log.Offsets(in.life, where.topic, where.partition)
	var batch stream.Batch
	if err == nil {
		// Only a fetch shows whether the topic may be read. No event is written whose answer cannot be.
		batch, err = in.log.Fetch(in.life, where.topic, where.partition, offset, 0)
	}
	t.err = err
	close(t.ready)
	for in.deliver(where, t, batch.Records, err) {
		batch.Release()
		batch, err = in.log.Fetch(in.life, where.topic, where.partition, batch.Next, fetchWait)
	}
}

// deliver hands answers to those who wait for them, and reports whether to read on.
func (in *Intake) deliver(where place, t *tail, records []stream.Record, err error) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	for i := range records {
		stamp := pipeline.AnsweredBy(&records[i])
		if waiter, ok := in.waiters[string(stamp)]; ok {
			delete(in.waiters, string(stamp))
			waiter <- Answer{bytes.Clone(records[i].Value), bytes.HasPrefix(records[i].Value, []byte(`{"type":"rejected"`))}
		}
	}
	if err != nil || t.users == 0 && time.Since(t.lastUsed) > tailIdle {
		delete(in.tails, where)
		return false
	}
	return true
}
