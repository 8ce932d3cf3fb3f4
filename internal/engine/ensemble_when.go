package engine

import (
	"encoding/json"
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/timers"
	"github.com/weighvane/weighvane/internal/model"
)

// This file predicts rounds without a predict event, as the setting predict_when asks.

// An adviceWait runs from the first advice for one horizon of a round until that is predicted.
type adviceWait struct {
	horizon int
	// timer is None unless predict_when has after.
	timer timers.ID
	quiet bool
	// abstained names the experts that have said that they have no forecast.
	abstained []string
}

// adviceWaits has those with timers in the order in which the timers began.
type adviceWaits []adviceWait

func (waits adviceWaits) encode(w *codec.Writer) {
	w.Len(len(waits))
	for _, wait := range waits {
		w.Len(wait.horizon)
		w.Uint(uint64(wait.timer))
		w.Bool(wait.quiet)
		w.Texts(wait.abstained)
	}
}

func decodeWaits(in *codec.Reader) (waits adviceWaits) {
	for range in.Len(4) {
		waits = append(waits, adviceWait{in.Index(input.MaxHorizon + 1), timers.ID(in.Uint()), in.Bool(), in.Texts()})
	}
	return waits
}

func (waits adviceWaits) index(horizon int) int {
	return slices.IndexFunc(waits, func(wait adviceWait) bool { return wait.horizon == horizon })
}

// firstTimed returns the place of the wait that ends first, or -1.
func (waits adviceWaits) firstTimed() int {
	return slices.IndexFunc(waits, func(wait adviceWait) bool { return wait.timer != timers.None })
}

// moveTimer is called for the timers in order. The search goes backward, since one that has been
// moved already may have got the number that a later one still has.
func (waits adviceWaits) moveTimer(from, to timers.ID) {
	for i, wait := range slices.Backward(waits) {
		if wait.timer == from {
			waits[i].timer = to
			return
		}
	}
}

// takeWait removes and returns the wait for a horizon, or a new one. Its timer goes on running.
func (r *round) takeWait(horizon int) adviceWait {
	i := r.waits.index(horizon)
	if i < 0 {
		return adviceWait{horizon: horizon}
	}
	wait := r.waits[i]
	r.waits = slices.Delete(r.waits, i, i+1)
	r.shard.cache.Touch(r)
	return wait
}

func (r *round) stopWait(horizon int) { r.shard.queues[adviceQueue].Stop(r.takeWait(horizon).timer) }

func (r *round) stopWaits() {
	for _, wait := range r.waits {
		r.shard.queues[adviceQueue].Stop(wait.timer)
	}
	r.waits = nil
}

// advisers counts the experts that have abstained at a horizon, or have a forecast that serves it.
func (r *round) advisers(horizon int) int {
	var names []string
	if i := r.waits.index(horizon); i >= 0 {
		names = slices.DeleteFunc(slices.Clone(r.waits[i].abstained), func(name string) bool {
			return r.holdsForecast(horizon, []byte(name)) || r.holdsForecast(0, []byte(name))
		})
	}
	count := len(names)
	for i := range r.held {
		h := &r.held[i]
		if h.Shape != input.Absent && (h.horizon == horizon || h.horizon == 0 && !r.holdsForecast(horizon, h.Name)) {
			count++
		}
	}
	return count
}

func (r *round) holdsForecast(horizon int, expert []byte) bool {
	i, found := slices.BinarySearchFunc(r.held, heldAdvice{horizon, input.Named{Name: expert}}, compareHeld)
	return found && r.held[i].Shape != input.Absent
}

// predictIfReady follows an advice event that the round now holds.
func (e *ensemble) predictIfReady(k *keyState, r *round, event *Event) {
	when := e.model.PredictWhen
	if when == (model.PredictWhen{}) {
		return
	}
	horizons := []int{event.Horizon}
	if last := r.held[len(r.held)-1].horizon; event.Horizon == 0 && last != 0 {
		horizons = r.heldHorizons() // The advice serves them, and is no round of its own.
	}
	for _, horizon := range horizons {
		// Only a null that comes alone is an answer. Jobs that share a table's columns send one for each other's.
		if said := &event.Advice[0]; len(event.Advice) == 1 && said.Shape == input.Absent {
			r.abstain(horizon, string(said.Name))
		}
		if when.Experts > 0 && r.advisers(horizon) >= when.Experts {
			e.predictUnasked(k, r, &Event{Horizon: horizon, Quiet: event.Quiet, Features: event.Features})
		} else if when.After > 0 {
			r.startWait(horizon, event.Quiet)
		}
	}
	if horizons[0] != 0 {
		r.stopWait(0)
	}
}

func (r *round) abstain(horizon int, expert string) {
	if r.waits.index(horizon) < 0 {
		r.waits = append(r.waits, adviceWait{horizon: horizon})
	}
	if wait := &r.waits[r.waits.index(horizon)]; !slices.Contains(wait.abstained, expert) {
		wait.abstained = append(wait.abstained, expert)
	}
}

func (r *round) startWait(horizon int, quiet bool) {
	if i := r.waits.index(horizon); i >= 0 && r.waits[i].timer != timers.None {
		r.waits[i].quiet = r.waits[i].quiet && quiet
		return
	}
	wait := r.takeWait(horizon)
	wait.timer = r.shard.startTimer(adviceQueue, r.Name())
	wait.quiet = quiet
	r.waits = append(r.waits, wait)
}

// heldHorizons lists, in order, those other than 0 for which the round holds advice.
func (r *round) heldHorizons() (horizons []int) {
	for _, h := range r.held {
		if h.horizon != 0 {
			horizons = append(horizons, h.horizon)
		}
	}
	return slices.Compact(horizons)
}

// endAdviceWait predicts the horizon that has waited longest: because its time is up or, if the
// queue is that of open rounds, because the round would otherwise expire with the advice unused.
func (r *round) endAdviceWait(queue queueID) {
	s, i := r.shard, r.waits.firstTimed()
	e, isEnsemble := s.kind.(*ensemble)
	if !isEnsemble || i < 0 || queue == adviceQueue && r.waits[i].timer != s.queues[adviceQueue].First {
		s.cache.Fail(r.Name())
		return
	}
	window := r.timer
	e.predictUnasked(s.key([]byte(r.key)), r, &Event{Horizon: r.waits[i].horizon, Quiet: r.waits[i].quiet})
	if queue == openQueue && r.status == open && r.timer == window {
		r.timeUp(queue) // The advice was refused, so the window has not begun again.
	}
}

// predictUnasked does what a predict event would have, and is rejected as that would have been.
func (e *ensemble) predictUnasked(k *keyState, r *round, request *Event) {
	r.stopWait(request.Horizon)
	request.Type, request.ID = PredictEvent, []byte(r.id)
	fault := e.predict(k, []byte(r.key), r, request)
	if fault == nil {
		return
	}
	text, _ := json.Marshal(struct { // Text and integers cannot fail.
		Type    string `json:"type"`
		Model   string `json:"model"`
		Key     string `json:"key"`
		ID      string `json:"id"`
		Horizon int    `json:"horizon,omitempty"`
	}{"predict", e.model.Name, r.key, r.id, request.Horizon})
	r.rejectEach([]string{string(text)}, fault.Of("predict_when"))
}
