package model

import (
	"fmt"
	"strings"
)

// Models holds the settings of every model, by name.
type Models map[string]Settings

// Settings are one model's, as the user wrote them: what is unset takes its default.
// Their JSON form is stored with each checkpoint.
type Settings struct {
	Kind     Kind `json:"kind"`
	Learning `yaml:",inline"`

	Loss      string    `json:"loss,omitempty"`
	Tau       *float64  `json:"tau,omitempty"`
	Quantiles []float64 `json:"quantiles,omitempty"`
	Classes   []string  `json:"classes,omitempty"`
	Range     []float64 `json:"range,omitempty"`

	Correct   bool      `json:"correct,omitempty"`
	Intervals []float64 `json:"intervals,omitempty"`
	Horizons  *int      `json:"horizons,omitempty"`

	Output string `json:"output,omitempty"`
	// Publish is nil for the default; an empty list publishes only predictions.
	Publish   *[]string `json:"publish,omitempty"`
	RedisView bool      `json:"redis_view,omitempty"`

	Window    *Duration `json:"window,omitempty"`
	Idle      Duration  `json:"idle,omitempty"`
	MaxRounds *int      `json:"max_rounds,omitempty"`

	PredictWhen    *PredictWhen `json:"predict_when,omitempty"`
	Settle         Duration     `json:"settle,omitempty"`
	DefaultOutcome string       `json:"default_outcome,omitempty"`

	// These follow from settings outside the model's block. Default marks the model of events that
	// name none, and Sourced one that a source feeds.
	Default bool `json:"default,omitempty" setting:"derived"`
	Sourced bool `json:"sourced,omitempty" setting:"derived"`

	Experts map[string]Expert  `json:"experts,omitempty"`
	Prior   map[string]float64 `json:"prior,omitempty"`
	Shadows Shadows            `json:"shadows,omitempty"`
	Seed    int64              `json:"seed,omitempty"`
	// Fields maps an event's field to its path in an existing topic. The decoder checks and uses it.
	Fields map[string]string `json:"fields,omitempty"`

	Arms          []string           `json:"arms,omitempty"`
	Floor         *float64           `json:"floor,omitempty"`
	DefaultReward DefaultReward      `json:"default_reward,omitempty"`
	Rewards       string             `json:"rewards,omitempty"`
	Sticky        Duration           `json:"sticky,omitempty"`
	Baseline      string             `json:"baseline,omitempty"`
	Values        map[string]Payload `json:"values,omitempty"`
	Learn         string             `json:"learn,omitempty"`
	Context       []string           `json:"context,omitempty"`
}

// Learning names a rule and its parameters.
type Learning struct {
	Rule        string      `json:"rule,omitempty"`
	Eta         *float64    `json:"eta,omitempty"`
	Alpha       *float64    `json:"alpha,omitempty"`
	Lambda      *float64    `json:"lambda,omitempty"`
	Mu          *float64    `json:"mu,omitempty"`
	HalfLife    *float64    `json:"half_life,omitempty"`
	Gradient    *bool       `json:"gradient,omitempty"`
	Regularizer string      `json:"regularizer,omitempty"`
	Domain      string      `json:"domain,omitempty"`
	Radius      *float64    `json:"radius,omitempty"`
	P           *float64    `json:"p,omitempty"`
	Q           [][]float64 `json:"q,omitempty"`
}

// Shadows holds, by name, the rules that are scored beside the live one.
type Shadows map[string]Learning

// Expert is a built-in expert's settings.
type Expert struct {
	Kind       string   `json:"kind"`
	Value      *float64 `json:"value,omitempty"`
	Window     *int     `json:"window,omitempty"`
	Alpha      *float64 `json:"alpha,omitempty"`
	Beta       *float64 `json:"beta,omitempty"`
	Gamma      *float64 `json:"gamma,omitempty"`
	Period     *int     `json:"period,omitempty"`
	Order      *int     `json:"order,omitempty"`
	Forgetting *float64 `json:"forgetting,omitempty"`
	Expr       string   `json:"expr,omitempty"`
}

// SettingError says which setting is wrong and why.
type SettingError struct {
	// Path leads from the models block to the setting, such as load, experts, weekly, period.
	Path   []string
	Reason string
}

func (e *SettingError) Error() string { return strings.Join(e.Path, ".") + ": " + e.Reason }

func settingf(name, format string, args ...any) *SettingError {
	return &SettingError{Path: []string{name}, Reason: fmt.Sprintf(format, args...)}
}

func (e *SettingError) under(parents ...string) *SettingError {
	return &SettingError{Path: append(parents, e.Path...), Reason: e.Reason}
}

func valueOr[T any](setting *T, fallback T) T {
	if setting == nil {
		return fallback
	}
	return *setting
}
