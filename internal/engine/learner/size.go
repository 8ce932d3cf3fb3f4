package learner

import "github.com/weighvane/weighvane/internal/engine/input"

// What a learner takes in the store beside its rules and names: for itself, and for each expert.
const (
	learnerBytes = 100
	expertBytes  = 32
)

// learnerSize reckons the stored size of a learner with this roster. It depends on nothing that
// is learned, so a key that has been admitted is never refused for what it learns.
func (w *Workspace) learnerSize(r *Roster) int {
	n := len(r.Names)
	size, known := w.ruleBytes[n]
	if !known && n > 0 {
		size = w.model.RuleBytes(n)
		w.ruleBytes[n] = size
	}
	return learnerBytes + len(r.stored) + expertBytes*n + size
}

// StoredBytes reckons the size of the set's stored form.
func (set Set) StoredBytes(w *Workspace) (total int) {
	for i := range set {
		total += w.learnerSize(set[i].Roster)
	}
	return total
}

// checkGrowth says whether a learner of the set, or a new one if l is nil, may get this roster.
func (set Set) checkGrowth(w *Workspace, l *Learner, r *Roster) *input.Fault {
	size := set.StoredBytes(w) + w.learnerSize(r)
	if l != nil {
		size -= w.learnerSize(l.Roster)
	}
	if size > input.MaxEntryBytes {
		return input.Faultf(input.TooMany, "key: its learners would take %d MiB, and one key can take %d MiB; "+
			"spread the horizons over several keys, or use fewer experts or shadows", size>>20+1, input.MaxEntryBytes>>20)
	}
	return nil
}

// Footprint estimates the memory of the buffers, the caller's among them, and of the shared rosters.
func (w *Workspace) Footprint() int {
	const bytesPerNumber = 200
	return bytesPerNumber*w.widest + w.rosters.bytes
}

// Shrink lets go of what Footprint counts.
func (w *Workspace) Shrink() {
	fresh := NewWorkspace(w.model)
	fresh.ruleBytes = w.ruleBytes
	fresh.rosters.made, fresh.rosters.madeBytes = w.rosters.made, w.rosters.madeBytes
	*w = *fresh
}

// TakeGrowth reports whether a learner has been made, or has gained experts, since the last call.
func (w *Workspace) TakeGrowth() bool {
	grown := w.grown
	w.grown = false
	return grown
}

// StoredBytes reckons the size of the prediction's stored form.
func (p *Prediction) StoredBytes() int {
	return len(p.Roster.stored) + len(p.Awake) + 8*(len(p.Forecasts)+len(p.weights))
}
