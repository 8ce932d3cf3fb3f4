package inspect

import (
	"context"

	"github.com/weighvane/weighvane/internal/engine"
)

// fewKeys is the most keys of a model that the overview reads from one partition.
const fewKeys = 32

// HeldKeys counts the keys that controls keep from learning as usual. It covers only the
// partitions that have few of the model's keys. Elsewhere such keys show as skipped rounds.
type HeldKeys struct {
	FrozenKeys uint64 `json:"frozen_keys"`
	PinnedKeys uint64 `json:"pinned_keys"`
}

func (h *HeldKeys) add(other HeldKeys) {
	h.FrozenKeys += other.FrozenKeys
	h.PinnedKeys += other.PinnedKeys
}

// heldKeys returns a partition's counts by model.
func (in *Inspector) heldKeys(ctx context.Context, partition int, e *engine.Engine, summary engine.Summary) (map[string]HeldKeys, error) {
	held := map[string]HeldKeys{}
	for name, m := range summary.Models {
		if !m.HadControls || m.Keys == 0 || m.Keys > fewKeys {
			continue
		}
		members, err := in.config.Store.Range(ctx, partition, spans(name, "", ""), fewKeys)
		if err != nil {
			return nil, err
		}
		for i, member := range members {
			members[i] = engine.IndexedKey(member)
		}
		keys, err := e.Keys(name, members)
		if err != nil {
			return nil, err
		}
		var counts HeldKeys
		for _, k := range keys {
			if k.Frozen {
				counts.FrozenKeys++
			}
			if k.Pinned != "" {
				counts.PinnedKeys++
			}
		}
		held[name] = counts
	}
	return held, nil
}
