// Package inspect shows what has been learned. It reads the store and never a running engine, so
// every instance sees every partition, one checkpoint behind, and looking slows no learning.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

var (
	// ErrUnknownModel means that the settings have no such model.
	ErrUnknownModel = errors.New("no such model")
	// ErrUnknownLearner means that the model has had no event for that key and horizon.
	ErrUnknownLearner = errors.New("no such learner")
)

const (
	// kafkaPatience keeps the views, which need only the store, alive while Kafka is down.
	kafkaPatience = time.Second
	readsAtOnce   = 16
)

// Config says what to look at.
type Config struct {
	Store state.Store
	// Events names the events topic.
	Events      string
	Partitioner stream.Partitioner
	Models      model.Models
}

// Log is the part of a stream.Client that an Inspector uses.
type Log interface {
	Offsets(ctx context.Context, topic string, partition int) (first, end int64, err error)
	HighWatermark(ctx context.Context, topic string, partition int) (int64, error)
	Partitions(ctx context.Context, topic string) (int, error)
	DescribeTopic(ctx context.Context, topic string) (stream.TopicInfo, error)
}

// Inspector is safe for concurrent use.
type Inspector struct {
	largeReads sync.Mutex
	log        Log
	config     Config
	// lastCount is the number of partitions when Kafka last answered.
	lastCount atomic.Int64
}

// New contacts neither Kafka nor the store.
func New(log Log, config Config) *Inspector {
	return &Inspector{log: log, config: config}
}

// Kind returns a model's kind, or ErrUnknownModel.
func (in *Inspector) Kind(model string) (model.Kind, error) {
	settings, ok := in.config.Models[model]
	if !ok {
		return "", fmt.Errorf("%w: %.300q is not one of %s", ErrUnknownModel, model, strings.Join(in.modelNames(), ", "))
	}
	return settings.Kind, nil
}

// Settings returns those of a model that Kind knows.
func (in *Inspector) Settings(name string) model.Settings { return in.config.Models[name] }

func (in *Inspector) modelNames() []string { return slices.Sorted(maps.Keys(in.config.Models)) }

// Learner describes one learner. A negative horizon means the key's first.
func (in *Inspector) Learner(ctx context.Context, model, key string, horizon int) (*engine.LearnerView, error) {
	e, view, err := in.find(ctx, model, key, horizon)
	if err == nil && !view.Watched {
		view.Displaces = e.NextDisplaced(model)
	}
	return view, err
}

// History returns what has been recorded of a learner, which is nothing unless it is watched.
func (in *Inspector) History(ctx context.Context, model, key string, horizon int) (engine.History, error) {
	e, _, err := in.find(ctx, model, key, horizon)
	if err != nil {
		return engine.History{}, err
	}
	return e.History(model, key, horizon)
}

func (in *Inspector) find(ctx context.Context, model, key string, horizon int) (*engine.Engine, *engine.LearnerView, error) {
	if _, err := in.Kind(model); err != nil {
		return nil, nil, err
	}
	count, err := in.partitions(ctx)
	if err != nil {
		return nil, nil, err
	}
	e, err := in.open(ctx, in.home(model, key, count))
	if err != nil {
		return nil, nil, err
	}
	defer in.limitReads(e, model)()
	view, err := e.Learner(model, key, horizon)
	if err == nil && view == nil {
		err = fmt.Errorf("%w: model %s has had no event for key %.300q", ErrUnknownLearner, model, key)
		if horizon >= 0 {
			err = fmt.Errorf("%w at horizon %d", err, horizon)
		}
	}
	return e, view, err
}

// limitReads lets one read of large keys go on at a time, which bounds their memory.
func (in *Inspector) limitReads(e *engine.Engine, model string) (done func()) {
	if !e.HasLargeEntries(model) {
		return func() {}
	}
	in.largeReads.Lock()
	return in.largeReads.Unlock
}

func (in *Inspector) home(modelName, key string, partitions int) int {
	return in.config.Partitioner.Partition([]byte(model.KafkaKey(modelName, key)), partitions)
}

func (in *Inspector) partitions(ctx context.Context) (int, error) {
	known := int(in.lastCount.Load())
	if known > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, kafkaPatience)
		defer cancel()
	}
	count, err := in.log.Partitions(ctx, in.config.Events)
	switch {
	case err == nil:
		in.lastCount.Store(int64(count))
	case known > 0:
		return known, nil
	}
	return count, err
}

// open uses the settings stored with the partition, which during a rollout may not be ours.
func (in *Inspector) open(ctx context.Context, partition int) (*engine.Engine, error) {
	source := stored.Unfenced(ctx, in.config.Store, partition)
	models, err := engine.StoredModels(source)
	if err != nil {
		return nil, err
	}
	if len(models) == 0 {
		return engine.Open(in.config.Models, engine.Options{})
	}
	return engine.Open(models, engine.Options{Source: source})
}

// gather returns what read gives for each partition.
func gather[T any](partitions int, read func(partition int) (T, error)) ([]T, error) {
	results := make([]T, partitions)
	var group errgroup.Group
	group.SetLimit(readsAtOnce)
	for partition := range results {
		group.Go(func() (err error) {
			results[partition], err = read(partition)
			return err
		})
	}
	return results, group.Wait()
}
