package model

import (
	"slices"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/internal/engine/forecast"
	"github.com/weighvane/weighvane/internal/engine/input"
)

const (
	maxSeriesHorizons = 366
	// maxPendingNumbers limits the forecasts and weights that one key of a series keeps for values
	// that are still to come.
	maxPendingNumbers = 2_000_000
)

// compileRefinement checks correct and intervals.
func (m *Model) compileRefinement() *SettingError {
	s := &m.Settings
	if !s.Correct && len(s.Intervals) == 0 {
		return nil
	}
	if reason := m.whyNotCorrect(); s.Correct && reason != "" {
		return settingf("correct", "%s", reason)
	}
	if reason := m.whyNotRefine(); reason != "" {
		return settingf("intervals", "%s", reason)
	}
	levels := slices.Sorted(slices.Values(s.Intervals))
	if len(levels) > forecast.MaxLevels {
		return settingf("intervals", "more than %d levels", forecast.MaxLevels)
	}
	for i, level := range levels {
		if level <= 0 || level >= 1 {
			return settingf("intervals", "%g is not a share between 0 and 1: for 80%% and 95%%, give 0.8 and 0.95", level)
		}
		if i > 0 && level == levels[i-1] {
			return settingf("intervals", "%g is given twice", level)
		}
	}
	m.Refinement = m.newRefinement(levels)
	return nil
}

func (m *Model) newRefinement(levels []float64) *forecast.Settings {
	s := &forecast.Settings{
		Correct: m.Settings.Correct, Levels: levels, Low: -input.MaxMagnitude, High: input.MaxMagnitude,
		Median: m.Loss.Name == Absolute || m.Loss.Name == Percentage,
	}
	switch {
	case m.Ranged:
		s.Low, s.High = m.Low, m.High
	case m.Loss.Probabilities:
		s.Low, s.High = 0, 1
	}
	return s
}

// whyNotRefine says why the model's predictions can have no correction or intervals; "" if they can.
func (m *Model) whyNotRefine() string {
	switch {
	case m.Feedback != FullInformation:
		return "needs forecasts"
	case m.Loss.Name == Pinball:
		return "needs forecasts of the outcome itself, and tau or quantiles makes them forecasts of its quantiles"
	case m.Loss.Labels || m.Settings.Classes != nil:
		return "needs forecasts that are numbers, not labels or classes"
	case m.Loss.PriceRatios:
		return "needs an outcome, which loss log_wealth does not have"
	case m.Sampled:
		return "needs a mix, and output sample publishes one expert's forecast as it is"
	}
	return ""
}

func (m *Model) whyNotCorrect() string {
	if m.Loss.Name == Log {
		return "does not suit loss log, under which a small shift of a chance toward 0 or 1 can cost without limit; it works with brier"
	}
	return m.whyNotRefine()
}

// TryCorrection makes the model learn a correction even if it does not publish one, so that scores
// can say what it would gain. It does nothing if the model could not have a correction.
func (m *Model) TryCorrection() {
	if m.Refinement == nil && m.whyNotCorrect() == "" {
		m.Refinement = m.newRefinement(nil)
	}
}

func (m *Model) compileHorizons() *SettingError {
	if m.Settings.Horizons == nil {
		return nil
	}
	m.Horizons = *m.Settings.Horizons
	if m.Horizons < 1 || m.Horizons > maxSeriesHorizons {
		return settingf("horizons", "must be from 1 to %d", maxSeriesHorizons)
	}
	if m.Horizons > 1 && m.Loss.Name == Pinball {
		return settingf("horizons", "contradicts tau and quantiles, which built-in experts know for one step only; use intervals instead")
	}
	width := max(len(m.Settings.Classes), 1)
	numbers := m.Horizons * (m.Horizons + 1) / 2 * len(m.Builtins) * (width + len(m.Rules))
	if numbers > maxPendingNumbers {
		return settingf("horizons", "each key would keep %d numbers for values to come, and the limit is %d; use fewer horizons, experts or shadows",
			numbers, maxPendingNumbers)
	}
	return nil
}

// HasNewerState reports whether a rule or expert of the model stores more than format version 1 holds.
func (m *Model) HasNewerState() bool {
	return m.usesStandardPanel() || m.Promotion != nil || slices.ContainsFunc(m.Rules, func(r *Rule) bool { return r.Name == aggregator.Auto })
}
