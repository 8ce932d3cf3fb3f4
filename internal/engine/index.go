package engine

import (
	"strings"

	"github.com/weighvane/weighvane/internal/engine/entries"
)

// The store keeps an ordered index of "<model>:<rank><key>", where the rank is one byte that
// grows with the key's gain. Ranks are coarse, and refreshed only at checkpoints, so the index rarely changes.
const (
	leastRankedRounds = 32
	worstRank         = 'A'
	// unranked comes last, and is for keys with fewer than leastRankedRounds.
	unranked = 'Z'
)

// rankEdges holds the gains at which the rank rises.
var rankEdges = [...]float64{-2, -1, -0.5, -0.3, -0.2, -0.1, -0.05, -0.02, 0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75}

func (k *keyState) rerank() {
	gain := k.learners.Overall().Gain(k.shard.model.Kind)
	k.rank = worstRank
	for _, edge := range rankEdges {
		if gain >= edge {
			k.rank++
		}
	}
}

func indexMember(model string, rank byte, key string) string { return model + ":" + string(rank) + key }

func (k *keyState) reindex(changes *entries.Changes) {
	rank := k.rank
	if !k.Exists() {
		rank = 0
	}
	if rank == k.indexed {
		return
	}
	if k.indexed != 0 {
		changes.Unindex = append(changes.Unindex, indexMember(k.shard.model.Name, k.indexed, k.text()))
	}
	k.indexed = rank
	if rank != 0 {
		changes.Index = append(changes.Index, indexMember(k.shard.model.Name, rank, k.text()))
	}
}

// IndexPrefixes returns how a model's members of the index start, one prefix for each rank, the
// worst first. A member is a prefix followed by a key.
func IndexPrefixes(model string) []string {
	var prefixes []string
	for rank := range byte(len(rankEdges) + 1) {
		prefixes = append(prefixes, indexMember(model, worstRank+rank, ""))
	}
	return append(prefixes, indexMember(model, unranked, ""))
}

// IndexedKey returns the key that a member of the index stands for.
func IndexedKey(member string) string {
	_, rest, _ := strings.Cut(member, ":")
	return rest[min(1, len(rest)):]
}

// KeyCount is how many keys a model has on a partition, after so many events.
type KeyCount struct {
	Keys, Events uint64
	// Expire is set if idle keys are deleted.
	Expire bool
}

// KeyCounts returns, by model, what the index of the source's last checkpoint should list.
func KeyCounts(source entries.Source) (map[string]KeyCount, error) {
	stored, err := loadMeta(source)
	if err != nil {
		return nil, err
	}
	counts := map[string]KeyCount{}
	for name, state := range stored.Shards {
		counts[name] = KeyCount{state.Keys, state.Events, state.LearnedUnder.Idle > 0}
	}
	return counts, nil
}
