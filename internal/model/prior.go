package model

import (
	"cmp"
	"maps"
	"slices"

	"github.com/weighvane/weighvane/internal/engine/input"
)

func (m *Model) checkPrior() *SettingError {
	for _, name := range slices.Sorted(maps.Keys(m.Settings.Prior)) {
		if f := input.CheckName("prior", []byte(name)); f != nil {
			return settingf("prior", "%s", f.Detail)
		}
		if weight := m.Settings.Prior[name]; weight < 1/input.MaxMagnitude || weight > input.MaxMagnitude {
			return settingf(name, "a starting weight must be above 0").under("prior")
		}
	}
	return nil
}

func (m *Model) checkPriorIsKnown() *SettingError {
	for _, name := range slices.Sorted(maps.Keys(m.Settings.Prior)) {
		if !m.Knows(name) {
			return settingf(name, "is not an expert or arm of this model").under("prior")
		}
	}
	return nil
}

// PriorFor returns starting weights for the names, or nil for even ones. Names that the setting
// leaves out share what it leaves of 1. If nothing is left, each gets the mean of the others.
func (m *Model) PriorFor(names []string) []float64 {
	if len(m.Settings.Prior) == 0 {
		return nil
	}
	prior := make([]float64, len(names))
	given, named := 0.0, 0
	for i, name := range names {
		prior[i] = m.Settings.Prior[name]
		if prior[i] > 0 {
			given += prior[i]
			named++
		}
	}
	rest := given / float64(max(named, 1))
	if given < 1-1e-9 {
		rest = (1 - given) / float64(max(len(names)-named, 1))
	}
	for i := range prior {
		prior[i] = cmp.Or(prior[i], rest)
	}
	return prior
}
