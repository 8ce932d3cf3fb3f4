package learner

import (
	"cmp"
	"slices"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/model"
)

// A mixture starts with one number: these flags, and above them the live rule's ID. In version 1 it is 0 or 1.
const (
	halvedFlag = 1 << iota
	tookOverFlag
	ruleIDUnit
)

func (x *mixture) encode(w *codec.Writer) {
	header := uint64(x.ruleID) * ruleIDUnit
	if x.halved {
		header |= halvedFlag
	}
	if x.tookOver {
		header |= tookOverFlag
	}
	w.Uint(header)
	for _, t := range x.totals {
		w.Float(t.rounds)
		w.Float(t.loss)
		w.Float(t.regret)
	}
	w.Bool(x.drift != nil)
	w.Floats(x.drift)
	encodeRules(w, x.rules)
	w.Len(len(x.shadows))
	for _, s := range x.shadows {
		w.Text(s.spec.Label)
		w.Uint(uint64(s.spec.Fingerprint))
		w.Uint(s.rounds)
		w.Float(s.loss)
		w.Float(s.liveLoss)
		encodeRules(w, s.rules)
	}
}

func decodeMixture(r *codec.Reader, m *model.Model, names []string) policy {
	header := r.Uint()
	x := &mixture{
		halved: header&halvedFlag != 0, tookOver: header&tookOverFlag != 0, ruleID: ruleIDOf(m), totals: make([]expertTotals, len(names)),
	}
	r.Require(m.Promotion != nil || header < tookOverFlag)
	for i := range x.totals {
		x.totals[i] = expertTotals{rounds: r.Float(), loss: r.Float(), regret: r.Float()}
	}
	if r.Bool() {
		x.drift = make([]float64, len(names))
		r.Floats(x.drift)
	}
	if m.Promotion != nil {
		if stored := cmp.Or(uint32(header/ruleIDUnit), m.Promotion.FirstRule); stored != x.ruleID {
			x.takeOver(r, m, names, stored)
			return x
		}
	}
	x.rules = decodeRules(r, m.LiveRule(), len(names))
	r.Require(x.rules != nil)
	x.shadows = decodeShadows(r, m, names)
	return x
}

// decodeShadows returns the model's shadows. Stored ones that it no longer has, or has with other
// settings, are dropped, and the rest start afresh.
func decodeShadows(r *codec.Reader, m *model.Model, names []string) (shadows []shadow) {
	for _, spec := range m.Rules[1:] {
		shadows = append(shadows, shadow{spec: spec})
	}
	for range r.Index(model.MaxShadows + 1) {
		label, fingerprint, stored := decodeShadowHeader(r)
		i := slices.IndexFunc(shadows, func(s shadow) bool { return s.spec.Label == label && s.spec.Fingerprint == fingerprint })
		if i < 0 {
			decodeRules(r, nil, len(names))
			continue
		}
		stored.spec = shadows[i].spec
		stored.rules = decodeRules(r, stored.spec, len(names))
		shadows[i] = stored
	}
	for i, s := range shadows {
		if s.rules == nil && !r.Failed() {
			shadows[i] = newShadow(m, s.spec, names)
		}
	}
	return shadows
}

func decodeShadowHeader(r *codec.Reader) (label string, fingerprint uint32, stored shadow) {
	return r.Text(), uint32(r.Uint()), shadow{rounds: r.Uint(), loss: r.Float(), liveLoss: r.Float()}
}

func encodeRules(w *codec.Writer, rules []aggregator.Rule) {
	w.Len(len(rules))
	for _, rule := range rules {
		w.Nested(rule)
	}
}

// decodeRules reads one rule for each objective. With no spec it skips them.
func decodeRules(r *codec.Reader, spec *model.Rule, experts int) []aggregator.Rule {
	var rules []aggregator.Rule
	n := r.Len(1)
	if spec != nil && n > 0 && !r.Failed() {
		rules, _ = spec.New(experts, nil) // on failure there are none, which fails below
		r.Require(len(rules) == n)
	}
	for objective := range n {
		stored := r.Bytes()
		if spec != nil && !r.Failed() {
			r.Require(rules[objective].UnmarshalBinary(stored) == nil)
		}
	}
	return rules
}
