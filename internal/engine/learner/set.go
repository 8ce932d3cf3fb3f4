package learner

import (
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/input"
)

// Set holds one key's learners, in order of horizon. A pointer to one lasts until another is added.
type Set []Learner

func (set Set) search(horizon int) (int, bool) {
	if len(set) > 0 && set[0].Horizon == horizon {
		return 0, true
	}
	return slices.BinarySearchFunc(set, horizon, func(l Learner, h int) int { return l.Horizon - h })
}

// At returns the learner of a horizon, or nil.
func (set Set) At(horizon int) *Learner {
	if i, found := set.search(horizon); found {
		return &set[i]
	}
	return nil
}

// Grow moves the learner of a horizon to a larger roster, and creates the learner if need be.
func (set *Set) Grow(w *Workspace, horizon int, r *Roster) (*Learner, *input.Fault) {
	w.grown = true
	i, found := set.search(horizon)
	if found && !(*set)[i].canRestart() {
		(*set)[i].Join(w, r)
		return &(*set)[i], nil
	}
	m := w.model
	begun, err := policies[m.Feedback].begin(m, r.Names)
	if err != nil {
		return nil, input.Faultf(input.Unsupported, "rule %s cannot take these %d experts: %v", m.Settings.RuleName(), len(r.Names), err).Of("advice")
	}
	if !found {
		*set = slices.Insert(*set, i, Learner{Horizon: horizon})
	}
	(*set)[i].setPolicy(r, begun)
	return &(*set)[i], nil
}

// Leave takes an expert from every learner.
func (set Set) Leave(w *Workspace, name string) {
	for i := range set {
		set[i].Leave(w, name)
	}
}

// Has reports whether any learner has the named expert.
func (set Set) Has(name string) bool {
	return slices.ContainsFunc(set, func(l Learner) bool { return l.Roster.Place(name) >= 0 })
}

// Overall sums that of each learner.
func (set Set) Overall() (total Comparison) {
	for i := range set {
		total.Add(set[i].overall)
	}
	return total
}

// Encode writes the stored form.
func (set Set) Encode(w *codec.Writer) {
	w.Len(len(set))
	for i := range set {
		set[i].encode(w)
	}
}

// DecodeSet reads what Encode wrote, and fits it to the shadows that the model has now.
func DecodeSet(r *codec.Reader, w *Workspace) Set {
	set := make(Set, r.Index(input.MaxHorizons+1))
	for i := 0; i < len(set) && !r.Failed(); i++ {
		set[i].decode(r, w)
		r.Require(i == 0 || set[i].Horizon > set[i-1].Horizon)
	}
	return set
}
