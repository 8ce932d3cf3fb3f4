package model

import "slices"

// Promotion says that a model's rule has changed to that of one of its shadows. Each learner takes
// over that shadow's learning when it is next loaded, so the change costs the same for any number of keys.
type Promotion struct {
	// FirstRule is the ID of the live rule in learners that were stored before any promotion.
	FirstRule uint32 `json:"first_rule"`
	// Label and Fingerprint are what the shadow's learning is stored under.
	Label       string `json:"label"`
	Fingerprint uint32 `json:"fingerprint"`
}

// ruleID is the same for settings that give a rule's state the same meaning. It is stored.
func (l Learning) ruleID() uint32 {
	l.Rule = string(l.RuleName())
	if l.usesGradient() == l.RuleName().UsesGradient() {
		l.Gradient = nil
	}
	return l.fingerprint()
}

// promotedShadow returns the stored settings' shadow that has become the live rule, or nil.
func (m *Model) promotedShadow(stored Settings) *Rule {
	if m.Feedback != FullInformation || stored.ruleID() == m.LiveRule().ID {
		return nil
	}
	before := &Model{Name: m.Name, Settings: stored}
	if before.compile() != nil || before.Feedback != FullInformation {
		return nil
	}
	shadows := before.Rules[1:]
	if i := slices.IndexFunc(shadows, func(shadow *Rule) bool { return shadow.ID == m.LiveRule().ID }); i >= 0 {
		return shadows[i]
	}
	return nil
}

// PromotionAfter returns what learners need to know once the model has replaced the stored
// settings, which had the given promotion. Either may be nil.
func (m *Model) PromotionAfter(stored Settings, earlier *Promotion) *Promotion {
	shadow := m.promotedShadow(stored)
	switch {
	case shadow != nil && earlier != nil:
		return &Promotion{earlier.FirstRule, shadow.Label, shadow.Fingerprint}
	case shadow != nil:
		return &Promotion{stored.ruleID(), shadow.Label, shadow.Fingerprint}
	case m.Feedback == FullInformation && stored.ruleID() == m.LiveRule().ID:
		return earlier
	}
	return nil // Any other change of rule is admitted only where there are no learners.
}
