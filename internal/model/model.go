// Package model turns a model's settings into a checked Model. It has the tables of kinds, losses
// and rule parameters, and says which forecasts and outcomes suit a model. It holds no learned state.
package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/weighvane/weighvane/internal/engine/bandit"
	"github.com/weighvane/weighvane/internal/engine/forecast"
	"github.com/weighvane/weighvane/internal/engine/input"
)

const defaultMaxRounds = 10_000_000

// Model is a model's settings, checked and with their defaults filled in. It never changes.
type Model struct {
	Name     string
	Settings Settings
	Traits

	Publishes Publishes
	Window    Duration
	MaxRounds uint64
	// Ranged is true if numbers are clamped to [Low, High].
	Ranged    bool
	Low, High float64

	// Only for models with full information:

	Loss Loss
	// Form is NumberForm for a probabilistic loss, although its rounds may also be in ClassForm.
	Form       Form
	Objectives []Objective
	// Clipped marks a loss that had to be cut off at 1 and so is not convex.
	Clipped bool
	// Sampled is true if one expert is drawn, in place of a mix.
	Sampled bool
	// Rules holds the live rule, then the shadows in order of name.
	Rules []*Rule
	// ShadowsFingerprint changes whenever the shadows do.
	ShadowsFingerprint uint32
	// Promotion is set by the engine, before any use, if the live rule was once a shadow.
	Promotion *Promotion
	Builtins  []Builtin
	// HistoryLength is how many outcomes the formulas can see.
	HistoryLength int
	PredictWhen   PredictWhen
	// DefaultOutcome is Absent unless a round without an outcome is to get one.
	DefaultOutcome input.Datum
	// Refinement is nil unless predictions get a correction or intervals.
	Refinement *forecast.Settings
	// Horizons is how many values ahead a series predicts. With 0 it predicts the next, at horizon 0.
	Horizons int
	// classNumbers has the number that each class's name spells, or NaN. positionsAmbiguous is set if
	// one of those is also the position of another class.
	classNumbers       []float64
	positionsAmbiguous bool

	// Only for models with bandit feedback:

	Allocation bandit.Config
	// DefaultReward is the reward of a decision that gets none, unless those are skipped.
	DefaultReward float64
	// ContextPlaces gives each listed feature's place. ContextFingerprint changes with the list.
	ContextPlaces      map[string]int
	ContextFingerprint uint32
}

// Publishes says what a model publishes besides its predictions.
type Publishes struct {
	Weights, Scores, Losses, Exposure bool
}

// Compile checks every model, and returns them in order of name. The error is a *SettingError for
// the first setting that is wrong or contradicts another.
func (models Models) Compile() ([]*Model, error) {
	compiled := make([]*Model, 0, len(models))
	for _, name := range slices.Sorted(maps.Keys(models)) {
		if !isModelName(name) {
			return nil, settingf(name, "a model's name is 1 to %d letters, digits, '_', '-' or '.'", input.MaxNameBytes)
		}
		m := &Model{Name: name, Settings: models[name]}
		if err := m.compile(); err != nil {
			return nil, err.under(name)
		}
		compiled = append(compiled, m)
	}
	return compiled, nil
}

// Check returns the error that Compile would.
func (models Models) Check() error {
	_, err := models.Compile()
	return err
}

// Model names are narrow because they become parts of stored names, routes and labels.
func isModelName(name string) bool {
	return strings.Trim(name, ".") != "" && len(name) <= input.MaxNameBytes && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r)
	})
}

// step checks some of a model's settings and fills in what follows from them.
type step func(*Model) *SettingError

var commonSteps = []step{(*Model).compilePublish, (*Model).compileWindow, (*Model).checkPrior, (*Model).compileRange}

func (m *Model) compile() *SettingError {
	row, err := m.Settings.findKind()
	if err != nil {
		return err
	}
	m.Traits = row.Traits
	for _, step := range slices.Concat(commonSteps, row.steps) {
		if err := step(m); err != nil {
			return err
		}
	}
	return nil
}

func (m *Model) compilePublish() *SettingError {
	for _, part := range valueOr(m.Settings.Publish, []string{"weights", "scores"}) {
		switch part {
		case "weights":
			m.Publishes.Weights = true
		case "scores":
			m.Publishes.Scores = true
		case "losses":
			if m.Feedback != FullInformation {
				return settingf("publish", "a %s sees no losses to publish", m.Kind)
			}
			m.Publishes.Scores = true
			m.Publishes.Losses = true
		case "exposure":
			if m.Feedback != BanditFeedback {
				return settingf("publish", "only a bandit has exposure to publish")
			}
			m.Publishes.Scores = true
			m.Publishes.Exposure = true
		default:
			return settingf("publish", "%q is not weights, scores, losses or exposure", part)
		}
	}
	return nil
}

func (m *Model) compileWindow() *SettingError {
	m.Window = valueOr(m.Settings.Window, m.DefaultWindow)
	if m.Window.Millis() <= 0 {
		return settingf("window", "must be at least 1ms")
	}
	// An id is remembered for up to two windows, and its learner must outlive it.
	if idle := m.Settings.Idle; idle != 0 && idle < max(2*m.Window, m.Settings.Sticky) {
		return settingf("idle", "must be at least twice window (%s) and at least sticky", m.Window)
	}
	limit := valueOr(m.Settings.MaxRounds, defaultMaxRounds)
	if limit < 1 {
		return settingf("max_rounds", "must be at least 1")
	}
	m.MaxRounds = uint64(limit)
	return nil
}

func (s *Settings) output() string { return cmp.Or(s.Output, "mix") }

func (m *Model) compileOutput() *SettingError {
	switch m.Settings.output() {
	case "mix":
	case "sample":
		m.Sampled = true
	default:
		return settingf("output", "%q is not mix or sample", m.Settings.Output)
	}
	if m.Sampled && m.Form == QuantileForm {
		return settingf("output", "sample contradicts quantiles, which have weights for each level")
	}
	return nil
}

// Knows reports whether the settings name this arm or built-in expert.
func (m *Model) Knows(name string) bool {
	return slices.Contains(m.Settings.Arms, name) ||
		slices.ContainsFunc(m.Builtins, func(b Builtin) bool { return string(b.Name) == name })
}
