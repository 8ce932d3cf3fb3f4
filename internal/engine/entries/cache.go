package entries

import (
	"maps"

	"github.com/weighvane/weighvane/internal/base/prefetch"
)

// Source reads what earlier checkpoints stored.
type Source interface {
	// Load returns one value for each name, nil where there is none.
	Load(names []string) ([][]byte, error)
}

// Cache holds the entries that are in memory. Without a source, that is all of them.
//
// When a load fails the cache keeps the error and hands out placeholders from then on, so that its
// users need not check each step. They check Err once, and drop all their results if it is set.
type Cache struct {
	source      Source
	placeholder func(name string) Entry
	entries     map[string]Entry
	// order holds the same entries, next to be evicted first. It is empty without a source.
	order []Entry
	// most is the greatest number of entries that the map has held, and still has memory for.
	most int
	// wanted holds the placeholders that the next Load fills in.
	wanted []Entry
	// resident is the sum of the entries' sizes.
	resident int64
	room     Room
	err      error
	checkpoints
}

// NewCache returns an empty cache. Source may be nil. Placeholder makes an empty entry of the type
// that a name calls for; the cache is only ever asked for names that it can make one for.
func NewCache(source Source, placeholder func(name string) Entry) *Cache {
	return &Cache{source: source, placeholder: placeholder, entries: map[string]Entry{}}
}

// HasSource reports whether entries can be loaded, and so whether reading ahead is of any use.
func (c *Cache) HasSource() bool { return c.source != nil }

// Err returns the first failure to load, or the first contradiction that was reported.
func (c *Cache) Err() error { return c.err }

// Fail reports that the named entry contradicts others.
func (c *Cache) Fail(name string) {
	if c.err == nil {
		c.err = &StateError{Name: name}
	}
}

// Get returns the named entry, or its placeholder.
func (c *Cache) Get(name []byte) Entry {
	entry, ok := c.entries[string(name)]
	if !ok {
		if c.source == nil {
			return c.placeholder(string(name))
		}
		c.Want(name)
		c.Load()
		entry = c.entries[string(name)]
	}
	entry.header().used = true
	return entry
}

// GetNew is Get for a name that has never been stored, which saves asking the source.
func (c *Cache) GetNew(name []byte) Entry {
	if entry, ok := c.entries[string(name)]; ok {
		return entry
	}
	return c.placeholder(string(name))
}

// InMemory returns the named entry or placeholder if it is in memory, and else nil.
func (c *Cache) InMemory(name []byte) Entry { return c.entries[string(name)] }

// Want returns the named entry if it is in memory. Otherwise it returns a placeholder that the
// next Load fills in. It needs a source.
func (c *Cache) Want(name []byte) Entry {
	if entry, ok := c.entries[string(name)]; ok {
		return entry
	}
	entry := c.placeholder(string(name))
	c.insert(entry)
	c.wanted = append(c.wanted, entry)
	return entry
}

// Wanted returns the entries that the next Load will fill in.
func (c *Cache) Wanted() []Entry { return c.wanted }

// WantedCount is the length of Wanted.
func (c *Cache) WantedCount() int { return len(c.wanted) }

// Load reads all wanted entries from the source at once.
func (c *Cache) Load() {
	wanted := c.wanted
	c.wanted = nil
	if len(wanted) == 0 || c.err != nil {
		return
	}
	names := make([]string, len(wanted))
	for i, entry := range wanted {
		names[i] = entry.header().name
	}
	values, err := c.source.Load(names)
	if err != nil {
		c.err = err
		return
	}
	for i, value := range values {
		if value == nil {
			continue
		}
		entry := wanted[i]
		if err := Decode(entry, value); err != nil {
			c.err = err
			c.entries[names[i]] = c.placeholder(names[i]) // the other is half filled in
			return
		}
		c.measure(entry, len(value))
	}
}

func (c *Cache) insert(entry Entry) {
	h := entry.header()
	h.cached = true
	h.used = true
	c.entries[h.name] = entry
	if c.source != nil {
		c.order = append(c.order, entry)
	}
	c.measure(entry, 0)
}

func (c *Cache) measure(entry Entry, stored int) {
	c.setSize(entry.header(), uint32(entry.Footprint(stored)))
}

func (c *Cache) setSize(h *Header, size uint32) {
	growth := int64(size) - int64(h.size)
	c.resident += growth
	if h.dirty {
		c.dirtyBytes += growth
	}
	h.size = size
}

// Expect counts an entry in memory as at least size bytes, until a checkpoint measures it.
func (c *Cache) Expect(entry Entry, size int) {
	if h := entry.header(); h.cached {
		c.setSize(h, max(h.size, uint32(size)))
	}
}

// Touch makes an entry exist, and marks it for the next checkpoint.
func (c *Cache) Touch(entry Entry) {
	h := entry.header()
	h.exists = true
	if !h.cached {
		c.insert(entry)
	}
	if !h.dirty && c.source != nil {
		h.dirty = true
		c.dirty = append(c.dirty, entry)
		c.dirtyBytes += int64(h.size)
	}
}

// Remove deletes an entry, which the caller must have emptied. It stays in memory as a
// placeholder, because the store holds the old value until the next checkpoint.
func (c *Cache) Remove(entry Entry) {
	c.Touch(entry)
	h := entry.header()
	h.exists = false
	if c.source == nil {
		c.evict(h)
	}
}

func (c *Cache) evict(h *Header) {
	delete(c.entries, h.name)
	c.setSize(h, 0)
	h.cached = false
}

// Resident returns the number of entries in memory and an estimate of the bytes they take.
func (c *Cache) Resident() (entries int, bytes int64) { return len(c.entries), c.resident }

// prefetchOrder prepares entries that Trim will soon reach. They have long left the CPU's cache.
func (c *Cache) prefetchOrder() {
	const ahead = 8
	if len(c.order) > 2*ahead {
		prefetch.Value(c.order[2*ahead].header())
		prefetch.Text(c.order[ahead].header().name)
	}
}

// Trim evicts stored entries, those not used lately first, until about budget bytes are left.
// It reports whether that was possible: entries that await a checkpoint must stay.
func (c *Cache) Trim(budget int64) bool {
	if c.resident <= budget || c.source == nil {
		return true
	}
	c.most = max(c.most, len(c.entries))
	target := budget - budget/32
	for steps := 2 * len(c.order); steps > 0 && len(c.order) > 0 && c.resident > target; steps-- {
		c.prefetchOrder()
		entry := c.order[0]
		c.order[0], c.order = nil, c.order[1:]
		switch h := entry.header(); {
		case h.dirty || h.saved > c.confirmed:
		case h.used && h.exists:
			h.used = false
		default:
			c.evict(h)
			continue
		}
		c.order = append(c.order, entry)
	}
	if len(c.entries) < c.most/4 {
		c.entries = maps.Collect(maps.All(c.entries))
		c.most = 0
	}
	return c.resident <= budget
}
