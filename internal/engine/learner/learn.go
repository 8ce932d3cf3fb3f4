package learner

import (
	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/internal/base/vec"
	"github.com/weighvane/weighvane/internal/model"
)

// Learn updates the weights from a prediction and its score, and returns how the round compares
// with the plain average. It learns nothing, and ok is false, if too few of the experts remain.
func (l *Learner) Learn(w *Workspace, p *Prediction, score *Score) (round Comparison, ok bool) {
	m := w.model
	u := update{
		scorer: &score.scorer,
		then:   score.advice,
		now:    score.advice.alignedTo(w, l.Roster),
		mixes:  !m.Sampled && p.Form != model.LabelForm && p.Form != model.LossForm,
		delay:  l.delayOf(p),
	}
	u.screened = screens(m, p.Form) && u.then == &p.Advice
	u.unlike = !u.screened && p.Form != model.ClassForm
	if u.now == nil || m.Promotion != nil && (!canLearn(m.LiveRule(), u.then) || !canLearn(m.LiveRule(), u.now)) {
		return Comparison{}, false
	}
	round.Learner = score.Loss
	if p.Form == model.LossForm {
		round.Learner = float64(score.Loss * score.unit(0))
	}
	w.even = u.then.evenWeights(w.even)
	round.Even = score.lossOfWeights(w, u.then, w.even)
	if x, hasExperts := l.policy.(*mixture); hasExperts {
		if p.shadows == m.ShadowsFingerprint {
			x.updateShadows(w, p, &u)
		}
		x.updateLive(w, p, &u, p.revision == l.revision, round.Learner)
		x.addCorrection(u.now, score.Loss-score.MixLoss)
		l.learnRefinement(m, p, score, u.delay)
	}
	return l.count(m, round), true
}

// delayOf is about how many rounds the learner has learned since it made a prediction. A change of
// its experts counts as one.
func (l *Learner) delayOf(p *Prediction) int {
	const longest = 1 << 30
	return int(min(l.revision-min(p.revision, l.revision), l.Rounds, longest))
}

// update is one scored round as rules learn it.
type update struct {
	*scorer
	// then is the advice as it was given, and now the same in the order of the present roster.
	then, now *Advice
	// mixes is false when the loss of weights is the weighted mean of the experts' losses.
	mixes bool
	// screened is true if absurd forecasts were kept out of the mix. unlike is true if the numbers
	// that the loss sees are not forecasts of the outcome.
	screened, unlike bool
	delay            int
}

// teach gives a rule a round that is otherwise described.
func (u *update) teach(rule aggregator.Rule, round *aggregator.Round) {
	round.Delay, round.Screened = u.delay, u.screened
	if _, screener := rule.(aggregator.Screener); screener && u.unlike {
		round.Forecasts = nil
	}
	rule.Update(round)
}

// step is what one rule did for one objective in the round.
type step struct {
	rule      aggregator.Rule
	objective int
	played    []float64
	// current is true if the played weights are still the rule's own.
	current bool
	// atPlayed is true if the gradient is taken at the played weights even when they are not.
	atPlayed bool
}

// stepLosses are the learned losses of one step.
type stepLosses struct {
	// played is the loss of the played weights, and drift what they lost beyond the rule's latest.
	played, drift float64
	// experts lasts until the next step.
	experts []float64
}

// apply updates one rule.
func (u *update) apply(w *Workspace, s *step) stepLosses {
	if !s.current {
		w.current = sized(w.current, len(u.now.Awake))
		weigh(w.current, s.rule, u.now, s.objective, u.screened)
	}
	if u.mixes {
		return u.applyToMix(w, s, w.current)
	}
	return u.applyToDraw(w, s, w.current)
}

