package backtest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/tools/backtest/hindsight"
)

// totals holds sums over one or more keys.
type totals struct {
	keys, rounds        int
	loss, average       float64
	weights             []float64
	bestExpert, bestMix hindsight.Choice
	regret              Regret
}

func (t *totals) add(other *totals) {
	t.keys, t.rounds, t.loss, t.average = t.keys+other.keys, t.rounds+other.rounds, t.loss+other.loss, t.average+other.average
	t.bestExpert.Loss += other.bestExpert.Loss
	t.bestMix.Loss += other.bestMix.Loss
	floats.Add(t.weights, other.weights)
	floats.Add(t.bestExpert.Weights, other.bestExpert.Weights)
	floats.Add(t.bestMix.Weights, other.bestMix.Weights)
	t.regret.add(other.regret)
}

func regretOf(view *engine.LearnerView) Regret {
	c := view.Certificate
	return Regret{Expert: c.Expert, Regret: c.Regret, Bound: c.Bound, NoBound: c.NoBound, Measured: c.Measured, Drift: c.Drift}
}

func (r *Regret) add(other Regret) {
	if r.Expert != other.Expert {
		r.Expert = ""
	}
	r.Regret, r.Measured, r.Drift = r.Regret+other.Regret, r.Measured+other.Measured, r.Drift+other.Drift
	if r.NoBound = cmp.Or(r.NoBound, other.NoBound); r.Bound == nil || other.Bound == nil {
		r.Bound = nil
	} else {
		r.Bound = new(*r.Bound + *other.Bound)
	}
}

func (p *player) result(ctx context.Context) (*Result, error) {
	r := &Result{
		Rule: p.Model.Rule, Loss: p.loss, Delay: p.Delay, NoBestMix: p.book.NoMix, Skipped: p.skipped,
		Clamps: p.engine.Summary().Models[p.Name].Clamps, Names: p.experts, Levels: p.levels, Sampled: p.Model.Output == "sample",
	}
	var all *totals
	losses, awake, rivals := make([]float64, len(p.experts)), map[string]int{}, map[string]engine.ShadowView{}
	for _, k := range p.keys {
		if k.rounds == 0 {
			continue
		}
		view, err := p.engine.Learner(p.Name, k.name, 0)
		if err == nil {
			err = p.trace.closed(k.name, view)
		}
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return nil, err
		}
		own := p.totalsOf(k, view)
		if p.source.HasKey {
			r.Keys = append(r.Keys, KeyResult{k.name, p.summary(own)})
		}
		if all == nil {
			all = own
		} else {
			all.add(own)
		}
		floats.Add(losses, k.ledger.ExpertLosses())
		for _, expert := range view.Experts {
			awake[expert.Expert] += int(expert.Rounds)
		}
		poolShadows(rivals, view.Shadows)
	}
	if all == nil {
		return nil, p.nothingScored()
	}
	r.Summary, r.Ranking = p.summary(all), p.rank(all, rivals)
	for place, name := range p.experts {
		r.Experts = append(r.Experts, Expert{name, awake[name], p.score(losses[place], all), r.Weights[name]})
		r.Sleepers = r.Sleepers || awake[name] < r.Rounds
	}
	slices.SortStableFunc(r.Experts, func(a, b Expert) int {
		return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(a.MeanLoss, b.MeanLoss))
	})
	r.Trace = p.trace.result()
	r.Warnings = p.warnings(r)
	var err error
	r.Settings, err = p.settings()
	return r, err
}

func (p *player) nothingScored() error {
	if p.skipped.Count == 0 {
		return fmt.Errorf("%s has a header but no rows", p.file)
	}
	first := p.skipped.Rows[0]
	return fmt.Errorf("%s has no row that can be scored, of %d; line %d: %s", p.file, p.skipped.Count, first.Line, first.Detail)
}

func (p *player) totalsOf(k *key, view *engine.LearnerView) *totals {
	t := &totals{
		keys: 1, rounds: k.rounds, loss: k.loss, average: view.EvenMeanLoss * float64(k.rounds),
		bestExpert: k.ledger.BestExpert(), regret: regretOf(view),
	}
	for _, name := range p.experts {
		t.weights = append(t.weights, view.Weights[name])
	}
	if p.book.NoMix == "" {
		t.bestMix = k.ledger.BestMix()
	}
	return t
}

func (p *plan) summary(t *totals) Summary {
	named := func(sums []float64) map[string]float64 {
		means := make(map[string]float64, len(sums))
		for place, sum := range sums {
			means[p.experts[place]] = sum / float64(t.keys)
		}
		return means
	}
	s := Summary{
		Rounds: t.rounds, Score: p.score(t.loss, t), PlainAverage: p.score(t.average, t),
		BestExpert: BestExpert{Score: p.score(t.bestExpert.Loss, t)}, Weights: named(t.weights), Regret: t.regret,
	}
	if chosen := t.bestExpert.Weights; floats.Count(func(share float64) bool { return share > 0 }, chosen) == 1 {
		s.BestExpert.Name = p.experts[floats.MaxIdx(chosen)]
	}
	if t.bestMix.Weights != nil {
		s.BestMix = &BestMix{p.score(t.bestMix.Loss, t), named(t.bestMix.Weights)}
	}
	return s
}

// score states a total loss over the rounds of t.
func (p *plan) score(loss float64, t *totals) Score {
	s := Score{MeanLoss: loss / float64(t.rounds)}
	switch p.loss {
	case "squared":
		s.RMSE = new(math.Sqrt(s.MeanLoss))
	case "log_wealth":
		s.Wealth = new(min(math.Exp(-loss/float64(t.keys)), math.MaxFloat64))
	}
	return s
}

// poolShadows adds one key's shadows to sums, whose means are totals.
func poolShadows(sums map[string]engine.ShadowView, shadows []engine.ShadowView) {
	for _, s := range shadows {
		sum := sums[s.Name]
		sum.Rounds += s.Rounds
		sum.MeanLoss += s.MeanLoss * float64(s.Rounds)
		sum.LiveMeanLoss += s.LiveMeanLoss * float64(s.Rounds)
		sums[s.Name] = sum
	}
}

func (p *plan) rank(all *totals, rivals map[string]engine.ShadowView) []Ranked {
	var ranked, unranked []Ranked
	// A shadow that samples is scored on its expected loss, so the live rule must be too.
	live := all.loss
	for _, name := range slices.Sorted(maps.Keys(rivals)) {
		if sum := rivals[name]; int(sum.Rounds) < all.rounds {
			unranked = append(unranked, Ranked{Rule: name, Unranked: "cannot play every round with these experts, as when some sleep"})
		} else {
			ranked, live = append(ranked, Ranked{Rule: name, Score: new(p.score(sum.MeanLoss, all))}), sum.LiveMeanLoss
		}
	}
	if len(rivals) > 0 {
		ranked = slices.Insert(ranked, 0, Ranked{Rule: p.Model.Rule, Score: new(p.score(live, all))})
	}
	slices.SortStableFunc(ranked, func(a, b Ranked) int { return cmp.Compare(a.MeanLoss, b.MeanLoss) })
	return slices.Concat(ranked, unranked, p.unfit)
}
