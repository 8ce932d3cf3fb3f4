package engine

import (
	"slices"

	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
)

// learnerOf returns a key's learner, or nil if it has none with arms.
func (*bandit) learnerOf(k *keyState) *learner.Learner {
	if l := k.learners.At(0); l != nil && l.HasExperts() {
		return l
	}
	return nil
}

// rosterOf returns the arms that a key has now.
func (b *bandit) rosterOf(k *keyState) *learner.Roster {
	if l := b.learnerOf(k); l != nil {
		return l.Roster
	}
	return b.workspace.Roster(b.armsOf(k))
}

// armsOf returns the arms that the settings and the controls give a key.
func (b *bandit) armsOf(k *keyState) []string {
	if k.switches == nil {
		return b.model.Settings.Arms
	}
	added := slices.DeleteFunc(slices.Clone(k.switches.added), b.model.Knows)
	arms := slices.Concat(b.model.Settings.Arms, added)
	return slices.DeleteFunc(arms, func(arm string) bool { return k.retired().Has([]byte(arm)) })
}

func (b *bandit) mayHave(k *keyState, name string) bool { return b.rosterOf(k).Place(name) >= 0 }

func (b *bandit) checkChange(k *keyState, op Op, name string) *input.Fault {
	arms := b.rosterOf(k).Names
	switch present := slices.Contains(arms, name); {
	case op == Retire && present && len(arms) == 1:
		return input.Faultf(input.NoEligibleArm, "expert: %q is the last arm", name)
	case op == Add && !present:
		if err := b.model.Allocation.Check(len(arms) + 1); err != nil {
			return input.Faultf(input.Unsupported, "expert: with one more arm, %v", err)
		}
		return input.CheckRosterSize(append(slices.Clone(arms), name), 1).Of("expert")
	}
	return nil
}

func (b *bandit) add(k *keyState, name string) {
	if !b.model.Knows(name) && !slices.Contains(k.switches.added, name) {
		k.switches.added = append(k.switches.added, name)
	}
	b.fit(k)
}

func (b *bandit) fit(k *keyState) {
	if l := b.learnerOf(k); l != nil {
		l.FitArms(b.workspace, b.armsOf(k))
	}
}
