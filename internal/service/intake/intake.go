// Package intake is how weighvane's own programs write to the events topic. It puts each event on
// its key's partition, stamps it so that a retry never counts twice, and can wait for its answer.
package intake

import (
	"context"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/wire"
	"github.com/weighvane/weighvane/stream"
)

// Config says where events go. Every topic must exist.
type Config struct {
	Events string
	// Predictions and Rejected are needed only by Ask.
	Predictions, Rejected string
	Partitioner           stream.Partitioner
	Models                model.Models
}

// Log is the part of a stream.Client that an Intake uses.
type Log interface {
	Fetch(ctx context.Context, topic string, partition int, offset int64, wait time.Duration) (stream.Batch, error)
	Publish(ctx context.Context, topic string, partition int, records []stream.Record) error
	Offsets(ctx context.Context, topic string, partition int) (first, end int64, err error)
	Partitions(ctx context.Context, topic string) (int, error)
}

// Intake is safe for concurrent use. One is enough for a process.
type Intake struct {
	log    Log
	config Config
	parser atomic.Pointer[parser]

	writer uint64
	// sequence is shared by the partitions, so that a stamp also identifies an answer.
	sequence atomic.Uint64

	// life bounds the workers.
	life    context.Context
	end     context.CancelFunc
	workers sync.WaitGroup

	mu      sync.Mutex
	counts  map[string]partitionCount
	writers map[int]*partitionWriter
	tails   map[place]*tail
	waiters map[string]chan<- Answer
	asking  atomic.Int64
}

// New returns an *engine.SettingError if a model's fields are wrong. It does not contact Kafka.
func New(log Log, config Config) (*Intake, error) {
	in := &Intake{
		log: log, config: config, writer: 1 + rand.Uint64N(math.MaxUint64),
		counts: map[string]partitionCount{}, writers: map[int]*partitionWriter{}, tails: map[place]*tail{}, waiters: map[string]chan<- Answer{},
	}
	if err := in.SetModels(config.Models); err != nil {
		return nil, err
	}
	in.life, in.end = context.WithCancel(context.Background())
	return in, nil
}

// parser reads events under one edition of the settings.
type parser struct {
	models   model.Models
	decoders sync.Pool
}

// SetModels has later events read under other models. It fails as New does.
func (in *Intake) SetModels(models model.Models) error {
	if _, err := wire.NewDecoder(models); err != nil {
		return err
	}
	p := &parser{models: models}
	p.decoders.New = func() any {
		decoder, _ := wire.NewDecoder(models) // checked above
		return &eventDecoder{Decoder: decoder}
	}
	in.parser.Store(p)
	return nil
}

// Close stops the background work. Call it after every other call has returned.
func (in *Intake) Close() {
	in.end()
	in.workers.Wait()
}

const (
	// countLifetime is how soon added partitions are noticed.
	countLifetime = 5 * time.Second
	// recountWait is how long a caller waits for a fresh count before the old one serves.
	recountWait = 250 * time.Millisecond
)

type partitionCount struct {
	count int
	asked time.Time
}

// partitions returns a topic's size. The one caller that finds it out of date asks again, since
// after a quiet spell the topic may have grown long ago.
func (in *Intake) partitions(ctx context.Context, topic string) (int, error) {
	in.mu.Lock()
	known, ok := in.counts[topic]
	stale := ok && time.Since(known.asked) > countLifetime
	if stale {
		in.counts[topic] = partitionCount{known.count, time.Now()}
	}
	in.mu.Unlock()
	if !ok {
		return in.count(ctx, topic)
	}
	if stale {
		brief, cancel := context.WithTimeout(ctx, recountWait)
		defer cancel()
		if count, err := in.count(brief, topic); err == nil {
			return count, nil
		}
	}
	return known.count, nil
}

func (in *Intake) count(ctx context.Context, topic string) (int, error) {
	count, err := in.log.Partitions(ctx, topic)
	if err != nil {
		return 0, err
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.counts[topic] = partitionCount{count, time.Now()}
	return count, nil
}
