package model

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/weighvane/weighvane/aggregator"
)

// MaxShadows limits the shadows of one model.
const MaxShadows = 16

// Rule makes the live rule, or one shadow, for each learner.
type Rule struct {
	// Label is a shadow's name.
	Label       string
	Name        aggregator.Name
	Fingerprint uint32
	// ID, unlike Fingerprint, is the same however the rule's defaults are spelled.
	ID uint32
	// Elastic is true if experts may join, leave and sleep.
	Elastic bool
	// Simplex is true if the weights are probabilities.
	Simplex bool
	// AtPublished is true if the rule learns from the gradient at the published prediction, as
	// delayed gradient methods do. The others score a late round with the weights they have now.
	AtPublished bool
	// options holds one list for each objective.
	options [][]aggregator.Option
}

// LiveRule returns the rule whose weights are published.
func (m *Model) LiveRule() *Rule { return m.Rules[0] }

func (m *Model) compileRules() *SettingError {
	live, err := m.compileRule(m.Settings.Learning)
	if err != nil {
		return err
	}
	m.Rules = []*Rule{live}
	if !live.Elastic && len(m.Builtins) > 0 && m.TakesAdvice {
		return settingf("experts", "built-in experts sleep until they have history, which rule %s cannot allow in an ensemble", live.Name)
	}
	if len(m.Settings.Shadows) > MaxShadows {
		return settingf("shadows", "more than %d", MaxShadows)
	}
	m.ShadowsFingerprint = m.Settings.Shadows.fingerprint()
	for _, label := range slices.Sorted(maps.Keys(m.Settings.Shadows)) {
		learning := m.Settings.Shadows[label]
		learning.Rule = cmp.Or(learning.Rule, label)
		shadow, err := m.compileRule(learning)
		if err != nil {
			return err.under("shadows", label)
		}
		shadow.Label = label
		m.Rules = append(m.Rules, shadow)
	}
	return nil
}

// RuleName returns the rule that is set, or else the default.
func (l *Learning) RuleName() aggregator.Name {
	return cmp.Or(aggregator.Name(l.Rule), aggregator.Auto)
}

func (l *Learning) usesGradient() bool { return valueOr(l.Gradient, l.RuleName().UsesGradient()) }

// canonical rewrites settings that are another way to say something that the aggregator offers.
func (l Learning) canonical() Learning {
	if l.Regularizer == "qnorm" && l.Q == nil {
		l.Regularizer = "euclidean" // Q is the identity
	}
	name := l.RuleName()
	if (name == aggregator.OGD || name == aggregator.OGDStrong) && l.Regularizer == "euclidean" {
		l.Regularizer = ""
	}
	switch {
	case name != aggregator.OGD || l.Regularizer != "":
	case l.Domain == "simplex":
		l.Domain = ""
	case l.Domain != "" && l.Alpha == nil:
		l.Rule = string(aggregator.MirrorDescent)
		l.Regularizer = "euclidean"
	}
	return l
}

func (m *Model) compileRule(l Learning) (*Rule, *SettingError) {
	id := l.ruleID()
	l = l.canonical()
	name := l.RuleName()
	if !slices.Contains(aggregator.Names(), name) {
		return nil, settingf("rule", "%q is not one of %v", name, aggregator.Names())
	}
	rule := &Rule{
		Name:        name,
		Fingerprint: l.fingerprint(),
		ID:          id,
		Simplex:     name != aggregator.Ridge && (l.Domain == "" || l.Domain == "simplex"),
		AtPublished: name != aggregator.Auto && l.usesGradient(),
	}
	mixes := !m.Sampled && m.Form != LabelForm
	switch {
	case name == aggregator.Ridge && m.Loss.Name != Squared:
		return nil, settingf("rule", "ridge needs loss squared, not %s", m.Loss.Name)
	case !rule.Simplex && (!mixes || m.Loss.Probabilities):
		return nil, settingf("rule", "the weights of this rule are not probabilities, which this loss or output needs")
	case !mixes && valueOr(l.Gradient, false):
		return nil, settingf("gradient", "there is no mix to take a gradient at with output sample or loss zero_one")
	}
	for _, objective := range m.Objectives {
		rule.options = append(rule.options, slices.Clip(append(l.options(), aggregator.WithLoss(objective.Learned))))
	}
	example, err := m.exampleOf(rule, l.Q)
	if wrong, ok := errors.AsType[*aggregator.OptionError](err); ok {
		return nil, settingf(wrong.Option, "%s", wrong.Reason)
	}
	if err != nil {
		return nil, settingf("rule", "%v", err)
	}
	_, rule.Elastic = example.(aggregator.Elastic)
	return rule, nil
}

// exampleOf makes the rule for a plausible number of experts, which shows whether its options fit together.
func (m *Model) exampleOf(rule *Rule, q [][]float64) (aggregator.Rule, error) {
	names := slices.Sorted(maps.Keys(m.Settings.Prior))
	experts := len(m.Builtins)
	if m.TakesAdvice {
		experts = cmp.Or(len(q), max(len(names), 2))
	}
	example, err := rule.newFor(0, experts, nil)
	if err == nil && len(names) > 0 && q == nil {
		_, err = rule.newFor(0, len(names), m.PriorFor(names))
	}
	return example, err
}

func (r *Rule) newFor(objective, experts int, prior []float64) (aggregator.Rule, error) {
	options := r.options[objective]
	if prior != nil {
		options = append(options, aggregator.WithPrior(prior))
	}
	return aggregator.New(r.Name, experts, options...)
}

// New makes one aggregator for each of the model's objectives. A nil prior means even weights.
func (r *Rule) New(experts int, prior []float64) ([]aggregator.Rule, error) {
	rules := make([]aggregator.Rule, len(r.options))
	for objective := range rules {
		var err error
		if rules[objective], err = r.newFor(objective, experts, prior); err != nil {
			return nil, err
		}
	}
	return rules, nil
}
