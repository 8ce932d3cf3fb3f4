package engine_test

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/stream"
)

var epoch = time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC)

// mapStore is a store in memory that counts what is read from it.
type mapStore struct {
	values map[string][]byte
	index  map[string]bool
	views  map[string]string
	reads  int
}

func newMapStore() *mapStore {
	return &mapStore{values: map[string][]byte{}, index: map[string]bool{}, views: map[string]string{}}
}

func (s *mapStore) Load(names []string) ([][]byte, error) {
	s.reads += len(names)
	values := make([][]byte, len(names))
	for i, name := range names {
		values[i] = s.values[name]
	}
	return values, nil
}

func (s *mapStore) commit(changes *entries.Changes) {
	for _, name := range changes.Delete {
		delete(s.values, name)
	}
	for _, member := range changes.Unindex {
		delete(s.index, member)
	}
	for _, put := range changes.Put {
		s.values[put.Name] = put.Value
	}
	for _, member := range changes.Index {
		s.index[member] = true
	}
	for _, view := range changes.Views {
		s.views[view.Name] = string(view.Value)
		if view.Value == nil {
			delete(s.views, view.Name)
		}
	}
}

func (s *mapStore) Commit(changes *entries.Changes) error {
	s.commit(changes)
	return nil
}

func (s *mapStore) Scan(visit func(name string, value []byte) error) error {
	for _, name := range slices.Sorted(maps.Keys(s.values)) {
		if err := visit(name, s.values[name]); err != nil {
			return err
		}
	}
	return nil
}

func (s *mapStore) clone() *mapStore {
	return &mapStore{values: maps.Clone(s.values), index: maps.Clone(s.index), views: maps.Clone(s.views)}
}

// partition drives one pipeline as the service does, with a map for its store.
type partition struct {
	*pipeline.Pipeline
	t       require.TestingT
	models  model.Models
	options engine.Options
	store   *mapStore
	offset  int64
}

func parseModels(t require.TestingT, text string) (models model.Models) {
	require.NoError(t, yaml.UnmarshalWithOptions([]byte(text), &models, yaml.Strict()), text)
	return models
}

// openPartition keeps everything in memory if store is nil.
func openPartition(t require.TestingT, models model.Models, store *mapStore) *partition {
	p := &partition{t: t, models: models, store: store}
	if store != nil {
		p.options.Source = store
	}
	require.NoError(t, p.open())
	return p
}

func (p *partition) open() error {
	opened, err := pipeline.Open(p.models, p.options)
	if err == nil {
		p.Pipeline = opened
	}
	return err
}

func (p *partition) checkpoint() *entries.Changes {
	changes, err := p.Engine.Changes()
	require.NoError(p.t, err)
	p.store.commit(changes)
	p.Engine.Saved()
	return changes
}

func (p *partition) restart() {
	p.checkpoint()
	require.NoError(p.t, p.open())
}

func (p *partition) process(records ...stream.Record) (outputs []string) {
	for i := range records {
		records[i].Offset = p.offset
		p.offset++
	}
	require.NoError(p.t, p.Process(records, func(o *pipeline.Output) { outputs = append(outputs, string(o.Value)) }))
	return outputs
}

func (p *partition) send(events ...string) []string {
	records := make([]stream.Record, len(events))
	for i, event := range events {
		records[i].Value = []byte(event)
	}
	return p.process(records...)
}

// learner returns that of model m for events without a key.
func (p *partition) learner() *engine.LearnerView {
	view, err := p.Engine.Learner("m", "", -1)
	require.NoError(p.t, err)
	require.NotNil(p.t, view)
	return view
}

func tickAfter(elapsed time.Duration) string {
	return `{"type":"tick","time":"` + epoch.Add(elapsed).Format(time.RFC3339Nano) + `"}`
}

func isRejection(output string) bool { return strings.HasPrefix(output, `{"type":"rejected"`) }
