package model

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// ConflictError reports changed settings that what a model has learned does not fit.
type ConflictError struct {
	Model string
	// Changes describes each setting that cannot change, such as `rule was "hedge", is now "boa"`.
	Changes []string
}

func (e *ConflictError) Error() string {
	return fmt.Sprintf("the settings of model %s no longer fit what it has learned: %s", e.Model, strings.Join(e.Changes, "; "))
}

// CheckLearnedUnder returns a *ConflictError if state that was learned under the stored settings
// would mean something else under the model's.
func (m *Model) CheckLearnedUnder(stored Settings) error {
	if m.promotedShadow(stored) != nil {
		stored.Learning = m.Settings.Learning
	}
	var changes []string
	before, after := slices.Sorted(maps.Keys(stored.Experts)), slices.Sorted(maps.Keys(m.Settings.Experts))
	if m.OnlyBuiltins() && !m.LiveRule().Elastic && !slices.Equal(before, after) {
		changes = append(changes, fmt.Sprintf("experts were %v, are now %v, and cannot come or go under rule %s", before, after, m.LiveRule().Name))
	}
	was, now := stored.meaning(), m.Settings.meaning()
	for _, name := range slices.Sorted(maps.Keys(was)) {
		if value, both := now[name]; both && !bytes.Equal(was[name], value) {
			changes = append(changes, fmt.Sprintf("%s was %s, is now %s", name, was[name], value))
		}
	}
	if changes != nil {
		return &ConflictError{Model: m.Name, Changes: changes}
	}
	return nil
}

// meaning returns the settings that give learned state its meaning, with defaults spelled out.
// Experts may come and go, but one that keeps its name must stay what it was.
func (s Settings) meaning() map[string]json.RawMessage {
	names := slices.Concat(learningSettings(), []string{"kind", "loss", "tau", "quantiles", "classes", "range"})
	s.Rule = string(s.RuleName())
	switch s.Kind.Traits().Feedback {
	case BanditFeedback:
		s.HalfLife = nil
		if s.Range == nil {
			s.Range = []float64{0, 1}
		}
	case FullInformation:
		names = append(names, "output")
		s.Loss = s.LossName()
		s.Output = s.output()
		if s.usesGradient() == s.RuleName().UsesGradient() {
			s.Gradient = nil
		}
	}
	given, _ := givenSettings(s) // both models have been compiled before
	meaning := map[string]json.RawMessage{}
	for _, name := range names {
		meaning[name] = given[name]
		if given[name] == nil {
			meaning[name] = json.RawMessage("unset")
		}
	}
	for name, expert := range s.Experts {
		meaning["experts."+name] = expert.canonicalJSON()
	}
	return meaning
}
