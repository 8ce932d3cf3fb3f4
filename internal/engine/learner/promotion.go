package learner

import (
	"slices"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/model"
)

// takeOver makes the promoted shadow's rules the live ones. The reader is at the stored live rules,
// whose ID is formerRule. A learner that has no such shadow starts the new rule afresh.
func (x *mixture) takeOver(r *codec.Reader, m *model.Model, names []string, formerRule uint32) {
	former := *r
	decodeRules(r, nil, len(names))
	shadows := *r
	x.rules = promotedRules(&shadows, m, len(names))
	x.shadows = decodeShadows(r, m, names)
	r.Require(!shadows.Failed())
	if x.rules == nil {
		x.rules, _ = m.LiveRule().New(len(names), m.PriorFor(names)) // the caller drops a mixture with none
	}
	// The former rule goes on if it has become a shadow, so that the change can be taken back.
	i := slices.IndexFunc(x.shadows, func(s shadow) bool { return s.spec.ID == formerRule })
	if i >= 0 && !r.Failed() {
		x.shadows[i] = shadow{spec: x.shadows[i].spec, rules: decodeRules(&former, x.shadows[i].spec, len(names))}
		r.Require(!former.Failed())
	}
	x.tookOver = true
	x.justTookOver = true
}

// promotedRules reads stored shadows up to the promoted one, and returns its rules, if any.
func promotedRules(r *codec.Reader, m *model.Model, experts int) []aggregator.Rule {
	for range r.Index(model.MaxShadows + 1) {
		label, fingerprint, _ := decodeShadowHeader(r)
		if label == m.Promotion.Label && fingerprint == m.Promotion.Fingerprint {
			return decodeRules(r, m.LiveRule(), experts)
		}
		decodeRules(r, nil, experts)
	}
	return nil
}

// settlePromotion follows the decoding of a learner.
func (l *Learner) settlePromotion() {
	x, isMixture := l.policy.(*mixture)
	if !isMixture || !x.justTookOver {
		return
	}
	x.justTookOver = false
	// The weights of open predictions are no longer the rule's own.
	l.revision++
	if x.rules == nil {
		l.Roster = emptyRoster
		l.policy = nil
	}
}

// canLearn reports whether a rule can take a round. A live rule fails this only for a prediction
// that was made before its promotion.
func canLearn(rule *model.Rule, a *Advice) bool {
	return (rule.Elastic || !a.hasSleepers) && (rule.Simplex || a.Form != model.LossForm)
}

func ruleIDOf(m *model.Model) uint32 {
	if m.Promotion == nil {
		return 0
	}
	return m.LiveRule().ID
}
