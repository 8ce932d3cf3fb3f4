package engine

import (
	"bytes"
	"cmp"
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

// conflicts lists the changes from stored to the present settings that would give stored state another meaning.
func conflicts(stored Model, m *model) []string {
	was, now := stored.meaning(), m.settings.meaning()
	var changes []string
	before, after := slices.Sorted(maps.Keys(stored.Experts)), slices.Sorted(maps.Keys(m.settings.Experts))
	if m.settings.Kind == Series && !m.rules[0].elastic && !slices.Equal(before, after) {
		changes = append(changes, fmt.Sprintf("experts were %v, are now %v, and cannot come or go under rule %s", before, after, m.rules[0].name))
	}
	for _, name := range slices.Sorted(maps.Keys(was)) {
		if value, both := now[name]; both && !bytes.Equal(was[name], value) {
			changes = append(changes, fmt.Sprintf("%s was %s, is now %s", name, was[name], value))
		}
	}
	return changes
}

// meaning returns the settings that give learned state its meaning, with defaults spelled out.
// Experts may come and go, but one that keeps its name must stay what it was.
func (s Model) meaning() map[string]json.RawMessage {
	s.Rule = string(s.ruleName())
	if s.Kind == Bandit {
		s.HalfLife = nil
		if s.Range == nil {
			s.Range = []float64{0, 1}
		}
	} else {
		s.Loss, s.Output = s.lossName(), cmp.Or(s.Output, "mix")
		if s.usesGradient() == s.ruleName().UsesGradient() {
			s.Gradient = nil
		}
	}
	given, _ := givenSettings(s) // both models have been compiled before
	meaning := map[string]json.RawMessage{}
	for _, name := range []string{
		"kind", "rule", "eta", "alpha", "lambda", "mu", "half_life", "gradient", "regularizer", "domain", "radius", "p", "q",
		"loss", "tau", "quantiles", "classes", "range",
	} {
		if meaning[name] = given[name]; given[name] == nil {
			meaning[name] = json.RawMessage("unset")
		}
	}
	if s.Kind != Bandit {
		meaning["output"] = given["output"]
	}
	for name, expert := range s.Experts {
		meaning["experts."+name], _ = json.Marshal(expert)
	}
	return meaning
}
