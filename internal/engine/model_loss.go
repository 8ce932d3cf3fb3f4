package engine

import (
	"cmp"
	"math"
	"slices"

	"github.com/weighvane/weighvane/experts"
)

// form says what an expert's forecast is.
type form uint8

const (
	numberForm form = iota
	quantileForm
	classForm
	labelForm
	// lossForm is a round given as φ(z) itself, and armForm a bandit's decision.
	lossForm
	armForm
	formCount
)

// head is one of the losses that a model keeps weights for: the only one, or one per quantile.
type head struct {
	raw experts.Loss
	// learned is raw divided by scale, which is 1 unless the model has a range.
	learned experts.Loss
	scale   float64
}

// scoring is how a model judges forecasts.
type scoring struct {
	lossName string
	// form is numberForm for log and brier, whose rounds may also be in classForm.
	form      form
	heads     []head
	ranged    bool
	low, high float64
	// clipped marks a loss that had to be cut off at 1 and so is not convex.
	clipped bool
}

func (s *scoring) probabilistic() bool { return s.lossName == "log" || s.lossName == "brier" }

func (m *model) compileRange() *SettingError {
	r := m.settings.Range
	if r == nil {
		return nil
	}
	if len(r) != 2 || r[0] >= r[1] || math.Abs(r[0]) > MaxMagnitude || math.Abs(r[1]) > MaxMagnitude {
		return settingf("range", "must be [lo, hi], with lo below hi and neither beyond ±%g", MaxMagnitude)
	}
	m.ranged, m.low, m.high = true, r[0], r[1]
	return nil
}

func (s *Model) lossName() string {
	if s.Loss == "" && (s.Tau != nil || s.Quantiles != nil) {
		return "pinball"
	}
	return cmp.Or(s.Loss, "squared")
}

func (m *model) compileLoss() *SettingError {
	s := &m.settings
	m.lossName = s.lossName()
	losses, err := m.rawLosses()
	if err != nil {
		return err
	}
	switch {
	case m.lossName != "pinball" && s.Tau != nil:
		return settingf("tau", "needs loss pinball, not %s", m.lossName)
	case m.lossName != "pinball" && s.Quantiles != nil:
		return settingf("quantiles", "needs loss pinball, not %s", m.lossName)
	case s.Classes != nil && !m.probabilistic():
		return settingf("classes", "needs loss log or brier, not %s", m.lossName)
	case s.Classes != nil && len(slices.Compact(slices.Sorted(slices.Values(s.Classes)))) != max(len(s.Classes), 2):
		return settingf("classes", "needs two or more different names")
	case m.ranged && (m.probabilistic() || m.form == labelForm) && (m.low != 0 || m.high != 1):
		return settingf("range", "can only be [0, 1] with loss %s", m.lossName)
	}
	m.ranged = m.ranged && m.form != labelForm
	for _, raw := range losses {
		h := head{raw: raw, learned: raw, scale: 1}
		if m.ranged {
			bounded, err := experts.NewBounded(raw, m.low, m.high)
			if err != nil {
				return settingf("range", "%v", err)
			}
			h.learned, h.scale, m.clipped = bounded, bounded.Scale(), !bounded.Convex()
		}
		m.heads = append(m.heads, h)
	}
	return nil
}

func (m *model) rawLosses() ([]experts.Loss, *SettingError) {
	switch m.lossName {
	case "squared", "brier":
		return []experts.Loss{experts.Squared()}, nil
	case "absolute":
		return []experts.Loss{experts.Absolute()}, nil
	case "percentage":
		return []experts.Loss{experts.Percentage()}, nil
	case "log":
		return []experts.Loss{experts.Log()}, nil
	case "log_wealth":
		return []experts.Loss{experts.LogWealth()}, nil
	case "zero_one":
		m.form = labelForm
		return []experts.Loss{mismatch{}}, nil
	case "pinball":
		return m.pinballLosses()
	}
	return nil, settingf("loss", "%q is not squared, absolute, percentage, pinball, log, brier, zero_one or log_wealth", m.lossName)
}

func (m *model) pinballLosses() ([]experts.Loss, *SettingError) {
	s, setting := &m.settings, "tau"
	switch {
	case s.Tau != nil && s.Quantiles != nil:
		return nil, settingf("tau", "contradicts quantiles: give one or the other")
	case s.Tau == nil && len(s.Quantiles) == 0:
		return nil, settingf("loss", "pinball needs tau or quantiles")
	case s.Tau == nil:
		m.form, setting = quantileForm, "quantiles"
	}
	levels := s.levels()
	if len(levels) > maxWidth {
		return nil, settingf(setting, "more than %d levels", maxWidth)
	}
	losses := make([]experts.Loss, len(levels))
	for i, tau := range levels {
		if i > 0 && tau <= levels[i-1] {
			return nil, settingf(setting, "levels must increase")
		}
		var err error
		if losses[i], err = experts.Pinball(tau); err != nil {
			return nil, settingf(setting, "%v", err)
		}
	}
	return losses, nil
}

// levels returns the quantile levels that are forecast, if any.
func (s *Model) levels() []float64 {
	if s.Tau != nil {
		return []float64{*s.Tau}
	}
	return s.Quantiles
}

// mismatch is the 0/1 loss on labels, which a round numbers.
type mismatch struct{}

func (mismatch) Slope(_, _ float64) float64 { return 0 }

func (mismatch) Value(forecast, outcome float64) float64 {
	if forecast == outcome {
		return 0
	}
	return 1
}

// given is the loss of a round whose "forecasts" are already losses.
type given struct{}

func (given) Slope(_, _ float64) float64    { return 1 }
func (given) Value(loss, _ float64) float64 { return loss }
