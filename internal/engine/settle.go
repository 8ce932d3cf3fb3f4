package engine

import (
	"slices"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/internal/base/vec"
)

// settle scores a play on the weights that were played, and learns from it. The outcome must
// have been checked and clamped, and the key marked as used.
func (e *Engine) settle(k *keyState, p *play, id []byte, outcome *Datum, quiet bool) {
	m := k.model
	j, said, shown := e.newJudge(m, &p.panel, outcome)
	e.mix = said.forecast(e.mix, p.weightsOf(m, 0), p.choice)
	loss := j.rawLoss(said, e.mix)

	if m.publishScores && !quiet {
		out := &e.score
		out.Subject, out.Prediction, out.Outcome = k.subject(id, p.horizon), e.published(m, p), shown
		out.Loss, out.HasLoss, out.Defaulted, out.Losses = loss, true, false, PerExpert{}
		out.Choice, out.P = p.drawn()
		if m.publishLosses {
			out.Losses = e.lossVector(&j, said)
		}
		e.sink.Score(out)
	}

	l := k.learnerOf(p)
	var now *panel
	if l != nil && !k.isFrozen() {
		now = e.align(said, l.roster, m.rules[0].elastic)
	}
	if now == nil {
		m.countSkipped(l)
		return
	}
	if p.form == lossForm {
		loss = float64(loss * j.unit(0))
	}
	e.even = said.evenWeights(e.even)
	result := Comparison{Learner: loss, Even: e.lossOfWeights(&j, m, said, e.even)}
	lesson := lesson{judge: &j, then: said, now: now, current: p.version == l.version}
	if p.shadows == m.shadowsPrint {
		e.teachShadows(l, m, p, lesson)
	}
	e.teachLive(l, m, p, lesson, loss)
	e.countLearned(k, l, result)
	if k.watch != 0 {
		e.record(k, l, e.published(m, p), shown)
	}
}

// learnerOf returns the learner that made a play, or nil if it has been reset or deleted since.
func (k *keyState) learnerOf(p *play) *learner {
	if k.switches != nil && p.controls < k.switches.resetAt {
		return nil
	}
	return k.learner(p.horizon)
}

func (m *model) countSkipped(l *learner) {
	if m.Skipped++; l != nil {
		l.skipped++
	}
}

func (e *Engine) lossVector(j *judge, p *panel) PerExpert {
	e.phi, e.even = e.phi[:0], p.evenWeights(e.even)
	for h := range j.heads {
		e.mix = p.mix(e.mix[:0], h, e.even)
		j.describe(&e.round, p, h, e.mix)
		e.phi = append(e.phi, e.round.Losses...)
	}
	return PerExpert{Names: p.roster.names, Columns: len(j.heads), Values: e.phi, Awake: p.awake}
}

// align returns a past panel in the order of the present roster: those who have joined since
// sleep, and those who have left are gone. It is nil if the rule cannot learn from what remains.
func (e *Engine) align(p *panel, r *roster, elastic bool) *panel {
	if p.roster.equal(r) {
		return p
	}
	aligned := &e.aligned
	aligned.reset(r, p.form, p.width)
	aligned.labels = append(aligned.labels, p.labels...)
	for old, name := range p.roster.names {
		if place := r.place(name); place >= 0 && p.awake[old] {
			aligned.awake[place] = true
			for c := range p.width {
				aligned.column(c)[place] = p.column(c)[old]
			}
		}
	}
	if aligned.countSleepers(); aligned.sleepers && (!elastic || !slices.Contains(aligned.awake, true)) {
		return nil
	}
	return aligned
}

// lesson is one settled round as a rule learns it.
type lesson struct {
	*judge
	// then is the panel that was played, and now the same in the order of the present roster.
	then, now *panel
	// current marks played weights that are still the rule's own.
	current bool
}

// teach updates one head's rule and leaves the experts' losses in e.round. It returns the loss of
// the played weights, and the drift: what they lost beyond the weights that the rule has now.
func (e *Engine) teach(rule aggregator.Rule, head int, played []float64, atPlayed bool, l lesson) (loss, drift float64) {
	if !l.current {
		e.current = sized(e.current, len(l.now.awake))
		rule.Weights(e.current, l.now.mask())
	}
	if !l.mixes {
		if loss = e.expectedLoss(l.judge, l.then, played); !l.current {
			drift = loss - e.expectedLoss(l.judge, l.now, e.current)
		}
		e.linear.Losses, e.linear.Awake = e.round.Losses, l.now.mask()
		rule.Update(&e.linear)
		return loss, drift
	}
	e.playedMix = l.then.mix(e.playedMix[:0], head, played)
	if l.current {
		l.describe(&e.round, l.now, head, e.playedMix)
		rule.Update(&e.round)
		return e.round.MixLoss, 0
	}
	loss = l.lossOfMix(l.then, head, e.playedMix)
	if e.mix = l.now.mix(e.mix[:0], head, e.current); atPlayed {
		l.describe(&e.round, l.now, head, e.playedMix)
		drift = l.linearGap(l.now, head, e.playedMix, e.mix)
	} else {
		l.describe(&e.round, l.now, head, e.mix)
		drift = loss - e.round.MixLoss
	}
	rule.Update(&e.round)
	return loss, drift
}

// teachLive also keeps the sums behind the leaderboard and the regret certificate.
func (e *Engine) teachLive(l *learner, m *model, p *play, lesson lesson, publishedLoss float64) {
	// A pinned prediction says nothing about the rule's own, so no gradient is taken there.
	lesson.current = lesson.current && !p.pinned
	atPlayed := m.rules[0].atPlayed && !p.pinned
	l.halved = lesson.halved
	n := len(p.awake)
	for h, rule := range l.rules {
		loss, drift := e.teach(rule, h, p.weights[h*n:][:n], atPlayed, lesson)
		if p.form == labelForm && !m.sampled {
			loss = publishedLoss // a vote loses all or nothing
		}
		share := lesson.unit(h) / float64(len(l.rules))
		if drift != 0 && l.drift == nil {
			l.drift = make([]float64, len(l.roster.names))
		}
		for i, own := range e.round.Losses {
			if !lesson.now.awake[i] {
				continue
			}
			tally := l.tallies[talliesPerExpert*i:][:talliesPerExpert]
			if h == 0 {
				tally[roundsTally]++
			}
			tally[lossTally] += float64(own * share)
			tally[regretTally] += float64((loss - own) * share)
			if drift != 0 {
				l.drift[i] += float64(drift * share)
			}
		}
	}
}

func (e *Engine) teachShadows(l *learner, m *model, p *play, lesson lesson) {
	n := len(p.awake)
	// A shadow may have been restarted since, by settings that came and went.
	lesson.current = false
	for i := range l.shadows {
		s, weights := &l.shadows[i], p.weightsOf(m, i+1)
		if !s.plays(lesson.then) || !s.plays(lesson.now) || s.spec.simplex && vec.Sum(weights) == 0 {
			continue
		}
		s.rounds++
		s.loss += e.lossOfWeights(lesson.judge, m, lesson.then, weights)
		s.liveLoss += e.lossOfWeights(lesson.judge, m, lesson.then, p.weightsOf(m, 0))
		for h, rule := range s.rules {
			e.teach(rule, h, weights[h*n:][:n], s.spec.atPlayed, lesson)
		}
	}
}
