package learner

import (
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/input"
)

// Roster is the names of a learner's experts or arms, in the order of its weights. An index into
// it is called a place. Its names never change, and learners with the same names share one.
type Roster struct {
	Names  []string
	places map[string]int
	// stored is the names in binary form.
	stored string
	// guesses holds where the nth name of the last event was found. Producers keep their order,
	// so a comparison usually replaces a hash.
	guesses []int
	// rare marks a roster that was made when there were many already, so that few learners are
	// likely to share it.
	rare bool
}

var emptyRoster = &Roster{}

// Place returns the place of a name, or -1.
func (r *Roster) Place(name string) int {
	if place, ok := r.places[name]; ok {
		return place
	}
	return -1
}

// find is Place for the nth name of an event.
func (r *Roster) find(n int, name []byte) int {
	if n < len(r.guesses) && r.Names[r.guesses[n]] == string(name) {
		return r.guesses[n]
	}
	place := r.Place(string(name))
	if place >= 0 && n < len(r.guesses) {
		r.guesses[n] = place
	}
	return place
}

// Footprint estimates the bytes of memory that each learner with this roster should be charged.
func (r *Roster) Footprint() int {
	if !r.rare {
		return 0
	}
	return r.bytes()
}

func (r *Roster) bytes() int { return 300 + 50*len(r.Names) + len(r.stored) }

func (r *Roster) equal(other *Roster) bool { return r == other || r.stored == other.stored }

// rosterTable finds the shared roster for a list of names.
type rosterTable struct {
	shared map[string]*Roster
	// made and madeBytes count all rosters so far, and bytes those in shared.
	made, madeBytes, bytes int
}

const (
	// maxSharedBytes bounds the table when each key has names of its own.
	maxSharedBytes = 512 << 10
	// The first rosters are common, up to this number and size.
	commonRosters = 64
	commonBytes   = 256 << 10
)

func (t *rosterTable) intern(names []string) *Roster {
	var stored codec.Writer
	for _, name := range names {
		stored.Text(name)
	}
	if shared := t.shared[string(stored)]; shared != nil {
		return shared
	}
	r := &Roster{
		Names: names, places: make(map[string]int, len(names)), stored: string(stored),
		guesses: make([]int, len(names)), rare: t.made >= commonRosters || t.madeBytes >= commonBytes,
	}
	for place, name := range names {
		r.places[name] = place
	}
	if t.shared == nil || t.bytes >= maxSharedBytes {
		t.shared = map[string]*Roster{}
		t.bytes = 0
	}
	t.shared[r.stored] = r
	t.made++
	t.madeBytes += r.bytes()
	t.bytes += r.bytes()
	return r
}

func (t *rosterTable) decode(r *codec.Reader) *Roster {
	stored := r.Bytes()
	if shared := t.shared[string(stored)]; shared != nil {
		return shared
	}
	var names []string
	list := codec.NewReader(stored)
	for list.Close() != nil && !list.Failed() {
		names = append(names, list.Text())
	}
	decoded := t.intern(names)
	r.Require(!list.Failed() && len(decoded.places) == len(names) && len(names) <= input.MaxExperts)
	return decoded
}

func (t *rosterTable) without(r *Roster, place int) *Roster {
	return t.intern(slices.Delete(slices.Clone(r.Names), place, place+1))
}

// Retired holds, in order, the names of experts or arms that controls have removed.
type Retired []string

// Has reports whether the name is retired.
func (r Retired) Has(name []byte) bool {
	if len(r) == 0 {
		return false
	}
	_, found := slices.BinarySearch(r, string(name))
	return found
}
