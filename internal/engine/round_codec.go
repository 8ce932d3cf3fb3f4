package engine

import (
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
	"github.com/weighvane/weighvane/internal/engine/timers"
	"github.com/weighvane/weighvane/internal/model"
)

// From version 2 on, a round with so many predictions has them packed. One with fewer would save
// too little to be worth a form that the first release cannot read.
const packedHorizons = 16

func (r *round) isPacked() bool { return len(r.predictions) >= packedHorizons }

func (*round) Newest() entries.Version { return roundVersion }

func (r *round) Encode(w *codec.Writer) entries.Version {
	w.Uint(uint64(r.status))
	w.Uint(uint64(r.timer))
	w.Len(len(r.held))
	for i := range r.held {
		w.Len(r.held[i].horizon)
		w.Bytes(r.held[i].Name)
		r.held[i].Encode(w)
	}
	w.Len(len(r.predictions))
	if r.isPacked() {
		learner.Pack(w, r.predictions)
	} else {
		for i := range r.predictions {
			r.predictions[i].Encode(w)
		}
	}
	r.outcome.Encode(w)
	w.Texts(r.early)
	w.Bool(r.earlyQuiet)
	w.Text(r.trial)
	if !r.hasTail() {
		return entries.Version1
	}
	r.encodeTail(w)
	return entries.Version2
}

// hasTail reports whether the round holds anything that version 1 has no room for.
func (r *round) hasTail() bool {
	return r.notes != nil || len(r.waits) > 0 || r.status == settling || r.isRefined() || r.isPacked()
}

func (r *round) encodeTail(w *codec.Writer) {
	r.notes.encode(w)
	r.waits.encode(w)
	if r.shard.model.Feedback == model.BanditFeedback {
		return
	}
	for i := range r.predictions {
		r.predictions[i].EncodeRefinement(w)
	}
}

func (r *round) decodeTail(in *codec.Reader) {
	r.notes = decodeNotes(in)
	r.waits = decodeWaits(in)
	if r.shard.model.Feedback == model.BanditFeedback {
		return
	}
	for i := range r.predictions {
		r.predictions[i].DecodeRefinement(in)
	}
}

// isRefined reports whether a prediction has a correction or intervals.
func (r *round) isRefined() bool {
	for i := range r.predictions {
		if r.predictions[i].IsRefined() {
			return true
		}
	}
	return false
}

func (r *round) Decode(in *codec.Reader, version entries.Version) {
	r.status = roundStatus(in.Index(int(statusCount)))
	r.timer = timers.ID(in.Uint())
	r.held = make([]heldAdvice, in.Len(3))
	for i := range r.held {
		r.held[i].horizon = in.Index(input.MaxHorizon + 1)
		r.held[i].Name = slices.Clone(in.Bytes())
		r.held[i].Decode(in)
	}
	r.predictions = make([]learner.Prediction, in.Index(input.MaxHorizons+1))
	if version >= entries.Version2 && r.isPacked() {
		learner.Unpack(in, r.shard.workspace, r.predictions)
	} else {
		for i := 0; i < len(r.predictions) && !in.Failed(); i++ {
			r.predictions[i].Decode(in, r.shard.workspace)
		}
	}
	r.outcome.Decode(in)
	r.early = in.Texts()
	r.earlyQuiet = in.Bool()
	r.trial = in.Text()
	if version >= entries.Version2 {
		r.decodeTail(in)
	}
	in.Require(r.timer != timers.None && (r.status != alias || len(r.predictions) == 1))
}

func (r *round) Footprint(stored int) int {
	if r.isPacked() {
		stored = max(stored, r.storedBytes()) // In memory they are not packed.
	}
	size := r.Header.Footprint(stored) + heldBytes*cap(r.held) + r.notes.footprint()
	r.shard.largestSeen = max(r.shard.largestSeen, size)
	return size
}
