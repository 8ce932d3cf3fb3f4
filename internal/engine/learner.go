package engine

import (
	"slices"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/internal/engine/bandit"
)

// learner is one model's weights and record for one key and horizon.
type learner struct {
	horizon int
	roster  *roster
	// A bandit has arms; any other learner has one rule for each head. With no experts, neither.
	rules   []aggregator.Rule
	arms    *bandit.Learner
	shadows []shadow

	// tallies holds talliesPerExpert sums for each expert, over the rounds it was awake.
	tallies []float64
	// drift holds each expert's regret that came from not playing the rule's latest weights.
	// It is nil until there is some.
	drift []float64
	// halved marks rules that learn half of the Brier loss, which reaches 2 over classes.
	halved bool

	// awaited is the number of the automatic round that the next loss vector answers, or 0.
	awaited uint64
	// version changes whenever the weights may have.
	version                        uint64
	rounds, open, expired, skipped uint64
	// overall gives the gain. With excess, which it leaves out of outsized rounds, it gives mean losses.
	overall, excess Comparison
	recent          *recentRounds
}

const (
	roundsTally = iota
	lossTally
	regretTally
	talliesPerExpert
)

// shadow is a rule that is scored beside the live one. liveLoss covers the same rounds as loss.
type shadow struct {
	spec           *ruleSpec
	rules          []aggregator.Rule
	rounds         uint64
	loss, liveLoss float64
}

// restart begins a shadow afresh. One that cannot be made for these experts has no rules, and
// sits out: a shadow must never get an event refused.
func (s *shadow) restart(m *model, names []string) {
	*s = shadow{spec: s.spec}
	s.rules, _ = s.spec.newRules(len(names), m.priorFor(names))
}

// plays reports whether a shadow can take part in a round.
func (s *shadow) plays(p *panel) bool {
	return s.rules != nil && (s.spec.elastic || !p.sleepers) && (s.spec.simplex || p.form != lossForm)
}

// begin gives a learner that has learned nothing its experts.
func (l *learner) begin(m *model, r *roster) error {
	n, prior := len(r.names), m.priorFor(r.names)
	if m.settings.Kind == Bandit {
		l.arms = bandit.New(&m.allocation, n, prior)
	} else {
		rules, err := m.rules[0].newRules(n, prior)
		if err != nil {
			return err
		}
		l.rules, l.tallies, l.drift, l.shadows = rules, make([]float64, talliesPerExpert*n), nil, nil
		for _, spec := range m.rules[1:] {
			s := shadow{spec: spec}
			s.restart(m, r.names)
			l.shadows = append(l.shadows, s)
		}
	}
	l.roster = r
	l.version++
	return nil
}

// unformed reports whether a learner can still be begun anew at no loss.
func (l *learner) unformed() bool { return l.rounds == 0 || len(l.roster.names) == 0 }

// join moves to a roster that has more names at its end. The live rule must be elastic.
func (l *learner) join(m *model, r *roster) {
	joiners := len(r.names) - len(l.roster.names)
	l.reshape(m, r, func(rule member) {
		for range joiners {
			rule.Join()
		}
	})
	if l.arms == nil {
		l.tallies = append(l.tallies, make([]float64, talliesPerExpert*joiners)...)
	}
	if l.drift != nil {
		l.drift = append(l.drift, make([]float64, joiners)...)
	}
}

// leave drops an expert. A rule that cannot lose one, or loses its last, starts afresh.
func (l *learner) leave(m *model, name string) {
	place := l.roster.place(name)
	if place < 0 {
		return
	}
	if len(l.roster.names) == 1 || l.arms == nil && !m.rules[0].elastic {
		l.roster, l.rules, l.arms, l.shadows, l.tallies, l.drift = emptyRoster, nil, nil, nil, nil, nil
		l.halved = false
		l.version++
		return
	}
	l.reshape(m, m.rosters.without(l.roster, place), func(rule member) { rule.Remove(place) })
	if l.arms == nil {
		l.tallies = slices.Delete(l.tallies, talliesPerExpert*place, talliesPerExpert*(place+1))
	}
	if l.drift != nil {
		l.drift = slices.Delete(l.drift, place, place+1)
	}
}

// member is what elastic rules and bandits have in common.
type member interface {
	Join()
	Remove(place int)
}

func (l *learner) reshape(m *model, r *roster, change func(member)) {
	l.roster = r
	l.version++
	if l.arms != nil {
		change(l.arms)
	}
	for _, rule := range l.rules {
		change(rule.(member))
	}
	for i := range l.shadows {
		s := &l.shadows[i]
		if !s.spec.elastic || s.rules == nil {
			s.restart(m, r.names)
			continue
		}
		for _, rule := range s.rules {
			change(rule.(member))
		}
	}
}

// dismiss takes an expert from every learner of the key.
func (k *keyState) dismiss(name string) {
	for i := range k.learners {
		k.learners[i].leave(k.model, name)
	}
}
