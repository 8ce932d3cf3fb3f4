// Package engine is the state machine: events in, outputs out, with snapshots of what changed.
//
// It has no clock, goroutine or shared random source, and what it does never depends on what
// happens to be in memory. So the same events give the same outputs and state, whether they
// come from Kafka, a file or a table, and however often the engine is restored on the way.
package engine

import (
	"strings"
	"unicode/utf8"

	"github.com/weighvane/weighvane/aggregator"
)

// Options says where an engine runs. The zero value suits a run in memory on one partition.
type Options struct {
	// Source holds the state of earlier checkpoints. Without one, nothing is kept for Changes.
	Source Source
	// Partition is the engine's own, and Place gives a Kafka key's. Without Place any key belongs.
	Partition int
	Place     func(kafkaKey []byte) int
}

// Engine holds every learner of one partition. It is not safe for concurrent use.
type Engine struct {
	options Options
	models  []*model
	byName  map[string]*model
	meta    *meta
	cache
	// The sink and origin of the event being applied, and the key found for it, if any.
	sink   Sink
	origin *Origin
	found  *keyState
	scratch
}

// scratch is memory that one event uses and the next reuses.
type scratch struct {
	name, id, seed []byte
	advice         []Named
	numbers        []float64
	places         []int
	attendance     []attendance
	play           play
	// restated and aligned are a round's panel as its loss, and then the present roster, sees it.
	restated, aligned             panel
	current, playedMix, mix, even []float64
	value, phi                    []float64
	round, linear                 aggregator.Round
	prediction                    Prediction
	score                         Score
	// Keeping warmed stops the compiler from dropping warm's reads.
	warmed uint64
}

// Open returns an engine that continues from the source's last checkpoint. The error is a
// *SettingError, a *ConflictError, a *StateError or the source's own.
func Open(models Models, options Options) (*Engine, error) {
	compiled, err := compileModels(models)
	if err != nil {
		return nil, err
	}
	e := &Engine{options: options, models: compiled, byName: map[string]*model{}}
	e.entries = map[string]entry{}
	if e.meta, err = loadMeta(options.Source); err != nil {
		return nil, err
	}
	if err := e.meta.adopt(compiled); err != nil {
		return nil, err
	}
	for _, m := range compiled {
		e.byName[m.name] = m
	}
	return e, nil
}

// Apply takes the next event and hands its outputs to sink. A bad event is an output, not an
// error. An error means that stored state could not be read: the event's outputs are then void
// and the engine must be dropped.
func (e *Engine) Apply(event *Event, sink Sink) error {
	if e.err != nil || e.meta.repeats(&event.Origin) {
		return e.err
	}
	e.sink, e.origin, e.found = sink, &event.Origin, event.found
	m, fault := e.dispatch(event)
	if fault != nil {
		e.reject(m, fault, event.Origin.Text, event.Origin.Key)
	}
	return e.err
}

// dispatch returns the event's model, if it has one, and why it was refused, if it was.
func (e *Engine) dispatch(event *Event) (*model, *Fault) {
	if event.Fault == nil && event.Type == TickEvent {
		return nil, e.tick(event)
	}
	e.follow(event.Origin.Time)
	m := e.byName[string(event.Model)]
	if m != nil {
		m.Events++
	}
	if event.Fault != nil {
		return m, event.Fault
	}
	if m == nil && string(event.Model) == "default" {
		return nil, Faultf(UnknownModel, "model: must be one of %s, since none is named default", e.modelNames())
	}
	if m == nil {
		return nil, Faultf(UnknownModel, "model: %q is not one of %s", clip(event.Model), e.modelNames())
	}
	key := m.keyOf(event)
	if fault := e.checkAddress(m, event, key); fault != nil {
		return m, fault
	}
	switch {
	case event.Type == ControlEvent:
		return m, e.control(m, key, event)
	case m.settings.Kind == Series:
		return m, e.series(m, key, event)
	case m.settings.Kind == Bandit:
		return m, e.bandit(m, key, event)
	default:
		return m, e.ensemble(m, key, event)
	}
}

func (e *Engine) modelNames() string {
	names := make([]string, len(e.models))
	for i, m := range e.models {
		names[i] = m.name
	}
	return strings.Join(names, ", ")
}

// keyOf takes a missing key from the record, except for bandits, where a topic keyed by user
// would make a learner for each user.
func (m *model) keyOf(event *Event) []byte {
	if len(event.Key) > 0 || m.settings.Kind == Bandit || string(event.Origin.Key) == m.name {
		return event.Key
	}
	return event.Origin.Key
}

func (e *Engine) checkAddress(m *model, event *Event, key []byte) *Fault {
	switch {
	case len(key) > MaxKeyBytes:
		return Faultf(TooLarge, "key: longer than %d bytes", MaxKeyBytes)
	case len(event.ID) > MaxKeyBytes:
		return Faultf(TooLarge, "id: longer than %d bytes", MaxKeyBytes)
	case len(event.Unit) > MaxKeyBytes:
		return Faultf(TooLarge, "unit: longer than %d bytes", MaxKeyBytes)
	case !utf8.Valid(key):
		return Faultf(InvalidField, "key: the record's Kafka key is not UTF-8 text")
	case event.Horizon != 0 && m.settings.Kind != Ensemble:
		return Faultf(WrongKind, "horizon: model %s is a %s; horizons need kind ensemble", m.name, m.settings.Kind)
	case e.options.Place == nil || event.Type == ControlEvent && event.All:
		return nil
	}
	if len(key) == 0 {
		key = event.Model
	}
	if home := e.options.Place(key); home != e.options.Partition {
		return Faultf(WrongPartition, "key: %q belongs on partition %d but came on %d. Use it as the record's Kafka key, "+
			"and set kafka.partitioner to the producer's (librdkafka and kcat use crc32 unless given partitioner=murmur2_random)",
			key, home, e.options.Partition)
	}
	return nil
}

// sized returns s with length n, reusing its memory. The contents are unspecified.
func sized[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n)
	}
	return s[:n]
}
