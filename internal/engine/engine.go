// Package engine is the state machine: events in, outputs out, with snapshots of what changed.
//
// It has no clock, goroutine or shared random source, and what it does never depends on what
// happens to be in memory. So the same events give the same outputs and state, whether they
// come from Kafka, a file or a table, and however often the engine is restored on the way.
package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
	"github.com/weighvane/weighvane/internal/model"
)

// Options says where an engine runs. The zero value suits a run in memory on one partition.
type Options struct {
	// Source holds the state of earlier checkpoints. Without one, nothing is kept for Changes.
	Source entries.Source
	// Partition is the engine's own, and Place gives a Kafka key's. Without Place any key belongs.
	Partition int
	Place     func(kafkaKey []byte) int
	// NoHistory spares what only monitors read: the first keys' charts, and each expert's totals.
	NoHistory bool
	// TryCorrection makes scores say what a correction would have gained, in models that have none.
	TryCorrection bool
}

// Engine holds every learner of one partition. It is not safe for concurrent use.
type Engine struct {
	partition
	options Options
	// shards holds one for each model, in order of name.
	shards []*shard
	byName map[string]*shard
	warmer learner.Warmer
}

// partition is what all shards of an engine share.
type partition struct {
	cache *entries.Cache
	meta  *meta
	// noHistory is that of the engine's options.
	noHistory bool
	// sink and origin are those of the event being applied.
	sink   Sink
	origin *Origin
	// reads counts the times that entries have been read ahead.
	reads int
}

// Open returns an engine that continues from the source's last checkpoint. The error is a
// *model.SettingError, a *model.ConflictError, an *entries.StateError or the source's own.
func Open(models model.Models, options Options) (*Engine, error) {
	compiled, err := models.Compile()
	if err != nil {
		return nil, err
	}
	e := &Engine{options: options, byName: map[string]*shard{}}
	e.noHistory = options.NoHistory
	e.cache = entries.NewCache(options.Source, e.placeholder)
	if e.meta, err = loadMeta(options.Source); err != nil {
		return nil, err
	}
	if err := e.meta.adopt(compiled); err != nil {
		return nil, err
	}
	for _, m := range compiled {
		if options.TryCorrection {
			m.TryCorrection()
		}
		s, err := newShard(&e.partition, m)
		if err != nil {
			return nil, err
		}
		e.shards = append(e.shards, s)
		e.byName[m.Name] = s
	}
	return e, nil
}

// Apply takes the next event and hands its outputs to sink. A bad event is an output, not an
// error. An error means that stored state could not be read: the event's outputs are then void
// and the engine must be dropped. An engine with limited room may pause: see Paused.
func (e *Engine) Apply(event *Event, sink Sink) error {
	if !e.passTime(event, sink) {
		return e.Err()
	}
	s, fault := e.dispatch(event)
	if s != nil {
		s.prefetched = nil // It would keep the key in memory after its eviction.
	}
	if s != nil {
		s.noteEvent(event, fault != nil)
	}
	if fault != nil {
		e.reject(s, fault, event.Origin.Text, event.Origin.Key)
	}
	return e.Err()
}

// Err returns what Apply will. While it is nil, the outputs handed over so far are sound.
func (e *Engine) Err() error { return e.cache.Err() }

// dispatch returns the shard of the event's model, if it has one, and why the event was refused, if it was.
func (e *Engine) dispatch(event *Event) (*shard, *input.Fault) {
	if event.isTick() {
		return nil, checkTick(event)
	}
	s := e.byName[string(event.Model)]
	if s != nil {
		s.Events++
	}
	if event.Fault != nil {
		return s, event.Fault
	}
	if s == nil {
		return nil, e.unknownModel(event.Model)
	}
	key := s.keyOf(event)
	if fault := cmp.Or(s.checkRecordKey(event, key), e.checkAddress(s.model, event, key)); fault != nil {
		return s, fault
	}
	s.prefetched = event.prefetched
	if event.Type == ControlEvent {
		return s, s.control(key, event)
	}
	fault := s.kind.apply(key, event)
	if s.workspace.TakeGrowth() {
		s.storedKey(key).expectGrowth()
	}
	return s, fault
}

func (e *Engine) unknownModel(name []byte) *input.Fault {
	known := strings.Join(slices.Sorted(maps.Keys(e.byName)), ", ")
	if string(name) == "default" {
		return input.Faultf(input.UnknownModel, "model: must be one of %s, since none is named default", known)
	}
	return input.Faultf(input.UnknownModel, "model: %q is not one of %s", input.Clip(name), known)
}

func (e *Engine) checkAddress(m *model.Model, event *Event, key []byte) *input.Fault {
	switch {
	case len(key) > input.MaxKeyBytes:
		return input.Faultf(input.TooLarge, "key: longer than %d bytes", input.MaxKeyBytes)
	case len(event.ID) > input.MaxKeyBytes:
		return input.Faultf(input.TooLarge, "id: longer than %d bytes", input.MaxKeyBytes)
	case len(event.Unit) > input.MaxKeyBytes:
		return input.Faultf(input.TooLarge, "unit: longer than %d bytes", input.MaxKeyBytes)
	case !utf8.Valid(key):
		return input.Faultf(input.InvalidField, "key: the record's Kafka key is not UTF-8 text")
	case event.Horizon != 0 && m.Horizons > 0 && event.Type != PredictEvent:
		return input.Faultf(input.WrongKind, "horizon: an outcome of series %s scores all its horizons; only a predict may name one", m.Name)
	case event.Horizon != 0 && m.Horizons == 0 && !m.TakesAdvice:
		return input.Faultf(input.WrongKind, "horizon: model %s is a %s; horizons need kind ensemble", m.Name, m.Kind)
	case event.Type == UnseenEvent && m.Feedback != model.BanditFeedback:
		return input.Faultf(input.WrongKind, "type: model %s is of kind %s; only a bandit takes unseen", m.Name, m.Kind)
	case e.options.Place == nil || event.isForAllKeys():
		return nil
	}
	kafkaKey := model.KafkaKey(event.Model, key)
	if home := e.options.Place(kafkaKey); home != e.options.Partition {
		if problem := serializedKey(event.Origin.Key); problem != "" {
			return input.Faultf(input.WrongPartition, "key: %q belongs on partition %d but came on %d, because %s", kafkaKey, home, e.options.Partition, problem)
		}
		return input.Faultf(input.WrongPartition, "key: %q belongs on partition %d but came on %d. Use it as the record's Kafka key, "+
			"and set kafka.partitioner to the producer's (librdkafka and kcat use crc32 unless given partitioner=murmur2_random)",
			kafkaKey, home, e.options.Partition)
	}
	return nil
}

// KafkaKey returns the key that decides an event's partition, or nil if any partition will do.
func (e *Engine) KafkaKey(event *Event) []byte {
	s := e.byName[string(event.Model)]
	if s == nil || event.Fault != nil || event.Type == TickEvent || event.isForAllKeys() {
		return nil
	}
	return model.KafkaKey(event.Model, s.keyOf(event))
}
