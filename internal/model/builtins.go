package model

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/weighvane/weighvane/experts"
	"github.com/weighvane/weighvane/internal/engine/formula"
	"github.com/weighvane/weighvane/internal/engine/input"
)

// How many outcomes a formula can see.
const (
	defaultHistory = 32
	maxHistory     = 10_000
)

// Builtin is an expert that the engine runs itself: a forecaster or a formula.
type Builtin struct {
	Name        []byte
	Fingerprint uint32
	// Formula is nil for a forecaster. History is the number of outcomes that it sees.
	Formula *formula.Formula
	History int

	settings Expert
}

type expertKind struct {
	required, optional []string
	// forecaster is nil for formulas.
	forecaster func(*Expert) (experts.Forecaster, error)
}

var expertKinds = map[string]expertKind{
	"last":     {forecaster: func(*Expert) (experts.Forecaster, error) { return experts.Last(), nil }},
	"mean":     {forecaster: func(*Expert) (experts.Forecaster, error) { return experts.Mean(), nil }},
	"constant": {required: []string{"value"}, forecaster: (*Expert).constant},
	"moving_average": {
		required:   []string{"window"},
		forecaster: func(x *Expert) (experts.Forecaster, error) { return experts.MovingAverage(*x.Window) },
	},
	"ewma": {
		optional:   []string{"alpha"},
		forecaster: func(x *Expert) (experts.Forecaster, error) { return experts.EWMA(x.alpha()) },
	},
	"holt": {
		optional:   []string{"alpha", "beta"},
		forecaster: func(x *Expert) (experts.Forecaster, error) { return experts.Holt(x.alpha(), x.beta()) },
	},
	"seasonal": {
		required:   []string{"period"},
		forecaster: func(x *Expert) (experts.Forecaster, error) { return experts.Seasonal(*x.Period) },
	},
	"holt_winters": {
		required: []string{"period"},
		optional: []string{"alpha", "beta", "gamma"},
		forecaster: func(x *Expert) (experts.Forecaster, error) {
			return experts.HoltWinters(x.alpha(), x.beta(), valueOr(x.Gamma, 0.2), *x.Period)
		},
	},
	"autoregression": {
		optional: []string{"order", "forgetting"},
		forecaster: func(x *Expert) (experts.Forecaster, error) {
			return experts.Autoregression(valueOr(x.Order, 3), valueOr(x.Forgetting, 0.99))
		},
	},
	"expr": {required: []string{"expr"}, optional: []string{"window"}},
}

func (x *Expert) alpha() float64 { return valueOr(x.Alpha, 0.3) }
func (x *Expert) beta() float64  { return valueOr(x.Beta, 0.1) }

func (x *Expert) constant() (experts.Forecaster, error) {
	if math.Abs(*x.Value) > input.MaxMagnitude {
		return nil, fmt.Errorf("value is beyond ±%g", input.MaxMagnitude)
	}
	return experts.Constant(*x.Value), nil
}

// OnlyBuiltins reports whether all of a model's forecasts come from its built-in experts.
func (t *Traits) OnlyBuiltins() bool { return t.Feedback == FullInformation && !t.TakesAdvice }

func (m *Model) usesStandardPanel() bool { return m.OnlyBuiltins() && len(m.Settings.Experts) == 0 }

func (m *Model) compileBuiltins() *SettingError {
	if m.usesStandardPanel() {
		for _, standard := range experts.Standard() {
			m.Builtins = append(m.Builtins, Builtin{Name: []byte(standard.Name)})
		}
		if f := input.CheckAdviceSize(len(m.Builtins), len(m.Objectives)); f != nil {
			return settingf("quantiles", "%s", f.Detail)
		}
	}
	names := slices.Sorted(maps.Keys(m.Settings.Experts))
	if f := input.CheckRosterSize(names, len(m.Objectives)); f != nil {
		return settingf("experts", "%s", f.Detail)
	}
	for _, name := range names {
		if err := m.compileBuiltin(name, m.Settings.Experts[name]); err != nil {
			return err.under("experts", name)
		}
	}
	hasForecaster := slices.ContainsFunc(m.Builtins, func(b Builtin) bool { return b.Formula == nil })
	if hasForecaster && (m.Loss.Labels || m.Loss.PriceRatios || m.Settings.Classes != nil) {
		return settingf("loss", "built-in forecasters predict numbers, which do not suit this loss: use kind ensemble, or formulas")
	}
	if m.OnlyBuiltins() {
		return m.checkPriorIsKnown()
	}
	return nil
}

func (m *Model) compileBuiltin(name string, x Expert) *SettingError {
	if f := input.CheckName("experts", []byte(name)); f != nil {
		return &SettingError{Reason: f.Detail}
	}
	kind, known := expertKinds[x.Kind]
	if !known {
		return settingf("kind", "%q is not one of %s", x.Kind, strings.Join(slices.Sorted(maps.Keys(expertKinds)), ", "))
	}
	if err := kind.check(x); err != nil {
		return err
	}
	b := Builtin{Name: []byte(name), Fingerprint: x.fingerprint(), settings: x}
	if kind.forecaster == nil {
		if err := b.compileFormula(); err != nil {
			return err
		}
	} else if _, err := kind.forecaster(&x); err != nil {
		return &SettingError{Reason: err.Error()}
	}
	m.HistoryLength = max(m.HistoryLength, b.History)
	m.Builtins = append(m.Builtins, b)
	return nil
}

func (kind expertKind) check(x Expert) *SettingError {
	given, _ := givenSettings(x) // findKind has marshalled the whole model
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
	return nil
}

func (b *Builtin) compileFormula() *SettingError {
	b.History = valueOr(b.settings.Window, defaultHistory)
	if b.History < 1 || b.History > maxHistory {
		return settingf("window", "must be from 1 to %d", maxHistory)
	}
	var err error
	if b.Formula, err = formula.Compile(b.settings.Expr); err != nil {
		return settingf("expr", "%v", err)
	}
	return nil
}

// NewForecasters returns, for each built-in expert in turn, one forecaster for each objective.
// Those of formulas are nil.
func (m *Model) NewForecasters() ([]experts.Forecaster, error) {
	levels := m.Settings.Levels()
	forecasters := make([]experts.Forecaster, len(m.Builtins)*len(m.Objectives))
	var failures error
	for objective := range m.Objectives {
		var standard []experts.Named
		if m.usesStandardPanel() {
			standard = experts.Standard()
		}
		for i := range m.Builtins {
			b := &m.Builtins[i]
			var f experts.Forecaster
			var err error
			switch {
			case b.Formula != nil:
				continue
			case standard != nil:
				f = standard[i].Forecaster
			default:
				f, err = expertKinds[b.settings.Kind].forecaster(&b.settings)
			}
			if err == nil && levels != nil && b.settings.Kind != "constant" {
				f, err = experts.Quantile(f, levels[objective])
			}
			forecasters[i*len(m.Objectives)+objective] = f
			failures = errors.Join(failures, err)
		}
	}
	return forecasters, failures
}
