package engine

import (
	"bytes"
	"slices"

	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
	"github.com/weighvane/weighvane/internal/engine/timers"
)

// maxHeldNumbers bounds the advice that one round holds, over all its horizons.
const maxHeldNumbers = 10 * input.MaxAdviceNumbers

// heldAdvice is one expert's forecast that awaits a predict.
type heldAdvice struct {
	horizon int
	input.Named
}

func compareHeld(a, b heldAdvice) int {
	if a.horizon != b.horizon {
		return a.horizon - b.horizon
	}
	return bytes.Compare(a.Name, b.Name)
}

// holdAdvice keeps an advice event's forecasts in their round; r is nil if the event has no id.
func (e *ensemble) holdAdvice(k *keyState, r *round, event *Event) *input.Fault {
	switch {
	case r == nil:
		return input.Faultf(input.NoID, "id: advice needs one, to join the predict that uses it")
	case len(event.Advice) == 0:
		return input.Faultf(input.NoAdvice, "advice: the event has none")
	case r.status == expired || r.predictionAt(event.Horizon) != nil:
		return input.Faultf(input.Late, "id: round %q has been predicted or has expired, so this advice cannot be used", r.id)
	}
	fault := e.checkOpenable(r, event)
	if fault == nil {
		fault = e.checkHoldable(k, r, event)
	}
	if fault == nil {
		fault = r.hold(event)
	}
	if fault != nil {
		return fault
	}
	r.touch()
	if r.timer == timers.None {
		r.openWindow()
	}
	e.predictIfReady(k, r, event)
	return nil
}

func (e *ensemble) checkHoldable(k *keyState, r *round, event *Event) *input.Fault {
	if fault := r.checkRoom(); fault != nil {
		return fault
	}
	numbers := 0
	for _, said := range event.Advice {
		if fault := input.CheckName("advice", said.Name); fault != nil {
			return fault
		}
		if e.model.Knows(string(said.Name)) {
			return input.Faultf(input.InvalidField, "advice.%s: is the name of a built-in expert", said.Name)
		}
		numbers += max(len(said.List), 1)
	}
	for i := range r.held {
		numbers += max(len(r.held[i].List), 1)
	}
	if len(event.Advice) > input.MaxExperts || numbers > maxHeldNumbers {
		return input.Faultf(input.TooMany, "advice: a round can hold %d numbers, from at most %d experts", maxHeldNumbers, input.MaxExperts)
	}
	e.forecasts = r.appendHeld(append(e.forecasts[:0], event.Advice...), event.Horizon)
	all := learner.Submission{Forecasts: e.forecasts, Retired: k.retired()}
	_, _, fault := all.Check(e.model)
	return fault
}

// hold keeps an event's advice, in place of any earlier from the same experts. A null replaces
// nothing, since jobs that share a table's columns send one for each other's.
func (r *round) hold(event *Event) *input.Fault {
	held := make([]heldAdvice, 0, len(event.Advice))
	for _, said := range event.Advice {
		held = append(held, heldAdvice{event.Horizon, input.Named{Name: bytes.Clone(said.Name), Datum: said.Clone()}})
	}
	slices.SortFunc(held, compareHeld)
	for i := 1; i < len(held); i++ {
		if compareHeld(held[i-1], held[i]) == 0 {
			return input.Faultf(input.InvalidField, "advice.%s: given twice", held[i].Name)
		}
	}
	r.held = slices.Grow(r.held, len(held))
	earlier := r.held
	for _, h := range held {
		if i, found := slices.BinarySearchFunc(earlier, h, compareHeld); !found {
			r.held = append(r.held, h)
		} else if h.Shape != input.Absent {
			earlier[i] = h
		}
	}
	slices.SortFunc(r.held, compareHeld)
	return nil
}

// appendHeld adds the advice held for a horizon, then that held for none in particular.
func (r *round) appendHeld(dst []input.Named, horizon int) []input.Named {
	for _, h := range slices.Backward(r.held) {
		if h.horizon == horizon || h.horizon == 0 {
			dst = append(dst, h.Named)
		}
	}
	return dst
}

// blankMissing lets an expert sleep whose number is a word for a missing one.
func blankMissing(said []input.Named) {
	for i := range said {
		if said[i].Shape == input.Text && said[i].SpellsMissing() {
			said[i].Datum = input.Datum{}
		}
	}
}
