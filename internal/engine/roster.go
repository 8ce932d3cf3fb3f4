package engine

import (
	"slices"
	"unicode"

	"github.com/weighvane/weighvane/internal/base/codec"
)

// roster is the names of a learner's experts, in the order of its weights. Its names never
// change, and learners with the same names share one.
type roster struct {
	names  []string
	places map[string]int
	// stored is the names in binary form.
	stored string
	// guesses holds where the nth name of the last event was found. Producers keep their order,
	// so a comparison usually replaces a hash.
	guesses []int
	// rare marks one made when there were many already, which few learners are likely to share.
	rare bool
}

// find returns the place of the nth name of an event, or -1.
func (r *roster) find(n int, name []byte) int {
	if n < len(r.guesses) && r.names[r.guesses[n]] == string(name) {
		return r.guesses[n]
	}
	place := r.place(string(name))
	if place >= 0 && n < len(r.guesses) {
		r.guesses[n] = place
	}
	return place
}

func (r *roster) place(name string) int {
	if place, ok := r.places[name]; ok {
		return place
	}
	return -1
}

func (r *roster) equal(other *roster) bool { return r == other || r.stored == other.stored }

var emptyRoster = &roster{}

// rosterTable finds the shared roster for a list of names.
type rosterTable map[string]*roster

const (
	// maxSharedRosters bounds the table when each key has names of its own.
	maxSharedRosters = 1024
	commonRosters    = 64
)

func (t *rosterTable) intern(names []string) *roster {
	var stored codec.Writer
	for _, name := range names {
		stored.Text(name)
	}
	if shared := (*t)[string(stored)]; shared != nil {
		return shared
	}
	r := &roster{names: names, places: make(map[string]int, len(names)), stored: string(stored), guesses: make([]int, len(names))}
	r.rare = len(*t) >= commonRosters
	for place, name := range names {
		r.places[name] = place
	}
	if *t == nil || len(*t) >= maxSharedRosters {
		*t = rosterTable{}
	}
	(*t)[r.stored] = r
	return r
}

func (t *rosterTable) decode(r *codec.Reader) *roster {
	stored := r.Bytes()
	if shared := (*t)[string(stored)]; shared != nil {
		return shared
	}
	var names []string
	list := codec.NewReader(stored)
	for list.Close() != nil && !list.Failed() {
		names = append(names, list.Text())
	}
	decoded := t.intern(names)
	r.Require(!list.Failed() && len(decoded.places) == len(names) && len(names) <= MaxExperts)
	return decoded
}

func (t *rosterTable) without(r *roster, place int) *roster {
	return t.intern(slices.Delete(slices.Clone(r.names), place, place+1))
}

func checkName(field string, name []byte) *Fault {
	switch {
	case len(name) == 0:
		return Faultf(InvalidField, "%s: a name is empty", field)
	case len(name) > MaxNameBytes:
		return Faultf(TooLarge, "%s: the name %.40q… is longer than %d bytes", field, name, MaxNameBytes)
	}
	for _, c := range name {
		if c < unicode.MaxASCII && unicode.IsControl(rune(c)) {
			return Faultf(InvalidField, "%s: the name %q has a control character", field, name)
		}
	}
	return nil
}

func checkRosterSize(names []string, width int) *Fault {
	total := 0
	for _, name := range names {
		total += len(name)
	}
	switch {
	case len(names) > MaxExperts:
		return Faultf(TooMany, "a learner can have at most %d experts; retire some", MaxExperts)
	case total > maxRosterBytes:
		return Faultf(TooMany, "the names of a learner's experts can total at most %d bytes; retire some", maxRosterBytes)
	}
	return checkPanelSize(len(names), width)
}

func checkPanelSize(experts, width int) *Fault {
	if experts*width > maxPanelNumbers {
		return Faultf(TooMany, "%d experts with %d numbers each are more than %d in a round", experts, width, maxPanelNumbers)
	}
	return nil
}
