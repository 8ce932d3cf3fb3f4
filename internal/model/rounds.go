package model

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weighvane/weighvane/internal/engine/input"
)

// PredictWhen says when a round is predicted without a predict event. A part that is 0 is left out.
type PredictWhen struct {
	Experts int      `json:"experts,omitempty"`
	After   Duration `json:"after,omitempty"`
}

// Fallback returns the model of events that name none. There may be no such model.
func (models Models) Fallback() string {
	for _, name := range slices.Sorted(maps.Keys(models)) {
		if len(models) == 1 || models[name].Default {
			return name
		}
	}
	return "default"
}

// ShortestWait returns the least time after which something happens to a round by itself.
func (s *Settings) ShortestWait() Duration {
	shortest := valueOr(s.Window, s.Kind.Traits().DefaultWindow)
	for _, wait := range []Duration{s.Settle, valueOr(s.PredictWhen, PredictWhen{}).After} {
		if wait > 0 {
			shortest = min(shortest, wait)
		}
	}
	return shortest
}

func (m *Model) compilePredictWhen() *SettingError {
	if m.Settings.PredictWhen == nil {
		return nil
	}
	m.PredictWhen = *m.Settings.PredictWhen
	switch when := m.PredictWhen; {
	case when == PredictWhen{}:
		return settingf("predict_when", "needs experts, after or both, as in {experts: 5, after: 2m}")
	case when.Experts < 0 || when.Experts > input.MaxExperts:
		return settingf("experts", "must be from 1 to %d", input.MaxExperts).under("predict_when")
	case when.After != 0 && when.After.Millis() <= 0:
		return settingf("after", "must be at least 1ms").under("predict_when")
	case when.After >= m.Window:
		return settingf("after", "must be shorter than window (%s), or the round would expire first", m.Window).under("predict_when")
	}
	return nil
}

func (m *Model) checkSettle() *SettingError {
	switch s := &m.Settings; {
	case s.Settle == 0:
	case s.Settle.Millis() <= 0:
		return settingf("settle", "must be at least 1ms")
	case s.Idle != 0 && s.Idle < 2*m.Window+s.Settle:
		return settingf("idle", "must be at least twice window (%s) plus settle (%s)", m.Window, s.Settle)
	}
	return nil
}

// compileDefaultOutcome reads the setting as the value of an event is read.
func (m *Model) compileDefaultOutcome() *SettingError {
	text := m.Settings.DefaultOutcome
	if text == "" {
		return nil
	}
	m.DefaultOutcome = input.Datum{Shape: input.Text, Text: []byte(text)}
	truth := slices.Index([]string{"false", "true"}, strings.ToLower(text))
	number, err := strconv.ParseFloat(text, 64)
	switch {
	case err == nil && !strings.ContainsAny(text, "nNxX"):
		m.DefaultOutcome.Shape, m.DefaultOutcome.Number = input.Number, number
	case truth >= 0 && !slices.Contains(m.Settings.Classes, text):
		m.DefaultOutcome = input.Datum{Shape: input.Number, Number: float64(truth)}
	}
	if fault := m.CheckOutcome(&m.DefaultOutcome); fault != nil {
		return settingf("default_outcome", "%s", fault.Problem)
	}
	if m.Form == NumberForm && !m.Loss.Probabilities && m.Clamp(number) != number {
		return settingf("default_outcome", "%s is outside range", text)
	}
	return nil
}
