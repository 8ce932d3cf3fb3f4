// Package stored joins the engine to the store: it reads a partition's entries for the engine,
// turns the engine's changes into checkpoints, and says which log they belong to.
package stored

import (
	"context"

	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/state"
)

// Source makes a function an engine.Source.
type Source func(names []string) ([][]byte, error)

// Load calls the function.
func (s Source) Load(names []string) ([][]byte, error) { return s(names) }

// Unfenced reads a partition whoever owns it. That is safe for looking, not for learning.
func Unfenced(ctx context.Context, store state.Store, partition int) Source {
	return func(names []string) ([][]byte, error) { return store.Read(ctx, partition, names) }
}

// Checkpoint returns what to commit for an engine's changes up to offset.
func Checkpoint(changes *entries.Changes, mark *Mark, offset int64) *state.Checkpoint {
	return &state.Checkpoint{
		Offset: offset, Put: append(stateEntries(changes.Put), mark.Entry()), Delete: changes.Delete,
		Index: changes.Index, Unindex: changes.Unindex, Views: stateEntries(changes.Views),
	}
}

func stateEntries(values []entries.Stored) []state.Entry {
	converted := make([]state.Entry, len(values), len(values)+1)
	for i, value := range values {
		converted[i] = state.Entry(value)
	}
	return converted
}
