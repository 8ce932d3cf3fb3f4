package relay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weighvane/weighvane/internal/base/clock"
	"github.com/weighvane/weighvane/internal/base/memory"
	"github.com/weighvane/weighvane/stream"
)

const (
	retryPause = time.Second
	// commitEvery bounds what a crash has written again. Offsets that have not moved are committed
	// every refreshEvery, since brokers forget those of a group that seems unused.
	commitEvery  = 500 * time.Millisecond
	refreshEvery = time.Minute
	// stopTime is how long the last write at a stop may take, and then the last commit.
	stopTime = 2 * time.Second
	// watchEvery is how soon added partitions are noticed, and missingEvery a topic that appears.
	watchEvery   = 5 * time.Second
	missingEvery = 500 * time.Millisecond
)

// errTopicChanged ends a session, so that the next finds the topic as it is now.
var errTopicChanged = errors.New("a source's topic has changed")

// A job relays sources that share models, in one session after another.
type job struct {
	*Config
	log        Log
	plan       Plan
	partitions int
	meters     map[string]*meter
	reading    *atomic.Int64
	replies    *memory.Pool
	// seen holds the id of each source's topic in the last session, or missingTopic.
	seen map[string]string

	cancel context.CancelFunc
	done   chan struct{}
}

// missingTopic is no topic's id.
const missingTopic = "?"

// sourceError is an error that one source is to blame for.
type sourceError struct {
	source string
	error
}

func (e sourceError) Unwrap() error { return e.error }

func (j *job) start(ctx context.Context) {
	ctx, j.cancel = context.WithCancel(ctx)
	j.done = make(chan struct{})
	for name := range j.plan.Sources {
		j.meters[name].begin()
	}
	go func() {
		defer close(j.done)
		j.supervise(ctx)
	}()
}

func (j *job) stop() {
	j.cancel()
	<-j.done
	for name := range j.plan.Sources {
		j.meters[name].end()
	}
}

func (j *job) supervise(ctx context.Context) {
	for {
		err := j.runSession(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, errTopicChanged):
			continue
		}
		culprit, blamed := errors.AsType[sourceError](err)
		for name := range j.plan.Sources {
			if !blamed || name == culprit.source {
				j.meters[name].report(wholeSource, err)
			}
		}
		clock.Sleep(ctx, retryPause)
	}
}

// runSession relays from the committed offsets until something fails. Its stages overlap:
//
//	a reader for each partition → merge → publish → commit
func (j *job) runSession(ctx context.Context) error {
	m := newMerger(j)
	var feeds []*feed
	for _, name := range j.plan.Sources.Names() {
		f, err := j.open(ctx, name, m.wake)
		if err != nil {
			return sourceError{name, err}
		}
		feeds = append(feeds, f)
		m.readers = append(m.readers, f.readers...)
	}
	j.reading.Add(int64(len(m.readers)))
	defer j.reading.Add(-int64(len(m.readers)))
	stages, working := errgroup.WithContext(ctx)
	for _, f := range feeds {
		stages.Go(func() error { return f.blame(f.watch(working)) })
		stages.Go(func() error { return f.blame(f.keepCommitted(working)) })
		for _, r := range f.readers {
			stages.Go(func() error { return f.blame(r.run(working)) })
		}
	}
	filled := make(chan *outbox)
	stages.Go(func() error { return m.run(working, filled) })
	stages.Go(func() error { return j.publish(working, filled, m.spare) })
	err := stages.Wait()

	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTime)
	defer cancel()
	for _, f := range feeds {
		if f.unchanged(leaving) == nil {
			_ = f.commit(leaving, f.relayed()) // Without it, the next relay repeats a little more.
		}
	}
	return err
}

// A feed is one source's topic, as a session found it. It has no readers if the topic is missing.
type feed struct {
	*job
	source, topic, topicID string
	// name is the feed's in the events' positions.
	name    []byte
	meter   *meter
	readers []*reader
}

func (f *feed) blame(err error) error {
	if err == nil {
		return nil
	}
	return sourceError{f.source, err}
}

// relayed returns, by partition, the offset before which everything is in the events topic.
func (f *feed) relayed() map[int]int64 {
	offsets := map[int]int64{}
	for _, r := range f.readers {
		offsets[r.partition] = r.relayed.Load()
	}
	return offsets
}

func (f *feed) commit(ctx context.Context, offsets map[int]int64) error {
	if len(offsets) == 0 {
		return nil
	}
	return f.explainGroup(f.log.CommitOffsets(ctx, GroupOf(f.Group, f.source), f.topic, offsets))
}

func (f *feed) explainGroup(err error) error {
	if errors.Is(err, stream.ErrDenied) {
		return fmt.Errorf("%w; grant Read on the group %s and on the topic %s", err, GroupOf(f.Group, f.source), f.topic)
	}
	return err
}

func (f *feed) keepCommitted(ctx context.Context) error {
	committed, at := f.relayed(), time.Now()
	for clock.Sleep(ctx, commitEvery) {
		offsets := f.relayed()
		if maps.Equal(offsets, committed) && time.Since(at) < refreshEvery {
			continue
		}
		// A coordinator that is away must not stop the records.
		switch err := f.commit(ctx, offsets); {
		case err == nil:
			committed, at = offsets, time.Now()
		case errors.Is(err, stream.ErrDenied), errors.Is(err, stream.ErrGroupActive):
			return err
		}
	}
	return nil
}

// watch returns when the topic is no longer as the session found it. Meanwhile it keeps the lag
// true for readers that are held back.
func (f *feed) watch(ctx context.Context) error {
	pause := watchEvery
	if f.topicID == missingTopic {
		pause = missingEvery
	}
	for clock.Sleep(ctx, pause) {
		if err := f.unchanged(ctx); errors.Is(err, errTopicChanged) {
			return err
		}
		for _, r := range f.readers {
			r.measure(ctx)
		}
	}
	return nil
}

// unchanged returns nil if the topic is known to be the same, and errTopicChanged if it is known not to be.
func (f *feed) unchanged(ctx context.Context) error {
	topic, err := f.describe(ctx)
	if err == nil && (topic.ID != f.topicID || len(topic.Partitions) != len(f.readers)) {
		return errTopicChanged
	}
	return err
}

func (f *feed) describe(ctx context.Context) (stream.TopicInfo, error) {
	topic, err := f.log.DescribeTopic(ctx, f.topic)
	switch {
	case errors.Is(err, stream.ErrUnknownTopic):
		return stream.TopicInfo{ID: missingTopic}, nil
	case errors.Is(err, stream.ErrDenied):
		return topic, fmt.Errorf("%w; grant Read on the topic %s", err, f.topic)
	}
	return topic, err
}
