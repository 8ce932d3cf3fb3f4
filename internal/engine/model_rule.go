package engine

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/weighvane/weighvane/aggregator"
)

// ruleSpec makes the live rule, or one shadow, for each learner.
type ruleSpec struct {
	// label is a shadow's name.
	label string
	name  aggregator.Name
	print uint32
	// options holds one list for each head.
	options [][]aggregator.Option
	elastic bool
	// simplex marks weights that are probabilities.
	simplex bool
	// atPlayed marks a rule that learns from the gradient at the published prediction, as delayed
	// gradient methods do. The others judge a late round by the weights they have now.
	atPlayed bool
}

func (m *model) compileRules() *SettingError {
	live, err := m.compileRule(m.settings.Learning)
	if err != nil {
		return err
	}
	m.rules = []*ruleSpec{live}
	if !live.elastic && len(m.builtins) > 0 && m.settings.Kind == Ensemble {
		return settingf("experts", "built-in experts sleep until they have history, which rule %s cannot allow in an ensemble", live.name)
	}
	if len(m.settings.Shadows) > maxShadows {
		return settingf("shadows", "more than %d", maxShadows)
	}
	m.shadowsPrint = fingerprint(m.settings.Shadows)
	for _, label := range slices.Sorted(maps.Keys(m.settings.Shadows)) {
		learning := m.settings.Shadows[label]
		learning.Rule = cmp.Or(learning.Rule, label)
		shadow, err := m.compileRule(learning)
		if err != nil {
			return err.under("shadows", label)
		}
		shadow.label = label
		m.rules = append(m.rules, shadow)
	}
	return nil
}

func (l *Learning) ruleName() aggregator.Name {
	return cmp.Or(aggregator.Name(l.Rule), aggregator.Auto)
}

func (l *Learning) usesGradient() bool { return valueOr(l.Gradient, l.ruleName().UsesGradient()) }

// plain restates settings that are another way to say what the aggregator offers.
func (l Learning) plain() Learning {
	if l.Regularizer == "qnorm" && l.Q == nil {
		l.Regularizer = "euclidean" // Q is the identity
	}
	name := l.ruleName()
	if (name == aggregator.OGD || name == aggregator.OGDStrong) && l.Regularizer == "euclidean" {
		l.Regularizer = ""
	}
	switch {
	case name != aggregator.OGD || l.Regularizer != "":
	case l.Domain == "simplex":
		l.Domain = ""
	case l.Domain != "" && l.Alpha == nil:
		l.Rule, l.Regularizer = string(aggregator.MirrorDescent), "euclidean"
	}
	return l
}

func (m *model) compileRule(l Learning) (*ruleSpec, *SettingError) {
	l = l.plain()
	name := l.ruleName()
	if !slices.Contains(aggregator.Names(), name) {
		return nil, settingf("rule", "%q is not one of %v", name, aggregator.Names())
	}
	spec := &ruleSpec{
		name: name, print: fingerprint(l),
		simplex:  name != aggregator.Ridge && (l.Domain == "" || l.Domain == "simplex"),
		atPlayed: name != aggregator.Auto && l.usesGradient(),
	}
	mixes := !m.sampled && m.form != labelForm
	switch {
	case name == aggregator.Ridge && m.lossName != "squared":
		return nil, settingf("rule", "ridge needs loss squared, not %s", m.lossName)
	case !spec.simplex && (!mixes || m.probabilistic()):
		return nil, settingf("rule", "the weights of this rule are not probabilities, which this loss or output needs")
	case !mixes && valueOr(l.Gradient, false):
		return nil, settingf("gradient", "there is no mix to take a gradient at with output sample or loss zero_one")
	}
	for _, h := range m.heads {
		spec.options = append(spec.options, slices.Clip(append(l.options(), aggregator.WithLoss(h.learned))))
	}
	// A trial rule shows whether the options fit together.
	names := slices.Sorted(maps.Keys(m.settings.Prior))
	experts := cmp.Or(len(l.Q), max(len(names), 2))
	if m.settings.Kind == Series {
		experts = len(m.builtins)
	}
	rule, err := spec.newRule(0, experts, nil)
	if err == nil && len(names) > 0 && l.Q == nil {
		_, err = spec.newRule(0, len(names), m.priorFor(names))
	}
	if wrong, ok := errors.AsType[*aggregator.OptionError](err); ok {
		return nil, settingf(wrong.Option, "%s", wrong.Reason)
	} else if err != nil {
		return nil, settingf("rule", "%v", err)
	}
	_, spec.elastic = rule.(aggregator.Elastic)
	return spec, nil
}

func (l *Learning) options() []aggregator.Option {
	var options []aggregator.Option
	for _, number := range []struct {
		value *float64
		with  func(float64) aggregator.Option
	}{
		{l.Eta, aggregator.WithEta}, {l.Alpha, aggregator.WithAlpha}, {l.Lambda, aggregator.WithLambda},
		{l.Mu, aggregator.WithMu}, {l.HalfLife, aggregator.WithHalfLife}, {l.Radius, aggregator.WithRadius},
		{l.P, aggregator.WithP},
	} {
		if number.value != nil {
			options = append(options, number.with(*number.value))
		}
	}
	if l.Gradient != nil {
		options = append(options, aggregator.WithGradient(*l.Gradient))
	}
	if l.Regularizer != "" {
		options = append(options, aggregator.WithRegularizer(l.Regularizer))
	}
	if l.Domain != "" {
		options = append(options, aggregator.WithDomain(l.Domain))
	}
	if l.Q != nil {
		options = append(options, aggregator.WithQ(l.Q))
	}
	return options
}

func (spec *ruleSpec) newRule(head, experts int, prior []float64) (aggregator.Rule, error) {
	options := spec.options[head]
	if prior != nil {
		options = append(options, aggregator.WithPrior(prior))
	}
	return aggregator.New(spec.name, experts, options...)
}

// newRules makes one rule for each head.
func (spec *ruleSpec) newRules(experts int, prior []float64) ([]aggregator.Rule, error) {
	rules := make([]aggregator.Rule, len(spec.options))
	for h := range rules {
		var err error
		if rules[h], err = spec.newRule(h, experts, prior); err != nil {
			return nil, err
		}
	}
	return rules, nil
}
