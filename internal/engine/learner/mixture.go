package learner

import (
	"slices"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
)

// mixture is the policy under full information.
type mixture struct {
	// rules holds the live rule for each objective.
	rules   []aggregator.Rule
	shadows []shadow
	// totals has one for each expert.
	totals []expertTotals
	// drift holds each expert's regret that came from not publishing the rule's latest weights.
	// It is nil until there is some.
	drift []float64
	// corrections holds, likewise, the regret that came from correcting the mix.
	corrections []float64
	// halved marks rules that learn half of the Brier loss, which reaches 2 over classes.
	halved bool
	// ruleID is that of the live rule once the model has had a promotion, and until then 0.
	ruleID uint32
	// tookOver marks rules that began as a shadow. justTookOver is set only during decoding.
	tookOver, justTookOver bool
}

// expertTotals sums the rounds in which one expert was awake.
type expertTotals struct {
	rounds, loss, regret float64
}

// shadow is a rule that is scored beside the live one. liveLoss covers the same rounds as loss.
type shadow struct {
	spec           *model.Rule
	rules          []aggregator.Rule
	rounds         uint64
	loss, liveLoss float64
}

func newMixture(m *model.Model, names []string) (policy, error) {
	rules, err := m.LiveRule().New(len(names), m.PriorFor(names))
	if err != nil {
		return nil, err
	}
	x := &mixture{rules: rules, ruleID: ruleIDOf(m), totals: make([]expertTotals, len(names))}
	for _, spec := range m.Rules[1:] {
		x.shadows = append(x.shadows, newShadow(m, spec, names))
	}
	return x, nil
}

// newShadow gives a shadow that cannot be made for these experts no rules, so that it sits out:
// a shadow must never get an event refused.
func newShadow(m *model.Model, spec *model.Rule, names []string) shadow {
	rules, _ := spec.New(len(names), m.PriorFor(names))
	return shadow{spec: spec, rules: rules}
}

// takesPart reports whether a shadow can predict from, and learn from, this advice.
func (s *shadow) takesPart(a *Advice) bool {
	return s.rules != nil && canLearn(s.spec, a)
}

func (*mixture) elastic(m *model.Model) bool { return m.LiveRule().Elastic }

func (x *mixture) join(m *model.Model, names []string, count int) {
	x.changeRules(m, names, func(rule aggregator.Elastic) {
		for range count {
			rule.Join()
		}
	})
	x.totals = append(x.totals, make([]expertTotals, count)...)
	if x.drift != nil {
		x.drift = append(x.drift, make([]float64, count)...)
	}
	if x.corrections != nil {
		x.corrections = append(x.corrections, make([]float64, count)...)
	}
}

func (x *mixture) remove(m *model.Model, names []string, place int) {
	x.changeRules(m, names, func(rule aggregator.Elastic) { rule.Remove(place) })
	x.totals = slices.Delete(x.totals, place, place+1)
	if x.drift != nil {
		x.drift = slices.Delete(x.drift, place, place+1)
	}
	if x.corrections != nil {
		x.corrections = slices.Delete(x.corrections, place, place+1)
	}
}

// changeRules changes the experts of every rule. A shadow that cannot follow starts afresh.
func (x *mixture) changeRules(m *model.Model, names []string, change func(aggregator.Elastic)) {
	for _, rule := range x.rules {
		change(rule.(aggregator.Elastic))
	}
	for i := range x.shadows {
		s := &x.shadows[i]
		if !s.spec.Elastic || s.rules == nil {
			*s = newShadow(m, s.spec, names)
			continue
		}
		for _, rule := range s.rules {
			change(rule.(aggregator.Elastic))
		}
	}
}

func (x *mixture) meanWeights(dst []float64) {
	weights := make([]float64, len(dst))
	for _, rule := range x.rules {
		rule.Weights(weights, nil)
		for i, weight := range weights {
			dst[i] += input.Saturate(weight) / float64(len(x.rules))
		}
	}
}

// Predict gives weights to p, whose advice Accept has written. If the pinned expert is awake, it
// gets all of the weight.
func (l *Learner) Predict(w *Workspace, p *Prediction, pinned string) {
	m, x, n := w.model, l.policy.(*mixture), len(p.Awake)
	pin := p.AwakePlace(pinned)
	p.Horizon = l.Horizon
	p.Pinned = pin >= 0
	p.choice = noChoice
	p.revision = l.revision
	p.shadows = m.ShadowsFingerprint
	p.weights = sized(p.weights, len(m.Rules)*len(m.Objectives)*n)
	if p.Pinned {
		clear(p.weights)
		for objective := range m.Objectives {
			p.weights[objective*n+pin] = 1
		}
	} else {
		writeWeights(m, p.weights, x.rules, &p.Advice)
	}
	for i := range x.shadows {
		weights := p.weightsOf(m, i+1)
		clear(weights)
		if x.shadows[i].takesPart(&p.Advice) {
			writeWeights(m, weights, x.shadows[i].rules, &p.Advice)
		}
	}
	l.refine(w, p)
}

func writeWeights(m *model.Model, dst []float64, rules []aggregator.Rule, a *Advice) {
	n := len(a.Awake)
	for objective, rule := range rules {
		weigh(dst[objective*n:][:n], rule, a, objective, screens(m, a.Form))
	}
}

// screens reports whether a rule that can is to keep absurd forecasts of this form out of the mix.
// A price ratio is what happened, and so is never absurd.
func screens(m *model.Model, form model.Form) bool {
	return (form == model.NumberForm || form == model.QuantileForm) && !m.Sampled && !m.Loss.PriceRatios
}

func weigh(dst []float64, rule aggregator.Rule, a *Advice, objective int, screened bool) {
	if screener, ok := rule.(aggregator.Screener); ok && screened {
		screener.Screen(dst, a.column(objective), a.mask())
		return
	}
	rule.Weights(dst, a.mask())
}
