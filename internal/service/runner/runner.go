// Package runner works on the partitions that the consumer group gives this instance: it fetches
// events, applies them, publishes the outputs and commits checkpoints, in that order.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/weighvane/weighvane/internal/base/clock"
	"github.com/weighvane/weighvane/internal/base/memory"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

// defaultMemoryBytes is the budget of a runner that is given none.
const defaultMemoryBytes = 2 << 30

// Config says what to run. Every topic must exist.
type Config struct {
	Store state.Store
	// Group names the consumer group and the events topic.
	Group       stream.Group
	Outputs     [pipeline.TopicCount]string
	Partitioner stream.Partitioner
	Models      model.Models
	// Memory, Logger and Observer are optional.
	Memory   *memory.Budget
	Logger   *slog.Logger
	Observer Observer
	// Beside, which is optional too, runs during each assignment, and returns when its context ends.
	// It gets the partitions that are owned, and the number that the topic has.
	Beside func(ctx context.Context, owned []int, partitions int)
}

// Log is the part of a stream.Client that a partition uses.
type Log interface {
	FetchParts(ctx context.Context, topic string, partition int, offset int64, wait time.Duration, memory stream.FetchMemory) iter.Seq2[stream.Batch, error]
	Publish(ctx context.Context, topic string, partition int, records []stream.Record) error
	Offsets(ctx context.Context, topic string, partition int) (first, end int64, err error)
	Partitions(ctx context.Context, topic string) (int, error)
	DescribeTopic(ctx context.Context, topic string) (stream.TopicInfo, error)
	GroupOffsets(ctx context.Context, group, topic string) (map[int]int64, error)
}

// assignment is this instance's partitions until the next rebalance.
type assignment struct {
	partitions []int
	// report stores the group's offset, which only lag monitors read.
	report func(partition int, offset int64) error
}

// Runner is one member of the consumer group.
type Runner struct {
	config Config
	log    Log
	join   func(ctx context.Context, work func(context.Context, assignment) error) error

	own atomic.Pointer[ownSettings]
	// reloading is held while own is being replaced.
	reloading *semaphore.Weighted
	jobs      *jobs

	mu              sync.Mutex
	joined          bool
	rebalances      uint64
	owned           []*partition
	refusal         *Stop
	topicPartitions int
}

// Client is the part of a stream.Client that a runner uses.
type Client interface {
	Log
	Consume(ctx context.Context, group stream.Group, work func(context.Context, *stream.Assignment) error) error
}

// New returns a runner that has not joined its group yet.
func New(client Client, config Config) *Runner {
	r := newRunner(client, config)
	r.join = func(ctx context.Context, work func(context.Context, assignment) error) error {
		return client.Consume(ctx, config.Group, func(ctx context.Context, a *stream.Assignment) error {
			return work(ctx, assignment{a.Partitions, a.Commit})
		})
	}
	return r
}

func newRunner(log Log, config Config) *Runner {
	config.Partitioner = cmp.Or(config.Partitioner, stream.Murmur2)
	config.Memory = cmp.Or(config.Memory, memory.New(defaultMemoryBytes))
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	config.Observer = cmp.Or[Observer](config.Observer, unobserved{})
	r := &Runner{config: config, log: log, reloading: semaphore.NewWeighted(1)}
	r.own.Store(&ownSettings{models: config.Models, at: nowMillis()})
	r.jobs = &jobs{config: &r.config, log: log, turn: make(chan struct{}, 1), byID: map[string]*sharedJob{}}
	return r
}

// Run works until ctx ends, then commits what it has applied and returns nil. Settings that do
// not fit the stored state give a *Stop before the group is joined, so that a bad rollout takes
// no partition from the instances that work.
func (r *Runner) Run(ctx context.Context) error {
	if err := r.checkSettings(ctx); err != nil {
		return err
	}
	for {
		err := r.join(ctx, r.work)
		// A permission that is missing from the start is a bad rollout too. One that is taken
		// away, like a topic that is deleted, would otherwise end every instance at once.
		revoked := errors.Is(err, stream.ErrDenied) && r.Status().Rebalances > 0
		if !revoked && !errors.Is(err, stream.ErrUnknownTopic) {
			return err
		}
		r.refuse(StopFor(err))
		if !clock.Sleep(ctx, stoppedRetry) {
			return nil
		}
	}
}

func (r *Runner) refuse(stop *Stop) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.refusal == nil {
		r.config.Logger.Error("cannot join the group", "cause", stop.Cause, "detail", stop.Detail, "remedy", stop.Remedy)
	}
	r.refusal = stop
}

// countPartitions keeps trying until Kafka answers or ctx ends.
func (r *Runner) countPartitions(ctx context.Context) {
	for {
		count, err := r.log.Partitions(ctx, r.config.Group.Topic)
		if err == nil {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.topicPartitions = count
			return
		}
		if !clock.Sleep(ctx, stoppedRetry) {
			return
		}
	}
}

// errRejoin ends a generation so that the group says again who owns what.
var errRejoin = errors.New("rejoin the group")

func (r *Runner) work(ctx context.Context, s assignment) error {
	owned := make([]*partition, len(s.partitions))
	shared := &ledger{budget: r.config.Memory, partitions: int64(len(owned))}
	for i, number := range s.partitions {
		owned[i] = newPartition(r, number, s, shared)
	}
	r.config.Logger.Info("joined the group", "group", r.config.Group.Name, "partitions", fmt.Sprint(s.partitions))
	r.assign(owned, true)
	defer r.assign(nil, false)

	group, ctx := errgroup.WithContext(ctx)
	for _, p := range owned {
		group.Go(func() error { return p.supervise(ctx) })
		group.Go(func() error {
			p.measureBacklog(ctx)
			return nil
		})
	}
	r.countPartitions(ctx)
	if r.config.Beside != nil && ctx.Err() == nil {
		r.config.Beside(ctx, s.partitions, r.Status().TopicPartitions)
	}
	<-ctx.Done()
	if err := group.Wait(); !errors.Is(err, errRejoin) {
		return err
	}
	return nil
}

func (r *Runner) assign(owned []*partition, joined bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.owned, r.joined = owned, joined
	if joined {
		r.refusal = nil
		r.rebalances++
	}
}

// Status is safe to call at any time.
func (r *Runner) Status() Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	status := Status{Joined: r.joined, Rebalances: r.rebalances, Refusal: r.refusal, TopicPartitions: r.topicPartitions}
	for _, p := range r.owned {
		status.Partitions = append(status.Partitions, p.snapshot())
	}
	return status
}
