package engine_test

import (
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/stream"
)

// snapshot is a partition that was stopped midway, with the records that were to follow.
type snapshot struct {
	models model.Models
	store  *mapStore
	names  []string
	rest   []stream.Record
}

func takeSnapshot(t require.TestingT, seed int) snapshot {
	g := newGenerator(t, seed)
	p := openPartition(t, g.models, newMapStore())
	p.process(g.records(120)...)
	p.checkpoint()
	rest := append(g.records(40), stream.Record{Value: []byte(tickAfter(100 * time.Hour))}, stream.Record{Value: []byte(tickAfter(200 * time.Hour))})
	return snapshot{g.models, p.store, slices.Sorted(maps.Keys(p.store.values)), rest}
}

// resume goes on with one value replaced, and returns the error that stops it, if any does.
func (s snapshot) resume(name string, value []byte) error {
	store := s.store.clone()
	store.values[name] = value
	p, err := pipeline.Open(s.models, engine.Options{Source: store})
	if err != nil {
		return err
	}
	for model := range s.models {
		for _, key := range []string{"", "k"} {
			for _, horizon := range []int{0, 2} {
				_, _ = p.Engine.History(model, key, horizon) // an error stays with the engine
			}
		}
	}
	_, _ = p.Engine.RecentRejections()
	return p.Process(s.rest, func(*pipeline.Output) {})
}

func TestDamageStopsThePartitionAndNamesTheValue(t *testing.T) {
	s := takeSnapshot(t, 1)
	require.NoError(t, s.resume("meta", s.store.values["meta"]))
	for _, name := range s.names {
		value := s.store.values[name]
		flipped := slices.Clone(value)
		flipped[len(value)/2] ^= 4
		for _, damaged := range [][]byte{flipped, {}, entries.Seal(entries.Version(value[0]), value[1:len(value)-5])} {
			require.Equal(t, &entries.StateError{Name: name}, s.resume(name, damaged))
		}
	}
}

func TestANewerFormatIsToldFromDamage(t *testing.T) {
	newest := entries.Version(engine.FormatVersion)
	err := engine.Verify("k:m:", entries.Seal(newest+1, nil))
	require.Equal(t, &entries.StateError{Name: "k:m:", Version: newest + 1, Newest: newest}, err)
}

type failingSource struct{ *mapStore }

var errStoreDown = errors.New("the store is down")

func (s failingSource) Load(names []string) ([][]byte, error) {
	if names[0] == "meta" {
		return s.mapStore.Load(names)
	}
	return nil, errStoreDown
}

func TestAFailedLoadIsNeverTakenForANewKey(t *testing.T) {
	p, err := pipeline.Open(parseModels(t, "{m: {kind: series}}"), engine.Options{Source: failingSource{newMapStore()}})
	require.NoError(t, err)
	require.ErrorIs(t, p.Process([]stream.Record{{Value: []byte("1")}}, func(*pipeline.Output) {}), errStoreDown)
	_, err = p.Engine.Changes()
	require.ErrorIs(t, err, errStoreDown)
}

// FuzzSnapshot gives its values a true checksum, so that the readers behind it are reached.
func FuzzSnapshot(f *testing.F) {
	var snapshots []snapshot
	for seed := range 20 {
		s := takeSnapshot(f, seed)
		snapshots = append(snapshots, s)
		for i, name := range s.names {
			if i == 0 || name[0] == 'k' || name[0] != s.names[i-1][0] {
				value := s.store.values[name]
				f.Add(uint8(seed), uint8(i), value[1:len(value)-4])
			}
		}
	}
	f.Fuzz(func(t *testing.T, seed, entry uint8, payload []byte) {
		s := snapshots[int(seed)%len(snapshots)]
		name := s.names[int(entry)%len(s.names)]
		err := s.resume(name, entries.Seal(entries.Version(s.store.values[name][0]), payload))
		_, damaged := errors.AsType[*entries.StateError](err)
		_, conflict := errors.AsType[*model.ConflictError](err)
		require.True(t, err == nil || damaged || conflict, "%v", err)
	})
}
