package engine

import (
	"slices"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/bandit"
)

func (k *keyState) encode(w *codec.Writer) {
	w.Uint(k.lastID)
	w.Uint(k.controlled)
	w.Uint(k.watch)
	w.Uint(uint64(k.idleTimer))
	w.Int(k.idleSince)
	w.Uint(uint64(k.rank))
	if w.Bool(k.switches != nil); k.switches != nil {
		k.switches.encode(w)
	}
	w.Len(len(k.learners))
	for i := range k.learners {
		k.learners[i].encode(w)
	}
	if w.Bool(k.history != nil); k.history != nil {
		k.history.encode(w, k.model)
	}
}

// decode also fits the key to settings that have changed harmlessly since it was stored.
func (k *keyState) decode(r *codec.Reader) {
	k.lastID, k.controlled, k.watch = r.Uint(), r.Uint(), r.Uint()
	k.idleTimer, k.idleSince = timerID(r.Uint()), r.Int()
	k.rank = byte(r.Index(unranked + 1))
	k.indexed = k.rank
	if r.Bool() {
		k.switches = &switches{}
		k.switches.decode(r)
	}
	n := r.Index(maxHorizons + 1)
	k.learners = make([]learner, n)
	for i := 0; i < n && !r.Failed(); i++ {
		k.learners[i].decode(r, k.model)
		r.Require(i == 0 || k.learners[i].horizon > k.learners[i-1].horizon)
	}
	if r.Bool() {
		departed := k.decodeHistory(r)
		for i := 0; i < len(departed) && !r.Failed(); i++ {
			k.dismiss(departed[i])
		}
	}
	if k.model.settings.Kind == Bandit && !r.Failed() {
		k.fitArms()
	}
}

func (l *learner) encode(w *codec.Writer) {
	w.Len(l.horizon)
	w.Text(l.roster.stored)
	for _, count := range [...]uint64{l.awaited, l.version, l.rounds, l.open, l.expired, l.skipped} {
		w.Uint(count)
	}
	w.Float(l.overall.Learner)
	w.Float(l.overall.Even)
	if w.Bool(l.excess != Comparison{}); l.excess != (Comparison{}) {
		w.Float(l.excess.Learner)
		w.Float(l.excess.Even)
	}
	if w.Bool(l.recent != nil); l.recent != nil {
		l.recent.encode(w)
	}
	if len(l.roster.names) == 0 {
		return
	}
	if l.arms != nil {
		w.Nested(l.arms)
		return
	}
	w.Bool(l.halved)
	w.Floats(l.tallies)
	w.Bool(l.drift != nil)
	w.Floats(l.drift)
	writeRules(w, l.rules)
	w.Len(len(l.shadows))
	for _, s := range l.shadows {
		w.Text(s.spec.label)
		w.Uint(uint64(s.spec.print))
		w.Uint(s.rounds)
		w.Float(s.loss)
		w.Float(s.liveLoss)
		writeRules(w, s.rules)
	}
}

func (l *learner) decode(r *codec.Reader, m *model) {
	l.horizon, l.roster = r.Index(MaxHorizon+1), m.rosters.decode(r)
	l.awaited, l.version = r.Uint(), r.Uint()
	l.rounds, l.open, l.expired, l.skipped = r.Uint(), r.Uint(), r.Uint(), r.Uint()
	l.overall = Comparison{r.Float(), r.Float()}
	if r.Bool() {
		l.excess = Comparison{r.Float(), r.Float()}
	}
	if r.Bool() {
		l.recent = &recentRounds{}
		l.recent.decode(r)
	}
	n := len(l.roster.names)
	if n == 0 || r.Failed() {
		return
	}
	if m.settings.Kind == Bandit {
		l.arms = bandit.New(&m.allocation, n, nil)
		r.Require(l.arms.UnmarshalBinary(r.Bytes()) == nil && l.arms.Arms() == n)
		return
	}
	l.halved, l.tallies = r.Bool(), make([]float64, talliesPerExpert*n)
	if r.Floats(l.tallies); r.Bool() {
		l.drift = make([]float64, n)
		r.Floats(l.drift)
	}
	l.rules = readRules(r, m.rules[0], n)
	r.Require(l.rules != nil)
	for _, spec := range m.rules[1:] {
		l.shadows = append(l.shadows, shadow{spec: spec})
	}
	for range r.Index(maxShadows + 1) {
		label, hash := r.Text(), uint32(r.Uint())
		stored := shadow{rounds: r.Uint(), loss: r.Float(), liveLoss: r.Float()}
		i := slices.IndexFunc(l.shadows, func(s shadow) bool { return s.spec.label == label && s.spec.print == hash })
		if i >= 0 {
			stored.spec = l.shadows[i].spec
		}
		if stored.rules = readRules(r, stored.spec, n); i >= 0 {
			l.shadows[i] = stored
		}
	}
	for i := range l.shadows {
		if s := &l.shadows[i]; s.rules == nil && !r.Failed() {
			s.restart(m, l.roster.names)
		}
	}
}

func writeRules(w *codec.Writer, rules []aggregator.Rule) {
	w.Len(len(rules))
	for _, rule := range rules {
		w.Nested(rule)
	}
}

// readRules reads one rule for each head. With no spec it skips them.
func readRules(r *codec.Reader, spec *ruleSpec, experts int) []aggregator.Rule {
	var rules []aggregator.Rule
	n := r.Len(1)
	if spec != nil && n > 0 && !r.Failed() {
		rules, _ = spec.newRules(experts, nil) // on failure there are none, which fails below
		r.Require(len(rules) == n)
	}
	for h := range n {
		if stored := r.Bytes(); spec != nil && !r.Failed() {
			r.Require(rules[h].UnmarshalBinary(stored) == nil)
		}
	}
	return rules
}
