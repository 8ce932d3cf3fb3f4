package engine

import (
	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/engine/learner"
	"github.com/weighvane/weighvane/internal/engine/timers"
	"github.com/weighvane/weighvane/internal/model"
)

func (*keyState) Newest() entries.Version { return keyVersion }

func (k *keyState) Encode(w *codec.Writer) entries.Version {
	w.Uint(k.lastID)
	w.Uint(k.lastControl)
	w.Uint(k.watch)
	w.Uint(uint64(k.idleTimer))
	w.Int(k.idleSince)
	w.Uint(uint64(k.rank))
	w.Bool(k.switches != nil)
	if k.switches != nil {
		k.switches.encode(w)
	}
	k.learners.Encode(w)
	w.Bool(k.builtins != nil)
	if k.builtins != nil {
		k.builtins.encode(w, k.shard)
	}
	if !k.hasTail() {
		return entries.Version1
	}
	k.encodeTail(w)
	return entries.Version2
}

// hasTail reports whether the key holds anything that version 1 has no room for.
func (k *keyState) hasTail() bool {
	return k.learners.HasAllocation() || len(k.stops()) > 0 ||
		k.isRefined() || len(k.further()) > 0 || k.shard.model.HasNewerState()
}

// isRefined reports whether the key holds anything of corrections or intervals.
func (k *keyState) isRefined() bool {
	return k.learners.IsRefined() || k.pending() != nil && k.pending().IsRefined()
}

func (k *keyState) encodeTail(w *codec.Writer) {
	k.stops().encode(w)
	if k.shard.model.Feedback == model.BanditFeedback {
		return
	}
	refined := k.isRefined()
	w.Bool(refined)
	if refined {
		k.learners.EncodeRefinement(w)
	}
	if refined && k.pending() != nil {
		k.pending().EncodeRefinement(w)
	}
	if k.builtins != nil {
		k.builtins.encodeFurther(w)
	}
}

func (k *keyState) decodeTail(r *codec.Reader) {
	k.decodeStops(r)
	if k.shard.model.Feedback == model.BanditFeedback {
		return
	}
	refined := r.Bool()
	if refined {
		k.learners.DecodeRefinement(r)
	}
	if refined && k.pending() != nil {
		k.pending().DecodeRefinement(r)
	}
	if k.builtins != nil {
		k.builtins.decodeFurther(r, k.shard)
	}
}

// Decode also fits the key to settings that have changed harmlessly since it was stored.
func (k *keyState) Decode(r *codec.Reader, version entries.Version) {
	s := k.shard
	k.lastID = r.Uint()
	k.lastControl = r.Uint()
	k.watch = r.Uint()
	k.idleTimer = timers.ID(r.Uint())
	k.idleSince = r.Int()
	k.rank = byte(r.Index(unranked + 1))
	k.indexed = k.rank
	if r.Bool() {
		k.switches = decodeSwitches(r)
	}
	k.learners = learner.DecodeSet(r, s.workspace)
	var departed []string
	if r.Bool() {
		k.builtins = &builtinState{}
		departed = k.builtins.decode(r, s)
	}
	if version >= entries.Version2 {
		k.decodeTail(r)
	}
	if r.Failed() {
		return
	}
	for _, name := range departed {
		k.learners.Leave(s.workspace, name)
	}
	s.kind.fit(k)
}

// Footprint also tells the shard what to expect of a new key. A test in package pipeline checks the
// factors against the heap.
func (k *keyState) Footprint(stored int) int {
	size := 250 + 8*stored/5 + len(k.Name())
	for i := range k.learners {
		if roster := k.learners[i].Roster; i == 0 || roster != k.learners[i-1].Roster {
			size += roster.Footprint()
		}
	}
	if stored > 0 {
		// A window takes all its memory at once, though only the filled part is stored.
		size += max(k.shard.windowBytes-stored, 0)
		k.shard.keyBytes = size
		k.shard.largestSeen = max(k.shard.largestSeen, size)
	}
	return size
}

func (b *builtinState) encode(w *codec.Writer, s *shard) {
	b.Encode(w, s.model)
	w.Bool(b.pending)
	if b.pending {
		b.next.Encode(w)
	}
}

// decode returns the stored experts that the settings no longer have.
func (b *builtinState) decode(r *codec.Reader, s *shard) (departed []string) {
	b.Builtins, departed = learner.DecodeBuiltins(r, s.model)
	b.pending = r.Bool()
	if b.pending {
		b.next.Decode(r, s.workspace)
	}
	return departed
}
