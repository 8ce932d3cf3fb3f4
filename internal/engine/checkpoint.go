package engine

import (
	"github.com/weighvane/weighvane/internal/base/codec"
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

// Unsaved returns the number of entries that the next checkpoint will hold, and about the memory
// that they take.
func (e *Engine) Unsaved() (entries int, bytes int64) { return len(e.dirty), e.unsavedBytes }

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
	e.blocks = nil
	var block codec.Writer
	for i, en := range e.dirty {
		if i%WarmSize == 0 {
			e.warmEntries(e.dirty[i:])
		}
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
			e.resize(en, 0)
			continue
		}
		if need := 2 * int(h.size); cap(block)-len(block) < need {
			block = e.newBlock(need)
		}
		start := len(block)
		appendEntry(&block, en)
		changes.Put = append(changes.Put, Stored{h.name, block[start:len(block):len(block)]})
		e.resize(en, len(block)-start)
	}
	clear(e.dirty)
	e.dirty, e.unsavedBytes, e.spare = e.dirty[:0], 0, nil
	changes.Put = append(changes.Put, Stored{metaName, metaValue})
	return changes, nil
}

// newBlock returns room for many values, which costs far less than an allocation each.
func (c *cache) newBlock(need int) (block codec.Writer) {
	if len(c.spare) > 0 && cap(c.spare[0]) >= need {
		block, c.spare = c.spare[0], c.spare[1:]
	} else {
		block = make(codec.Writer, 0, max(min(1<<20, 2048*len(c.dirty)), need))
	}
	c.blocks = append(c.blocks, block)
	return block
}

// Recycle lets the next Changes overwrite the values of the last, which nothing may still refer to.
func (e *Engine) Recycle() { e.spare, e.blocks = e.blocks, nil }

// Saved tells the engine that the store has its last Changes, so that they may leave memory.
func (e *Engine) Saved() { e.confirmed = e.taken }

func appendEntry(w *codec.Writer, en entry) {
	start := len(*w)
	*w = append(*w, FormatVersion)
	en.encode(w)
	*w = appendChecksum(*w, start)
}
