package model

import (
	"math"
	"slices"

	"github.com/weighvane/weighvane/experts"
	"github.com/weighvane/weighvane/internal/engine/input"
)

// Form says what an expert's forecast is. The numbers are stored, so new forms go last.
type Form uint8

// The forms of a forecast.
const (
	NumberForm Form = iota
	QuantileForm
	ClassForm
	LabelForm
	// LossForm is for a round that is given as the loss vector φ(z) itself.
	LossForm
	// ArmForm is for a bandit's decision, which has no forecasts.
	ArmForm
	FormCount
)

// Objective is a loss that a learner keeps one set of weights for. A model has one objective,
// or with quantiles one for each level.
type Objective struct {
	// Raw is in the outcome's own units.
	Raw experts.Loss
	// Learned is Raw divided by Scale, which is 1 unless the model has a range.
	Learned experts.Loss
	Scale   float64
}

func (m *Model) compileRange() *SettingError {
	r := m.Settings.Range
	if r == nil {
		return nil
	}
	if len(r) != 2 || r[0] >= r[1] || math.Abs(r[0]) > input.MaxMagnitude || math.Abs(r[1]) > input.MaxMagnitude {
		return settingf("range", "must be [lo, hi], with lo below hi and neither beyond ±%g", input.MaxMagnitude)
	}
	m.Ranged = true
	m.Low, m.High = r[0], r[1]
	return nil
}

func (m *Model) compileLoss() *SettingError {
	m.Loss = LossNamed(m.Settings.LossName())
	if m.Loss.Name == "" {
		return settingf("loss", "%q is not %s", m.Settings.Loss, alternatives(LossNames()))
	}
	functions := []experts.Loss{m.Loss.function}
	if m.Loss.Name == Pinball {
		var err *SettingError
		if functions, err = m.Settings.pinballLosses(); err != nil {
			return err
		}
	}
	if err := m.checkLossSettings(); err != nil {
		return err
	}
	if m.Settings.Quantiles != nil {
		m.Form = QuantileForm
	}
	if m.Loss.Labels {
		m.Form = LabelForm
		m.Ranged = false
	}
	for _, raw := range functions {
		objective := Objective{Raw: raw, Learned: raw, Scale: 1}
		if m.Ranged {
			bounded, err := experts.NewBounded(raw, m.Low, m.High)
			if err != nil {
				return settingf("range", "%v", err)
			}
			objective = Objective{Raw: raw, Learned: bounded, Scale: bounded.Scale()}
			m.Clipped = !bounded.Convex()
		}
		m.Objectives = append(m.Objectives, objective)
	}
	return nil
}

func (m *Model) checkLossSettings() *SettingError {
	s, loss := &m.Settings, &m.Loss
	switch {
	case loss.Name != Pinball && s.Tau != nil:
		return settingf("tau", "needs loss pinball, not %s", loss.Name)
	case loss.Name != Pinball && s.Quantiles != nil:
		return settingf("quantiles", "needs loss pinball, not %s", loss.Name)
	case s.Classes != nil && !loss.Probabilities:
		return settingf("classes", "needs loss log or brier, not %s", loss.Name)
	case s.Classes != nil && len(slices.Compact(slices.Sorted(slices.Values(s.Classes)))) != max(len(s.Classes), 2):
		return settingf("classes", "needs two or more different names")
	case m.Ranged && (loss.Probabilities || loss.Labels) && (m.Low != 0 || m.High != 1):
		return settingf("range", "can only be [0, 1] with loss %s", loss.Name)
	}
	return nil
}

func (s *Settings) pinballLosses() ([]experts.Loss, *SettingError) {
	setting := "tau"
	switch {
	case s.Tau != nil && s.Quantiles != nil:
		return nil, settingf("tau", "contradicts quantiles: give one or the other")
	case s.Tau == nil && len(s.Quantiles) == 0:
		return nil, settingf("loss", "pinball needs tau or quantiles")
	case s.Tau == nil:
		setting = "quantiles"
	}
	levels := s.Levels()
	if len(levels) > input.MaxWidth {
		return nil, settingf(setting, "more than %d levels", input.MaxWidth)
	}
	functions := make([]experts.Loss, len(levels))
	for i, tau := range levels {
		if i > 0 && tau <= levels[i-1] {
			return nil, settingf(setting, "levels must increase")
		}
		var err error
		if functions[i], err = experts.Pinball(tau); err != nil {
			return nil, settingf(setting, "%v", err)
		}
	}
	return functions, nil
}

// Levels returns the quantile levels that are forecast, if any.
func (s *Settings) Levels() []float64 {
	if s.Tau != nil {
		return []float64{*s.Tau}
	}
	return s.Quantiles
}
