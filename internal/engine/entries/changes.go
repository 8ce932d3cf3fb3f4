package entries

import (
	"slices"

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

// Erase adds the removal of a stored entry, and of its view, to the changes.
func (c *Changes) Erase(name string) {
	c.Delete = append(c.Delete, name)
	if kind, model, key := SplitName(name); kind == Key {
		c.Views = append(c.Views, Stored{Name: ViewName(model, key)})
	}
}

// ViewName returns the name of a key's view.
func ViewName(model, key string) string { return model + ":" + key }

// BatchSize is how many entries Cache.Changes shows its caller at a time.
const BatchSize = 32

// blockBytes is the memory that many values of a checkpoint share.
const blockBytes = 1 << 20

// checkpoints is what a cache tracks between one checkpoint and the next.
type checkpoints struct {
	dirty      []Entry
	dirtyBytes int64
	// taken and confirmed count the checkpoints handed out and those known to be stored.
	taken, confirmed uint32
	// blocks holds the values of the last checkpoint, and spare those that may be used again.
	blocks, spare []codec.Writer
}

// Unsaved returns the number of entries that the next checkpoint will hold, and about the memory
// that they take.
func (c *checkpoints) Unsaved() (entries int, bytes int64) { return len(c.dirty), c.dirtyBytes }

// Changes returns the entries that were touched or removed since the last call. It shows each
// batch of them to derive first, which adds what follows from them, such as views. Call Saved once
// the changes are stored, and before the next call. They share no memory with the entries.
func (c *Cache) Changes(derive func(batch []Entry, changes *Changes) error) (*Changes, error) {
	if c.err != nil {
		return nil, c.err
	}
	c.taken++
	c.blocks = nil
	changes := &Changes{Put: make([]Stored, 0, len(c.dirty)+1)}
	var block codec.Writer
	for batch := range slices.Chunk(c.dirty, BatchSize) {
		if err := derive(batch, changes); err != nil {
			return nil, err
		}
		for _, entry := range batch {
			c.add(changes, entry, &block)
		}
	}
	clear(c.dirty)
	c.dirty = c.dirty[:0]
	c.dirtyBytes = 0
	c.spare = nil
	return changes, nil
}

func (c *Cache) add(changes *Changes, entry Entry, block *codec.Writer) {
	h := entry.header()
	h.dirty = false
	h.saved = c.taken
	if !h.exists {
		changes.Delete = append(changes.Delete, h.name)
		c.measure(entry, 0)
		return
	}
	if need := int(h.size + min(h.size, blockBytes)); cap(*block)-len(*block) < need {
		*block = c.newBlock(need)
	}
	start := len(*block)
	Append(block, entry)
	value := slices.Clip((*block)[start:])
	changes.Put = append(changes.Put, Stored{h.name, value})
	c.measure(entry, len(value))
}

// newBlock returns room for many values, which costs far less than an allocation each.
func (c *checkpoints) newBlock(need int) (block codec.Writer) {
	if len(c.spare) > 0 && cap(c.spare[0]) >= need {
		block = c.spare[0]
		c.spare = c.spare[1:]
	} else {
		block = make(codec.Writer, 0, max(min(blockBytes, 2048*len(c.dirty)), need))
	}
	c.blocks = append(c.blocks, block)
	return block
}

// Recycle lets the next Changes overwrite the values of the last, which nothing may still refer to.
// It keeps up to so many bytes for that, and lets the rest go.
func (c *checkpoints) Recycle(keep int64) {
	c.spare = nil
	for _, block := range c.blocks {
		keep -= int64(cap(block))
		if keep >= 0 {
			c.spare = append(c.spare, block)
		}
	}
	c.blocks = nil
}

// Saved says that the store has the last Changes, so that their entries may leave memory.
func (c *checkpoints) Saved() { c.confirmed = c.taken }
