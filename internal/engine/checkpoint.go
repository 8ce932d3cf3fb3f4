package engine

import (
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/engine/timers"
)

// placeholder returns an empty entry, or nil for a name that none of the engine's models can have.
func (e *Engine) placeholder(name string) entries.Entry {
	s := e.byName[entries.ModelOf(name)]
	if s == nil && name != rejectionsName {
		return nil
	}
	return newPlaceholder(name, s)
}

func newPlaceholder(name string, s *shard) entries.Entry {
	header := entries.NewHeader(name)
	kind, _, rest := entries.SplitName(name)
	switch {
	case name == rejectionsName:
		return &rejectionLog{Header: header}
	case kind == entries.Key:
		return &keyState{Header: header, shard: s}
	case kind == entries.TimerPage:
		return timers.NewPage(name)
	}
	key, child, ok := entries.SplitChild(rest)
	switch {
	case ok && kind == entries.Round:
		return &round{Header: header, shard: s, key: key, id: child}
	case ok && kind == entries.Assignment:
		return &assignment{Header: header, shard: s}
	case ok && kind == entries.Trace:
		return &trace{Header: header}
	}
	return nil
}

// Changes returns the next checkpoint. Call Saved once it is stored, and before the next call.
// The result shares nothing with the engine, which can go on meanwhile.
func (e *Engine) Changes() (*entries.Changes, error) {
	metaValue, err := e.meta.encode()
	if err != nil {
		return nil, err
	}
	changes, err := e.cache.Changes(e.deriveFromKeys)
	if err != nil {
		return nil, err
	}
	changes.Put = append(changes.Put, entries.Stored{Name: MetaName, Value: metaValue})
	return changes, nil
}

// deriveFromKeys adds the index members and views of the keys in a batch of changed entries.
func (e *Engine) deriveFromKeys(batch []entries.Entry, changes *entries.Changes) error {
	keys := make([]*keyState, 0, entries.BatchSize)
	for _, entry := range batch {
		if k, isKey := entry.(*keyState); isKey {
			keys = append(keys, k)
		}
	}
	e.warm(keys)
	for _, k := range keys {
		if k.Exists() && k.rank != unranked {
			k.rerank()
		}
		k.reindex(changes)
		if err := k.appendView(changes); err != nil {
			return err
		}
	}
	return nil
}

// Saved tells the engine that the store has its last Changes, so that they may leave memory.
func (e *Engine) Saved() { e.cache.Saved() }

// Recycle lets the next Changes overwrite the values of the last, which nothing may still refer to.
// It keeps up to so many bytes for that.
func (e *Engine) Recycle(keep int64) { e.cache.Recycle(keep) }

// Unsaved returns the number of entries that the next checkpoint will hold, and about the memory
// that they take.
func (e *Engine) Unsaved() (count int, bytes int64) { return e.cache.Unsaved() }

// Resident returns the number of entries in memory and an estimate of the bytes they take.
func (e *Engine) Resident() (count int, bytes int64) {
	count, bytes = e.cache.Resident()
	return count, bytes + e.largeBufferBytes()
}

// Trim evicts stored entries until about budget bytes are left, and reports whether that was possible.
func (e *Engine) Trim(budget int64) bool {
	if e.largeBufferBytes() > budget/4 {
		e.shrinkBuffers()
	}
	return e.cache.Trim(budget - e.largeBufferBytes())
}
