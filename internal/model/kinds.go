package model

import (
	"slices"
	"strings"
	"time"
)

// Kind says what arrives for a model.
type Kind string

// The kinds of model.
const (
	Series   Kind = "series"
	Ensemble Kind = "ensemble"
	Bandit   Kind = "bandit"
)

// Feedback says what an outcome tells a learner.
type Feedback uint8

const (
	// FullInformation gives the loss of every expert, and less is better.
	FullInformation Feedback = iota + 1
	// BanditFeedback gives only the reward of the arm that was chosen, and more is better.
	BanditFeedback
)

// Traits are the facts about a kind that other code depends on. Ask for a trait, not for the kind's name.
type Traits struct {
	Kind     Kind
	Feedback Feedback
	// TakesAdvice is true if events bring forecasts, for any horizon and from experts that the
	// settings need not name.
	TakesAdvice bool
	// KeyFromRecord is true if an event without a key takes its record's Kafka key. It is false
	// where topics are usually keyed by user, which would make a learner for each user.
	KeyFromRecord bool
	DefaultWindow Duration
}

type kindRow struct {
	Traits
	// settings lists those that this kind accepts and some other kind does not.
	settings []string
	steps    []step
}

var (
	forecastSettings = slices.Concat(forecastParameters(), []string{"loss", "tau", "quantiles", "classes", "experts", "shadows", "settle", "correct", "intervals"})
	forecastSteps    = []step{
		(*Model).compileLoss, (*Model).compileClasses, (*Model).compileOutput, (*Model).compileBuiltins, (*Model).compileRules,
		(*Model).checkSettle, (*Model).compileRefinement,
	}
)

var kinds = []kindRow{
	{
		Traits:   Traits{Kind: Series, Feedback: FullInformation, KeyFromRecord: true, DefaultWindow: Duration(7 * day)},
		settings: slices.Concat(forecastSettings, []string{"horizons"}),
		steps:    slices.Concat(forecastSteps, []step{(*Model).compileHorizons}),
	},
	{
		Traits:   Traits{Kind: Ensemble, Feedback: FullInformation, TakesAdvice: true, KeyFromRecord: true, DefaultWindow: Duration(7 * day)},
		settings: slices.Concat(forecastSettings, []string{"predict_when", "default_outcome"}),
		steps:    slices.Concat(forecastSteps, []step{(*Model).compilePredictWhen, (*Model).compileDefaultOutcome}),
	},
	{
		Traits:   Traits{Kind: Bandit, Feedback: BanditFeedback, DefaultWindow: Duration(time.Hour)},
		settings: []string{"arms", "floor", "default_reward", "rewards", "sticky", "baseline", "values", "learn", "context"},
		steps:    []step{(*Model).checkArms, (*Model).checkValues, (*Model).compileRewards, (*Model).compileAllocation, (*Model).compileContext, (*Model).checkPriorIsKnown},
	},
}

// Kinds lists every kind.
func Kinds() []Kind {
	names := make([]Kind, len(kinds))
	for i, row := range kinds {
		names[i] = row.Kind
	}
	return names
}

// Traits returns those of the kind. For an unknown kind they are all zero.
func (k Kind) Traits() Traits {
	if i := k.row(); i >= 0 {
		return kinds[i].Traits
	}
	return Traits{}
}

// row returns the kind's place in the table, or -1.
func (k Kind) row() int {
	return slices.IndexFunc(kinds, func(row kindRow) bool { return row.Kind == k })
}

// findKind returns the row of the settings' kind, and refuses settings that only other kinds have.
func (s *Settings) findKind() (*kindRow, *SettingError) {
	i := s.Kind.row()
	if s.Kind == "" {
		return nil, settingf("kind", "is required: %s", alternatives(Kinds()))
	}
	if i < 0 {
		return nil, settingf("kind", "%q is not %s", s.Kind, alternatives(Kinds()))
	}
	given, err := givenSettings(*s)
	if err != nil {
		return nil, settingf("kind", "every number in a model must be finite")
	}
	for _, other := range kinds {
		for _, name := range other.settings {
			if given[name] != nil && !slices.Contains(kinds[i].settings, name) {
				return nil, settingf(name, "does not apply to a model of kind %s", s.Kind)
			}
		}
	}
	return &kinds[i], nil
}

// alternatives writes two or more names as "a, b or c".
func alternatives[T ~string](names []T) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = string(name)
	}
	last := len(texts) - 1
	return strings.Join(texts[:last], ", ") + " or " + texts[last]
}
