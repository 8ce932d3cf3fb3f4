package engine

import (
	"github.com/weighvane/weighvane/internal/base/codec"
)

// Source reads what earlier checkpoints stored.
type Source interface {
	// Load returns one value for each name, nil where there is none.
	Load(names []string) ([][]byte, error)
}

// entry is one piece of state that is stored, loaded and evicted by itself.
type entry interface {
	head() *header
	encode(w *codec.Writer)
	decode(r *codec.Reader)
}

type header struct {
	name string
	// size estimates the memory that the entry takes.
	size uint32
	// saved is the number of the checkpoint that last wrote the entry.
	saved uint32
	// An entry that does not exist is a blank, which stands for one that is absent or deleted.
	exists, cached, dirty, used bool
}

func (h *header) head() *header { return h }

// cache holds the entries that are in memory. Without a source, that is all of them.
type cache struct {
	entries map[string]entry
	dirty   []entry
	// resident is the sum of the entries' sizes.
	resident int64
	// unsavedBytes is about the part of resident that is dirty.
	unsavedBytes int64
	// blocks holds the values of the last checkpoint, and spare those that may be used again.
	blocks, spare []codec.Writer
	// taken and confirmed count the checkpoints handed out and those known to be stored.
	taken, confirmed uint32
	// wanted holds the names that the next load reads.
	wanted []string
	err    error
}

// blank returns an entry that does not exist yet, or nil for a name that is not ours.
func (e *Engine) blank(name string) entry {
	h := header{name: name}
	if name == rejectionsName {
		return &rejectionLog{header: h}
	}
	kind, modelName, rest := splitName(name)
	m := e.byName[modelName]
	if m == nil {
		return nil
	}
	switch kind {
	case keyEntry:
		return &keyState{header: h, model: m}
	case pageEntry:
		return &page{header: h}
	}
	key, child, ok := splitChild(rest)
	switch {
	case ok && kind == roundEntry:
		return &round{header: h, model: m, key: key, id: child}
	case ok && kind == unitEntry:
		return &assignment{header: h, model: m}
	case ok && kind == traceEntry:
		return &trace{header: h}
	}
	return nil
}

// get returns the named entry, or its blank. When loading fails it records the error and gives
// a blank, so that callers need not check: Apply does, once.
func (e *Engine) get(name []byte) entry {
	found, ok := e.entries[string(name)]
	if !ok {
		if e.options.Source == nil {
			return e.blank(string(name))
		}
		e.want(name)
		e.load()
		found = e.entries[string(name)]
	}
	found.head().used = true
	return found
}

// getNew is get for a name that has never been stored, which saves asking the source.
func (e *Engine) getNew(name []byte) entry {
	if found, ok := e.entries[string(name)]; ok {
		return found
	}
	return e.blank(string(name))
}

// want puts a blank in memory for the next load to fill in, unless the entry is there already.
func (e *Engine) want(name []byte) entry {
	if found, ok := e.entries[string(name)]; ok {
		return found
	}
	blank := e.blank(string(name))
	e.insert(blank)
	e.wanted = append(e.wanted, blank.head().name)
	return blank
}

func (e *Engine) load() {
	names := e.wanted
	e.wanted = e.wanted[:0]
	if len(names) == 0 || e.err != nil {
		return
	}
	var values [][]byte
	if values, e.err = e.options.Source.Load(names); e.err != nil {
		return
	}
	for i, value := range values {
		if value == nil {
			continue
		}
		loaded := e.entries[names[i]]
		if e.err = decodeEntry(loaded, value); e.err != nil {
			e.entries[names[i]] = e.blank(names[i])
			return
		}
		e.resize(loaded, len(value))
	}
}

func decodeEntry(blank entry, value []byte) error {
	h := blank.head()
	payload, err := Unseal(h.name, value)
	if err != nil {
		return err
	}
	r := codec.NewReader(payload)
	if blank.decode(r); r.Close() != nil {
		return &StateError{Name: h.name}
	}
	h.exists = true
	return nil
}

func (c *cache) insert(en entry) {
	h := en.head()
	h.cached, h.used = true, true
	c.entries[h.name] = en
	c.resize(en, 0)
}

// resize estimates an entry's memory from the length of its stored form.
// The factors are fitted to the heap, which a test in package pipeline checks.
func (c *cache) resize(en entry, stored int) {
	size := 400 + stored + stored/4
	switch en := en.(type) {
	case *keyState:
		size = 250 + 8*stored/5 + len(en.name)
		if len(en.learners) > 0 && en.learners[0].roster.rare {
			size += 300 + 40*len(en.learners[0].roster.names)
		}
		if stored > 0 {
			en.model.keyBytes = uint32(size)
		}
	case *round:
		size += 100 * cap(en.held)
	}
	c.setSize(en.head(), uint32(size))
}

func (c *cache) setSize(h *header, size uint32) {
	c.resident += int64(size) - int64(h.size)
	h.size = size
}

// touch makes an entry exist, and marks it for the next checkpoint.
func (e *Engine) touch(en entry) {
	h := en.head()
	h.exists = true
	if !h.cached {
		e.insert(en)
	}
	if !h.dirty && e.options.Source != nil {
		h.dirty = true
		e.dirty = append(e.dirty, en)
		e.unsavedBytes += int64(h.size)
	}
}

// remove deletes an entry. The caller empties it: it stays in memory as a blank, because the
// store holds the old value until the next checkpoint.
func (e *Engine) remove(en entry) {
	e.touch(en)
	h := en.head()
	h.exists = false
	if e.options.Source == nil {
		e.evict(h)
	}
}

func (c *cache) evict(h *header) {
	delete(c.entries, h.name)
	c.resident -= int64(h.size)
	h.cached, h.size = false, 0
}

// Resident returns the number of entries in memory and an estimate of the bytes they take.
func (e *Engine) Resident() (entries int, bytes int64) { return len(e.entries), e.resident }

// Trim evicts stored entries, those not used lately first, until about budget bytes are left.
// It reports whether that was possible: entries that await a checkpoint must stay.
func (e *Engine) Trim(budget int64) bool {
	if e.resident <= budget || e.options.Source == nil {
		return true
	}
	target := budget - budget/32
	for range 2 {
		for _, en := range e.entries {
			switch h := en.head(); {
			case h.dirty || h.saved > e.confirmed:
			case h.used && h.exists:
				h.used = false
			default:
				if e.evict(h); e.resident <= target {
					return true
				}
			}
		}
	}
	return e.resident <= budget
}
