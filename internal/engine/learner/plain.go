package learner

import (
	"slices"

	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
)

// Most advice names every expert, in the same order as the event before. Once Accept has taken one
// such submission, it checks only the numbers of the others.

// knownOrder is where the names of one order lie in a roster, which they fill.
type knownOrder struct {
	order  input.NameOrder
	roster *Roster
	places []int
}

// remember notes the places of a submission that has been accepted as this advice.
func (k *knownOrder) remember(s *Submission, a *Advice, places []int) {
	fills := !a.hasSleepers && len(places) == len(a.Awake)
	if s.Plain.Order != 0 && fills && a.Form == model.NumberForm {
		*k = knownOrder{s.Plain.Order, a.Roster, append(k.places[:0], places...)}
	}
}

// acceptPlain returns the learner after it has done all that Accept would, or else nil.
func (set Set) acceptPlain(w *Workspace, dst *Advice, s *Submission) *Learner {
	known, m := &w.known, w.model
	if s.Plain.Order == 0 || s.Plain.Order != known.order || len(s.Retired) > 0 {
		return nil
	}
	l := set.At(s.Horizon)
	if l == nil || l.Roster != known.roster || s.checkOutcome(m, model.NumberForm, 1) != nil {
		return nil
	}
	low, high := m.PlainRange()
	if slices.ContainsFunc(s.Plain.Numbers, func(x float64) bool { return !(low <= x && x <= high) }) {
		return nil
	}
	dst.resize(l.Roster, model.NumberForm, 1)
	dst.WakeAll()
	for i, place := range known.places {
		dst.Forecasts[place] = s.Plain.Numbers[i]
	}
	return l
}
