package engine

import (
	"fmt"

	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/engine/learner"
	"github.com/weighvane/weighvane/internal/engine/timers"
	"github.com/weighvane/weighvane/internal/model"
)

// shard is one model on one partition. Its keys, rounds and other entries point back to it.
type shard struct {
	*partition
	*shardState
	model     *model.Model
	kind      kind
	workspace *learner.Workspace
	queues    [queueCount]timers.Queue

	// prefetched is the key that Prefetch found for the latest event, which saves a look-up.
	prefetched *keyState
	// keyBytes is the memory of the key that was last measured.
	keyBytes int
	// largestSeen is the memory of the largest key or round that has been in memory.
	largestSeen int
	// windowBytes is the model's WindowBytes.
	windowBytes int
	// Buffers that spare each event an allocation.
	name, id, seed []byte
	prediction     Prediction
	score          Score
}

func newShard(p *partition, m *model.Model) (*shard, error) {
	newKind := kinds[m.Kind]
	if newKind == nil {
		return nil, fmt.Errorf("the engine does not implement kind %s", m.Kind)
	}
	s := &shard{partition: p, shardState: p.meta.Shards[m.Name], model: m, workspace: learner.NewWorkspace(m)}
	s.windowBytes = m.WindowBytes()
	for id := range s.queues {
		s.queues[id] = timers.NewQueue(p.cache, m.Name, id, &s.QueueStates[id], MetaName)
	}
	s.kind = newKind(s)
	return s, nil
}

// keyOf returns the key that an event is about.
func (s *shard) keyOf(event *Event) []byte {
	if len(event.Key) > 0 || !s.model.KeyFromRecord || string(event.Origin.Key) == s.model.Name {
		return event.Key
	}
	return event.Origin.Key
}

// keyName returns the name of a key's entry. It lasts until the shard makes another name.
func (s *shard) keyName(key []byte) []byte {
	s.name = entries.AppendName(s.name[:0], entries.Key, s.model.Name, key)
	return s.name
}

// childName returns the name of an entry that belongs to a key. It lasts until the shard makes another name.
func (s *shard) childName(kind entries.Kind, key, child []byte) []byte {
	s.name = entries.AppendChildName(s.name[:0], kind, s.model.Name, key, child)
	return s.name
}

// nameBytes returns a stored name as the cache takes it. It lasts until the shard makes another name.
func (s *shard) nameBytes(name string) []byte {
	s.name = append(s.name[:0], name...)
	return s.name
}
