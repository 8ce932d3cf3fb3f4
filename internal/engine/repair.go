package engine

import (
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/model"
)

// This file, move.go and relearn.go serve the commands that rewrite stored state.

// OpenStored opens a partition under the settings that it was stored with, including the models
// that have left the settings. It is for looking: such an engine must not apply events.
func OpenStored(source entries.Source) (*Engine, error) {
	stored, err := loadMeta(source)
	if err != nil {
		return nil, err
	}
	if len(stored.Shards) == 0 {
		return nil, &entries.StateError{Name: MetaName}
	}
	models := model.Models{}
	for name, state := range stored.Shards {
		if !state.isForgotten() {
			models[name] = state.LearnedUnder
		}
	}
	return Open(models, Options{Source: source})
}

// Restore checks one stored entry of the engine's partition, and adds it to the changes together
// with what follows from it: a key's place in the index, and its view.
func (e *Engine) Restore(name string, value []byte, changes *entries.Changes) error {
	changes.Put = append(changes.Put, entries.Stored{Name: name, Value: value})
	entry := e.placeholder(name)
	if entry == nil {
		return Verify(name, value)
	}
	if err := entries.Decode(entry, value); err != nil {
		return err
	}
	k, isKey := entry.(*keyState)
	if !isKey {
		return nil
	}
	k.indexed = 0
	k.reindex(changes)
	return k.appendView(changes)
}

// HighestIDs returns, by model, the highest automatic id that a partition has given out.
func HighestIDs(source entries.Source) (map[string]uint64, error) {
	stored, err := loadMeta(source)
	if err != nil {
		return nil, err
	}
	highest := map[string]uint64{}
	for name, state := range stored.Shards {
		highest[name] = state.HighestID
	}
	return highest, nil
}

// ReserveIDs makes a model's new keys count their automatic ids from above highest.
func (e *Engine) ReserveIDs(modelName string, highest uint64) {
	if s := e.byName[modelName]; s != nil {
		s.IDFloor = max(s.IDFloor, highest)
		s.HighestID = max(s.HighestID, highest)
	}
}

// ReplaceModel returns the live partition's MetaName entry, with one model's part taken from the
// replacement. If that has no such model, only the count of the model's automatic ids is kept.
func ReplaceModel(live, replacement entries.Source, modelName string) (entries.Stored, error) {
	to, err := loadMeta(live)
	if err != nil {
		return entries.Stored{}, err
	}
	from, err := loadMeta(replacement)
	if err != nil {
		return entries.Stored{}, err
	}
	if state := from.Shards[modelName]; state != nil {
		to.Shards[modelName] = state
		to.Now = max(to.Now, from.Now)
		// The clock must not run while a timer has no date.
		to.Running = to.Running && !state.awaitsTick()
	} else if old := to.Shards[modelName]; old != nil {
		to.Shards[modelName] = &shardState{LearnedUnder: old.LearnedUnder, Dormant: true, HighestID: old.HighestID, IDFloor: old.HighestID}
	}
	value, err := to.encode()
	return entries.Stored{Name: MetaName, Value: value}, err
}
