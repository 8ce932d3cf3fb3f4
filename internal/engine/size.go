package engine

import (
	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/engine/input"
)

const (
	// largeEntryBytes is the size from which an entry is noted in meta, so that the next owner
	// knows not to load many of the model's entries at once.
	largeEntryBytes = 32 << 10
	// largeBuffersBytes is the size from which the buffers of a model are counted.
	largeBuffersBytes = 64 << 10
	// viewBytes is how much of large keys a list of them holds at a time.
	viewBytes = 4 << 20
	// heldBytes is the memory of one held forecast, beside its name and numbers.
	heldBytes = 100
)

// HasLargeEntries reports whether a model has had a key or round that takes much memory to look at.
func (e *Engine) HasLargeEntries(modelName string) bool {
	s := e.byName[modelName]
	return s != nil && s.LargestEntry > 0
}

// expect counts an entry that has grown, and now has about this stored size. A checkpoint measures it.
func (s *shard) expect(entry entries.Entry, stored int) {
	if stored >= largeEntryBytes {
		s.LargestEntry = max(s.LargestEntry, stored)
	}
	s.cache.Expect(entry, entry.Footprint(stored))
}

// expectGrowth counts a key that has gained a learner or experts.
func (k *keyState) expectGrowth() {
	s := k.shard
	if s.keyBytes == 0 && s.cache.HasSource() {
		var first codec.Writer
		k.Encode(&first)
		s.cache.Expect(k, k.Footprint(len(first)))
	}
	measured := s.keyBytes
	s.expect(k, k.learners.StoredBytes(s.workspace)+s.windowBytes)
	s.keyBytes = measured // The reckoning leaves out most of the built-in experts.
}

func (e *Engine) largeBufferBytes() (total int64) {
	for _, s := range e.shards {
		if size := s.workspace.Footprint(); size >= largeBuffersBytes {
			total += int64(size)
		}
	}
	return total
}

// shrinkBuffers lets go of the large buffers, which the next event makes again.
func (e *Engine) shrinkBuffers() {
	for _, s := range e.shards {
		if s.workspace.Footprint() >= largeBuffersBytes {
			s.workspace.Shrink()
			s.kind = kinds[s.model.Kind](s)
			s.prediction, s.score = Prediction{}, Score{}
		}
	}
}

// touch marks a round as changed, and counts what it holds now.
func (r *round) touch() {
	r.shard.cache.Touch(r)
	r.shard.expect(r, r.storedBytes())
}

func (r *round) storedBytes() (total int) {
	for i := range r.predictions {
		total += r.predictions[i].StoredBytes()
	}
	for i := range r.held {
		total += len(r.held[i].Name) + len(r.held[i].Text) + 8*max(len(r.held[i].List), 1)
	}
	for _, text := range r.early {
		total += len(text)
	}
	return total + r.notes.storedBytes()
}

// checkRoom says whether a round, which may be nil, can hold more.
func (r *round) checkRoom() *input.Fault {
	if r != nil && r.storedBytes() >= input.MaxEntryBytes {
		return input.Faultf(input.TooMany, "id: round %q holds %d MiB already; spread it over several ids", r.id, input.MaxEntryBytes>>20)
	}
	return nil
}

// readAhead limits one read from the store to what the engine has room for.
type readAhead struct {
	cache *entries.Cache
	// bytes is the most that the entries wanted so far can take, and most the greatest number of them.
	bytes        int64
	wanted, most int
}

// newReadAhead starts with few entries, since nothing is known of their sizes at first.
func (p *partition) newReadAhead() readAhead {
	const mostDoublings = 20
	return readAhead{cache: p.cache, most: 1 << min(p.reads, mostDoublings)}
}

// full counts the entries that a shard has wanted since the last call, and reports whether they fill the read.
func (a *readAhead) full(s *shard) bool {
	added := a.cache.WantedCount() - a.wanted
	if added == 0 {
		return false
	}
	if a.wanted == 0 {
		s.reads++
	}
	a.wanted += added
	a.bytes += int64(added) * int64(max(s.LargestEntry, s.largestSeen))
	room := a.cache.Room().LoadBytes
	return room > 0 && (a.bytes >= room || a.wanted >= a.most)
}
