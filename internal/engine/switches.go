package engine

import (
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/learner"
)

// switches is what controls have set on a key. A reset forgets what was learned, but not these.
type switches struct {
	frozen  bool
	pinned  string
	retired learner.Retired
	// added holds arms that are not in the settings.
	added []string
	// resetAt and resumedAt are the numbers of the latest such controls.
	resetAt, resumedAt uint64
	// stops is stored apart from the rest, in the tail of its key.
	stops stops
}

func (s *switches) set(c control) {
	place, retired := slices.BinarySearch(s.retired, c.Expert)
	if c.Now {
		s.stops = s.stops.with(c)
	}
	switch c.Op {
	case Freeze:
		s.frozen = true
	case Resume:
		if s.frozen {
			s.frozen = false
			s.resumedAt = c.Number
		}
	case Pin:
		s.pinned = c.Expert
	case Unpin:
		s.pinned = ""
	case Retire:
		if !retired {
			s.retired = slices.Insert(s.retired, place, c.Expert)
		}
		if s.pinned == c.Expert {
			s.pinned = ""
		}
	case Add:
		if retired {
			s.retired = slices.Delete(s.retired, place, place+1)
		}
	case Reset:
		s.resetAt = c.Number
	}
}

func (s *switches) encode(w *codec.Writer) {
	w.Bool(s.frozen)
	w.Text(s.pinned)
	w.Texts(s.retired)
	w.Texts(s.added)
	w.Uint(s.resetAt)
	w.Uint(s.resumedAt)
}

func decodeSwitches(r *codec.Reader) *switches {
	return &switches{frozen: r.Bool(), pinned: r.Text(), retired: r.Texts(), added: r.Texts(), resetAt: r.Uint(), resumedAt: r.Uint()}
}

func (k *keyState) isFrozen() bool { return k.switches != nil && k.switches.frozen }

// frozenSince reports whether the key has been frozen at any time after so many controls.
func (k *keyState) frozenSince(controls uint64) bool {
	return k.switches != nil && (k.switches.frozen || k.switches.resumedAt > controls)
}

func (k *keyState) retired() learner.Retired {
	if k.switches == nil {
		return nil
	}
	return k.switches.retired
}

// pinned returns the expert or arm that is pinned, or "".
func (k *keyState) pinned() string {
	if k.switches == nil {
		return ""
	}
	return k.switches.pinned
}
