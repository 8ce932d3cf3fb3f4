package engine

import "strings"

// The store keeps an ordered index of "<model>:<rank><key>", where the rank is one byte that
// grows with the key's gain. Ranks are coarse and seldom refreshed, so the index rarely changes.
const (
	// rankEvery is the number of rounds between refreshes.
	rankEvery = 32
	worstRank = 'A'
	// unranked comes last, and is for keys with fewer than rankEvery rounds.
	unranked = 'Z'
)

// rankEdges holds the gains at which the rank rises.
var rankEdges = [...]float64{-2, -1, -0.5, -0.3, -0.2, -0.1, -0.05, -0.02, 0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75}

func (k *keyState) comparison() (total Comparison) {
	for i := range k.learners {
		total.Add(k.learners[i].overall)
	}
	return total
}

func (k *keyState) rerank() {
	gain := k.comparison().Gain(k.model.settings.Kind)
	k.rank = worstRank
	for _, edge := range rankEdges {
		if gain >= edge {
			k.rank++
		}
	}
}

func indexMember(model string, rank byte, key string) string { return model + ":" + string(rank) + key }

func (k *keyState) reindex(changes *Changes) {
	rank := k.rank
	if !k.exists {
		rank = 0
	}
	if rank == k.indexed {
		return
	}
	if k.indexed != 0 {
		changes.Unindex = append(changes.Unindex, indexMember(k.model.name, k.indexed, k.text()))
	}
	if k.indexed = rank; rank != 0 {
		changes.Index = append(changes.Index, indexMember(k.model.name, rank, k.text()))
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
