package stored

import (
	"context"
	"fmt"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/state"
)

// IndexRemedy says how an operator gets a lost index back.
const IndexRemedy = "Nothing learned is lost. Keep Redis from evicting keys. To list them again, stop every instance, " +
	"then run `weighvane state export FILE` and `weighvane state import --replace FILE`"

// An IndexError means that a partition's index lacks keys that the partition has.
type IndexError struct {
	Partition int
	Model     string
	Listed    int
	Keys      uint64
}

func (e *IndexError) Error() string {
	return fmt.Sprintf("the index of partition %d lists %d of the %d keys of model %s, so it was evicted or deleted",
		e.Partition, e.Listed, e.Keys, e.Model)
}

// CheckIndex returns an *IndexError if the index lists fewer keys of a model than the partition
// has, as far as the first limit show. An empty name stands for every model. Instances may be running.
func CheckIndex(ctx context.Context, store state.Store, partition int, modelName string, limit int) error {
	source := Unfenced(ctx, store, partition)
	before, err := engine.KeyCounts(source)
	if err != nil {
		return err
	}
	for name, count := range before {
		if count.Keys == 0 || modelName != "" && name != modelName {
			continue
		}
		members, err := store.Range(ctx, partition, []state.Span{{From: name + ":", To: name + ";"}}, limit)
		if err != nil {
			return err
		}
		if uint64(len(members)) >= min(count.Keys, uint64(limit)) {
			continue
		}
		// Idle keys may have been deleted between the reads, and others made.
		after, err := engine.KeyCounts(source)
		if err != nil {
			return err
		}
		if now := after[name]; now == count || !now.Expire && now.Keys >= count.Keys {
			return &IndexError{partition, name, len(members), count.Keys}
		}
	}
	return nil
}