// applyToDraw updates a rule whose loss is linear in its weights. Latest is used only if s is not current.
func (u *update) applyToDraw(w *Workspace, s *step, latest []float64) (losses stepLosses) {
	losses.experts = u.expertLosses(w, u.then, 0, s.played)
	losses.played = vec.Dot(s.played, losses.experts)
	if !s.current {
		losses.experts = u.expertLosses(w, u.now, 0, latest)
		losses.drift = losses.played - vec.Dot(latest, losses.experts)
	}
	w.linear.Losses = losses.experts
	w.linear.Awake = u.now.mask()
	u.teach(s.rule, &w.linear)
	return losses
}

// applyToMix updates a rule that mixes forecasts. Latest is used only if s is not current.
func (u *update) applyToMix(w *Workspace, s *step, latest []float64) (losses stepLosses) {
	round := &w.round
	w.playedMix = u.then.mix(w.playedMix[:0], s.objective, s.played)
	if s.current {
		u.describe(round, u.now, s.objective, w.playedMix)
		u.teach(s.rule, round)
		return stepLosses{played: round.MixLoss, experts: round.Losses}
	}
	losses.played = u.lossOfMix(u.then, s.objective, w.playedMix)
	w.mix = u.now.mix(w.mix[:0], s.objective, latest)
	if s.atPlayed {
		u.describe(round, u.now, s.objective, w.playedMix)
		losses.drift = u.linearGap(u.now, s.objective, w.playedMix, w.mix)
	} else {
		u.describe(round, u.now, s.objective, w.mix)
		losses.drift = losses.played - round.MixLoss
	}
	u.teach(s.rule, round)
	losses.experts = round.Losses
	return losses
}

// updateLive also keeps the sums behind the leaderboard and the regret certificate.
func (x *mixture) updateLive(w *Workspace, p *Prediction, u *update, current bool, publishedLoss float64) {
	m, n := w.model, len(p.Awake)
	x.halved = u.halved
	for objective, rule := range x.rules {
		// A pinned prediction says nothing about the rule's own, so no gradient is taken there.
		losses := u.apply(w, &step{
			rule: rule, objective: objective, played: p.weights[objective*n:][:n],
			current: current && !p.Pinned, atPlayed: m.LiveRule().AtPublished && !p.Pinned,
		})
		if p.Form == model.LabelForm && !m.Sampled {
			losses.played = publishedLoss // a vote loses all or nothing
		}
		x.addToTotals(u, objective, losses)
	}
}

func (x *mixture) addToTotals(u *update, objective int, losses stepLosses) {
	share := u.unit(objective) / float64(len(x.rules))
	if losses.drift != 0 && x.drift == nil {
		x.drift = make([]float64, len(x.totals))
	}
	for i, own := range losses.experts {
		if !u.now.Awake[i] {
			continue
		}
		t := &x.totals[i]
		if objective == 0 {
			t.rounds++
		}
		t.loss += float64(own * share)
		t.regret += float64((losses.played - own) * share)
		if losses.drift != 0 {
			x.drift[i] += float64(losses.drift * share)
		}
	}
}

// addCorrection counts what a correction lost beyond the mix, which no rule's bound covers.
func (x *mixture) addCorrection(a *Advice, loss float64) {
	if loss == 0 {
		return
	}
	if x.corrections == nil {
		x.corrections = make([]float64, len(x.totals))
	}
	for i, awake := range a.Awake {
		if awake {
			x.totals[i].regret += loss
			x.corrections[i] += loss
		}
	}
}

func (x *mixture) updateShadows(w *Workspace, p *Prediction, u *update) {
	n := len(p.Awake)
	for i := range x.shadows {
		s, weights := &x.shadows[i], p.weightsOf(w.model, i+1)
		if !s.takesPart(u.then) || !s.takesPart(u.now) || s.spec.Simplex && vec.Sum(weights) == 0 {
			continue
		}
		s.rounds++
		s.loss += u.lossOfWeights(w, u.then, weights)
		s.liveLoss += u.lossOfWeights(w, u.then, p.Weights(w))
		for objective, rule := range s.rules {
			// Its weights never count as current, since settings that came and went may have restarted it.
			u.apply(w, &step{rule: rule, objective: objective, played: weights[objective*n:][:n], atPlayed: s.spec.AtPublished})
		}
	}
}
