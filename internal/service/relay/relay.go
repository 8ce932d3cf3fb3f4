// Package relay reads sources, and writes their records to the events topic as events.
//
// It writes each partition of a source in order, and commits an offset only when all before it is
// in the log. After a crash, or beside a stale relay, records are therefore written again, but none
// is left out. Each event carries its position in the source, by which the engine skips repeats.
// That is why a relay needs no lease.
package relay

import (
	"cmp"
	"context"
	"iter"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weighvane/weighvane/internal/base/memory"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/sources"
	"github.com/weighvane/weighvane/internal/service/sources/format"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

// Log is the part of a stream.Client that a relay uses.
type Log interface {
	FetchParts(ctx context.Context, topic string, partition int, offset int64, wait time.Duration, memory stream.FetchMemory) iter.Seq2[stream.Batch, error]
	Publish(ctx context.Context, topic string, partition int, records []stream.Record) error
	Offsets(ctx context.Context, topic string, partition int) (first, end int64, err error)
	DescribeTopic(ctx context.Context, topic string) (stream.TopicInfo, error)
	GroupOffsets(ctx context.Context, group, topic string) (map[int]int64, error)
	CommitOffsets(ctx context.Context, group, topic string, offsets map[int]int64) error
}

// Config says where events go.
type Config struct {
	// Group is the service's consumer group, and Events its topic.
	Group, Events string
	Partitioner   stream.Partitioner
	// Store is read only when a source has no committed offsets.
	Store state.Store
	// MemoryBytes is shared by the fetches of all partitions that the relay reads.
	MemoryBytes int64
	// Logger is optional.
	Logger *slog.Logger
}

// Plan says what to relay. The sources must have passed Complete, and the registry may be nil.
type Plan struct {
	Sources  sources.Settings
	Models   model.Models
	Registry *format.Registry
}

// GroupOf returns the consumer group that holds a source's offsets. It never has members.
func GroupOf(serviceGroup, source string) string { return serviceGroup + ".source." + source }

// Relay is one instance's. It is safe for concurrent use.
type Relay struct {
	config  Config
	log     Log
	updated chan struct{}
	// reading counts the partitions that are being read.
	reading atomic.Int64
	// replies is for those that are being cut down to excerpts.
	replies *memory.Pool

	mu     sync.Mutex
	plan   Plan
	meters map[string]*meter
}

// New returns a relay that has no sources yet.
func New(log Log, config Config) *Relay {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	return &Relay{config: config, log: log, updated: make(chan struct{}, 1), replies: memory.NewPool(config.MemoryBytes)}
}

// Update replaces the plan, at any time. Sources that it leaves as they were go on undisturbed,
// provided that it has the same Registry.
func (r *Relay) Update(plan Plan) {
	r.mu.Lock()
	defer r.mu.Unlock()
	meters := map[string]*meter{}
	for name := range plan.Sources {
		meters[name] = cmp.Or(r.meters[name], &meter{logger: r.config.Logger.With("source", name)})
	}
	r.plan, r.meters = plan, meters
	signal(r.updated)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Run relays, until ctx ends, the sources that go with these partitions of the events topic, which
// has so many in all. Sources that share a model go with one partition, since they are merged.
func (r *Relay) Run(ctx context.Context, owned []int, partitions int) {
	var running []*job
	for {
		var wanted []*job
		if ctx.Err() == nil {
			wanted = r.jobsFor(owned, partitions)
		}
		running = replaceJobs(ctx, running, wanted)
		if wanted == nil && ctx.Err() != nil {
			return
		}
		select {
		case <-r.updated:
		case <-ctx.Done():
		}
	}
}

// replaceJobs stops what is no longer wanted before it starts what is new.
func replaceJobs(ctx context.Context, running, wanted []*job) []*job {
	running = slices.DeleteFunc(running, func(j *job) bool {
		if slices.ContainsFunc(wanted, j.sameAs) {
			return false
		}
		j.stop()
		return true
	})
	for _, j := range wanted {
		if !slices.ContainsFunc(running, j.sameAs) {
			j.start(ctx)
			running = append(running, j)
		}
	}
	return running
}

func (r *Relay) jobsFor(owned []int, partitions int) (jobs []*job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, names := range r.plan.Sources.Groups() {
		models := r.plan.Sources.Models(names)
		if !slices.Contains(owned, stream.Murmur2.Partition([]byte(models[0]), partitions)) {
			continue
		}
		j := &job{
			Config: &r.config, log: r.log, partitions: partitions, meters: r.meters, reading: &r.reading, replies: r.replies,
			seen: map[string]string{}, plan: Plan{Sources: sources.Settings{}, Models: model.Models{}, Registry: r.plan.Registry},
		}
		for _, name := range names {
			j.plan.Sources[name] = r.plan.Sources[name]
		}
		for _, name := range models {
			j.plan.Models[name] = r.plan.Models[name]
		}
		jobs = append(jobs, j)
	}
	return jobs
}

func (j *job) sameAs(other *job) bool {
	a, b := &j.plan, &other.plan
	sameMeter := func(name string) bool { return j.meters[name] == other.meters[name] }
	return a.Registry == b.Registry && reflect.DeepEqual(a.Sources, b.Sources) && reflect.DeepEqual(a.Models, b.Models) &&
		!slices.ContainsFunc(a.Sources.Names(), func(name string) bool { return !sameMeter(name) })
}
