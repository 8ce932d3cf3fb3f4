package engine

import (
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/learner"
)

// A retire with now stops its arm, and a pin with now stops every other. All of a stopped arm's open
// trials are void, whether or not their units come back: voiding only those would bias its rate.

// stops holds a key's controls with now, oldest first.
type stops []control

// with returns the stops after one more.
func (s stops) with(c control) stops {
	s = slices.DeleteFunc(s, func(old control) bool { return old.Op == c.Op && old.Expert == c.Expert })
	s = append(s, c)
	// Two pins of different arms have between them stopped every arm that an older pin did.
	var pins []int
	for i := range s {
		if s[i].Op == Pin {
			pins = append(pins, i)
		}
	}
	if len(pins) > 2 {
		s = slices.Delete(s, pins[0], pins[0]+1)
	}
	return s
}

func (s stops) encode(w *codec.Writer) {
	w.Len(len(s))
	for _, c := range s {
		w.Uint(c.Number)
		w.Bool(c.Op == Pin)
		w.Text(c.Expert)
	}
}

func (k *keyState) decodeStops(r *codec.Reader) {
	for range r.Len(3) {
		c := control{Number: r.Uint(), Op: Retire, Now: true}
		if r.Bool() {
			c.Op = Pin
		}
		c.Expert = r.Text()
		r.Require(k.switches != nil)
		if r.Failed() {
			return
		}
		k.switches.stops = append(k.switches.stops, c)
	}
}

func (k *keyState) stops() stops {
	if k.switches == nil {
		return nil
	}
	return k.switches.stops
}

// stopped reports whether an arm has been stopped at any time after so many controls.
func (k *keyState) stopped(arm string, controls uint64) bool {
	for _, c := range slices.Backward(k.stops()) {
		if c.Number <= controls {
			break
		}
		if (c.Expert == arm) == (c.Op == Retire) {
			return true
		}
	}
	return false
}

// isVoid reports whether a round's decision has been replaced or stopped.
func (k *keyState) isVoid(r *round) bool {
	arm, _ := r.predictions[0].Drawn()
	return r.noted().void || k.stopped(arm, r.predictions[0].Controls)
}

// overrides reports whether a decision's arm was stopped, and is still not to be given to this request.
func (k *keyState) overrides(p *learner.Prediction, event *Event) bool {
	arm, _ := p.Drawn()
	if !k.stopped(arm, p.Controls) {
		return false
	}
	pinned := k.pinned()
	return !k.shard.kind.mayHave(k, arm) || pinned != "" && pinned != arm && event.allows(pinned)
}

// noteStoppedAssignment marks a new decision that takes the place of its sticky unit's stopped arm.
// Units that come back are not a fair sample, so it is a trial only if the test has been reset.
func (b *bandit) noteStoppedAssignment(k *keyState, key []byte, r *round, event *Event) {
	if len(k.stops()) == 0 || r.predictions[0].External {
		return
	}
	a := b.assignmentOf(key, event)
	if a == nil || !a.Exists() || !k.overrides(&a.decision, event) {
		return
	}
	r.note().replaces, _ = a.decision.Drawn()
	r.note().void = k.learnerOf(&a.decision) != nil
}
