// Package entries keeps a partition's state as named entries, each of which is stored, loaded and
// evicted by itself. It knows how entries are named, sealed and cached, but not what they hold.
package entries

import "github.com/weighvane/weighvane/internal/base/codec"

// Entry is one piece of state. An implementation embeds Header.
type Entry interface {
	header() *Header
	// Newest is the latest version that Decode reads.
	Newest() Version
	// Encode writes the entry in the oldest version that can hold it, and returns that version.
	Encode(w *codec.Writer) Version
	// Decode fills in a placeholder from a value of any version up to Newest.
	Decode(r *codec.Reader, version Version)
	// Footprint estimates the entry's bytes in memory from those of its stored form, which are 0
	// if it has none.
	Footprint(stored int) int
}

// Header is what the cache knows about an entry. An entry that does not exist is a placeholder:
// it records that the name is absent or deleted, and can be filled in to create it.
type Header struct {
	name string
	// size is the last footprint.
	size uint32
	// saved is the number of the checkpoint that last wrote the entry.
	saved uint32
	// used gives an entry a second chance when the cache is trimmed.
	exists, cached, dirty, used bool
}

// NewHeader returns the header of a placeholder.
func NewHeader(name string) Header { return Header{name: name} }

func (h *Header) header() *Header { return h } //nolint:unused // the linter misses embedding in other packages

// Name returns the name that the entry is stored under.
func (h *Header) Name() string { return h.name }

// Exists is false for a placeholder.
func (h *Header) Exists() bool { return h.exists }

// Cached reports whether this is still the cache's copy of the entry.
func (h *Header) Cached() bool { return h.cached }

// MarkUsed does for an entry that is at hand what looking it up would: it delays its eviction.
func (h *Header) MarkUsed() { h.used = true }

// Footprint suits an entry with few parts. A test in package pipeline checks it against the heap.
func (h *Header) Footprint(stored int) int { return 400 + len(h.name) + stored + stored/4 }

// Exists is false for a placeholder.
func Exists(entry Entry) bool { return entry.header().exists }

// Append adds the entry's sealed value to w.
func Append(w *codec.Writer, entry Entry) {
	start := len(*w)
	*w = append(*w, 0)
	version := entry.Encode(w)
	(*w)[start] = byte(version)
	*w = appendChecksum(*w, start)
}

// Decode fills in a placeholder from a sealed value. The error is a *StateError.
func Decode(placeholder Entry, value []byte) error {
	h := placeholder.header()
	payload, version, err := Unseal(h.name, value, placeholder.Newest())
	if err != nil {
		return err
	}
	r := codec.NewReader(payload)
	placeholder.Decode(r, version)
	if r.Close() != nil {
		return &StateError{Name: h.name}
	}
	h.exists = true
	return nil
}
