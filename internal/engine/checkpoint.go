package engine

import (
	"github.com/weighvane/weighvane/internal/codec"
)

// Stored is one value for the store.
type Stored struct {
	Name  string
	Value []byte
}

// Changes is all that has changed since the last checkpoint. It must be stored in one step.
type Changes struct {
	Put    []Stored
	Delete []string
	// Index and Unindex are the members to add to, and drop from, the ordered index of keys.
	Index, Unindex []string
	// Views holds plain JSON for the keys of models with redis_view. A nil Value deletes.
	Views []Stored
}

// Err returns what Apply will. While it is nil, the outputs handed over so far are sound.
func (e *Engine) Err() error { return e.err }

// Unsaved returns the number of entries that the next checkpoint will hold.
func (e *Engine) Unsaved() int { return len(e.dirty) }

// Changes returns the next checkpoint. Call Saved once it is stored, and before the next call.
// The result shares nothing with the engine, which can go on meanwhile.
func (e *Engine) Changes() (*Changes, error) {
	if e.err != nil {
		return nil, e.err
	}
	metaValue, err := e.meta.encode()
	if err != nil {
		return nil, err
	}
	e.taken++
	changes := &Changes{Put: make([]Stored, 0, len(e.dirty)+1)}
	// Values share blocks, which costs far less than an allocation each.
	blockBytes := min(1<<20, 2048*len(e.dirty))
	var block codec.Writer
	for _, en := range e.dirty {
		h := en.head()
		h.dirty, h.saved = false, e.taken
		if k, ok := en.(*keyState); ok {
			k.reindex(changes)
			if err := k.appendView(changes); err != nil {
				return nil, err
			}
		}
		if !h.exists {
			changes.Delete = append(changes.Delete, h.name)
			e.resize(h, 0)
			continue
		}
		if need := 2 * int(h.size); cap(block)-len(block) < need {
			block = make(codec.Writer, 0, max(blockBytes, need))
		}
		start := len(block)
		appendEntry(&block, en)
		changes.Put = append(changes.Put, Stored{h.name, block[start:len(block):len(block)]})
		e.resize(h, len(block)-start)
	}
	clear(e.dirty)
	e.dirty = e.dirty[:0]
	changes.Put = append(changes.Put, Stored{metaName, metaValue})
	return changes, nil
}

// Saved tells the engine that the store has its last Changes, so that they may leave memory.
func (e *Engine) Saved() { e.confirmed = e.taken }

func appendEntry(w *codec.Writer, en entry) {
	start := len(*w)
	*w = append(*w, FormatVersion)
	en.encode(w)
	*w = appendChecksum(*w, start)
}
