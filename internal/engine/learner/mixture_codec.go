package learner

import (
	"slices"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/model"
)

func (x *mixture) encode(w *codec.Writer) {
	w.Bool(x.halved)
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
	x := &mixture{halved: r.Bool(), totals: make([]expertTotals, len(names))}
	for i := range x.totals {
		x.totals[i] = expertTotals{rounds: r.Float(), loss: r.Float(), regret: r.Float()}
	}
	if r.Bool() {
		x.drift = make([]float64, len(names))
		r.Floats(x.drift)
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
		label := r.Text()
		fingerprint := uint32(r.Uint())
		stored := shadow{rounds: r.Uint(), loss: r.Float(), liveLoss: r.Float()}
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
