package engine

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/weighvane/weighvane/experts"
	"github.com/weighvane/weighvane/internal/engine/formula"
)

// builtin is an expert that the engine runs itself: a forecaster or a formula.
type builtin struct {
	name     []byte
	print    uint32
	settings Expert
	formula  *formula.Formula
}

const defaultHistory = 32

// expertKinds gives the settings that each kind of built-in expert needs, and those it may have.
var expertKinds = map[string]struct{ required, optional []string }{
	"last":           {},
	"mean":           {},
	"constant":       {required: []string{"value"}},
	"moving_average": {required: []string{"window"}},
	"ewma":           {optional: []string{"alpha"}},
	"holt":           {optional: []string{"alpha", "beta"}},
	"seasonal":       {required: []string{"period"}},
	"holt_winters":   {required: []string{"period"}, optional: []string{"alpha", "beta", "gamma"}},
	"autoregression": {optional: []string{"order", "forgetting"}},
	"expr":           {required: []string{"expr"}, optional: []string{"window"}},
}

func (x *Expert) newForecaster() (experts.Forecaster, error) {
	alpha, beta, gamma := valueOr(x.Alpha, 0.3), valueOr(x.Beta, 0.1), valueOr(x.Gamma, 0.2)
	switch x.Kind {
	case "mean":
		return experts.Mean(), nil
	case "constant":
		if math.Abs(*x.Value) > MaxMagnitude {
			return nil, fmt.Errorf("value is beyond ±%g", MaxMagnitude)
		}
		return experts.Constant(*x.Value), nil
	case "moving_average":
		return experts.MovingAverage(*x.Window)
	case "ewma":
		return experts.EWMA(alpha)
	case "holt":
		return experts.Holt(alpha, beta)
	case "seasonal":
		return experts.Seasonal(*x.Period)
	case "holt_winters":
		return experts.HoltWinters(alpha, beta, gamma, *x.Period)
	case "autoregression":
		return experts.Autoregression(valueOr(x.Order, 3), valueOr(x.Forgetting, 0.99))
	default:
		return experts.Last(), nil
	}
}

func (m *model) usesStandardPanel() bool {
	return m.settings.Kind == Series && len(m.settings.Experts) == 0
}

func (m *model) compileBuiltins() *SettingError {
	if m.usesStandardPanel() {
		for _, standard := range experts.Standard() {
			m.builtins = append(m.builtins, builtin{name: []byte(standard.Name)})
		}
		if f := checkPanelSize(len(m.builtins), len(m.heads)); f != nil {
			return settingf("quantiles", "%s", f.Detail)
		}
	}
	names := slices.Sorted(maps.Keys(m.settings.Experts))
	if f := checkRosterSize(names, len(m.heads)); f != nil {
		return settingf("experts", "%s", f.Detail)
	}
	for _, name := range names {
		if err := m.compileBuiltin(name, m.settings.Experts[name]); err != nil {
			return err.under("experts", name)
		}
	}
	forecasts := slices.ContainsFunc(m.builtins, func(b builtin) bool { return b.formula == nil })
	if forecasts && (m.form == labelForm || m.lossName == "log_wealth" || m.settings.Classes != nil) {
		return settingf("loss", "built-in forecasters predict numbers, which do not suit this loss: use kind ensemble, or formulas")
	}
	if m.settings.Kind == Series {
		return m.checkPriorIsKnown()
	}
	return nil
}

func (m *model) compileBuiltin(name string, x Expert) *SettingError {
	if f := checkName("experts", []byte(name)); f != nil {
		return &SettingError{Reason: f.Detail}
	}
	kind, known := expertKinds[x.Kind]
	if !known {
		return settingf("kind", "%q is not one of %s", x.Kind, strings.Join(slices.Sorted(maps.Keys(expertKinds)), ", "))
	}
	given, _ := givenSettings(x) // checkKind has marshalled the whole model
	for _, setting := range kind.required {
		if given[setting] == nil {
			return settingf(setting, "is required by kind %s", x.Kind)
		}
	}
	for _, setting := range slices.Sorted(maps.Keys(given)) {
		if setting != "kind" && !slices.Contains(kind.required, setting) && !slices.Contains(kind.optional, setting) {
			return settingf(setting, "does not apply to kind %s", x.Kind)
		}
	}
	b := builtin{name: []byte(name), print: fingerprint(x), settings: x}
	var err error
	if x.Kind == "expr" {
		window := valueOr(x.Window, defaultHistory)
		if window < 1 || window > maxHistory {
			return settingf("window", "must be from 1 to %d", maxHistory)
		}
		m.historyLength = max(m.historyLength, window)
		if b.formula, err = formula.Compile(x.Expr); err != nil {
			return settingf("expr", "%v", err)
		}
	} else if _, err = x.newForecaster(); err != nil {
		return &SettingError{Reason: err.Error()}
	}
	m.builtins = append(m.builtins, b)
	return nil
}

// newForecasters returns, for each built-in expert, one forecaster per head; nil for formulas.
func (m *model) newForecasters() ([]experts.Forecaster, error) {
	levels := m.settings.levels()
	forecasters := make([]experts.Forecaster, len(m.builtins)*len(m.heads))
	var failures error
	for h := range m.heads {
		var standard []experts.Named
		if m.usesStandardPanel() {
			standard = experts.Standard()
		}
		for i, b := range m.builtins {
			var f experts.Forecaster
			var err error
			switch {
			case b.formula != nil:
				continue
			case standard != nil:
				f = standard[i].Forecaster
			default:
				f, err = b.settings.newForecaster()
			}
			if err == nil && levels != nil && b.settings.Kind != "constant" {
				f, err = experts.Quantile(f, levels[h])
			}
			forecasters[i*len(m.heads)+h], failures = f, errors.Join(failures, err)
		}
	}
	return forecasters, failures
}
