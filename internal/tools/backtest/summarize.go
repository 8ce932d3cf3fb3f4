package backtest

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/forecast"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/tools/backtest/hindsight"
)

// totals holds sums over learners.
type totals struct {
	learners, rounds    int
	loss, average       float64
	weights             []float64
	bestExpert, bestMix hindsight.Choice
	regret              Regret
	correction          correctionSums
	intervals           forecast.Coverages
}

func (t *totals) add(other *totals) {
	if t.learners == 0 {
		*t = *other
		t.weights, t.intervals = slices.Clone(t.weights), slices.Clone(t.intervals)
		t.bestExpert.Weights, t.bestMix.Weights = slices.Clone(t.bestExpert.Weights), slices.Clone(t.bestMix.Weights)
		return
	}
	t.learners += other.learners
	t.rounds += other.rounds
	t.loss += other.loss
	t.average += other.average
	t.bestExpert.Loss += other.bestExpert.Loss
	t.bestMix.Loss += other.bestMix.Loss
	floats.Add(t.weights, other.weights)
	floats.Add(t.bestExpert.Weights, other.bestExpert.Weights)
	if t.bestMix.Weights == nil || other.bestMix.Weights == nil {
		t.bestMix.Weights = nil
	} else {
		floats.Add(t.bestMix.Weights, other.bestMix.Weights)
	}
	t.regret.add(other.regret)
	t.correction.add(other.correction)
	for _, coverage := range other.intervals {
		t.intervals.Add(coverage)
	}
}

func regretOf(view *engine.LearnerView) Regret {
	c := view.Certificate
	return Regret{Expert: c.Expert, Regret: c.Regret, Bound: c.Bound, NoBound: c.NoBound, Measured: c.Measured, Drift: c.Drift, Correction: c.Correction}
}

func (r *Regret) add(other Regret) {
	if r.Expert != other.Expert {
		r.Expert = ""
	}
	r.Regret, r.Measured, r.Drift = r.Regret+other.Regret, r.Measured+other.Measured, r.Drift+other.Drift
	r.Correction += other.Correction
	r.NoBound = cmp.Or(r.NoBound, other.NoBound)
	if r.Bound == nil || other.Bound == nil {
		r.Bound = nil
	} else {
		r.Bound = new(*r.Bound + *other.Bound)
	}
}

func (p *plan) result(f *tally) (*Result, error) {
	all := &f.all
	if all.rounds == 0 {
		return nil, p.nothingScored(&f.skipped)
	}
	r := &Result{
		Rule: p.Model.Rule, Loss: p.loss.Name, Delay: p.Delay, Assumption: p.timeline.Assumption(), Summary: p.summary(all),
		NoBestMix: f.noMix, Keys: f.keys, Ranking: p.rank(all, f.shadows), Skipped: f.skipped, Clamps: f.clamps,
		Names: p.experts, Levels: p.levels, Sampled: p.Model.Output == "sample", Trace: f.trace,
		Correction: p.correction(all), IntervalLevels: p.intervalLevels(),
	}
	for _, horizon := range slices.Sorted(maps.Keys(f.horizons)) {
		r.Horizons = append(r.Horizons, HorizonResult{horizon, p.summary(f.horizons[horizon])})
	}
	if f.noMix != "" {
		r.dropBestMixes()
	}
	for place, name := range p.experts {
		r.Experts = append(r.Experts, Expert{name, f.awake[place], p.score(f.losses[place], all), r.Weights[name]})
		r.Sleepers = r.Sleepers || f.awake[place] < r.Rounds
	}
	slices.SortStableFunc(r.Experts, func(a, b Expert) int {
		return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(a.MeanLoss, b.MeanLoss))
	})
	r.Warnings = p.warnings(r)
	var err error
	r.Settings, err = p.settings(r.Correction != nil && r.Correction.Clear)
	return r, err
}

// dropBestMixes is for when some keys have none, so that all figures still cover the same rounds.
func (r *Result) dropBestMixes() {
	for i := range r.Keys {
		r.Keys[i].BestMix = nil
	}
	for i := range r.Horizons {
		r.Horizons[i].BestMix = nil
	}
}

func (p *plan) nothingScored(skipped *Skipped) error {
	if skipped.Count == 0 {
		return fmt.Errorf("%s has a header but no rows", p.source.Name)
	}
	first, remedy := skipped.Rows[0], ""
	if p.Table.Outcomes != "" && first.Reason == input.NoValue {
		remedy = fmt.Sprintf(": the columns that it shares with %s must spell their values alike", p.Table.Outcomes)
	}
	return fmt.Errorf("%s has no row that can be scored, of %d; line %d: %s%s", p.source.Name, skipped.Count, first.Line, first.Detail, remedy)
}

func (p *plan) summary(t *totals) Summary {
	named := func(sums []float64) map[string]float64 {
		means := make(map[string]float64, len(sums))
		for place, sum := range sums {
			means[p.experts[place]] = sum / float64(t.learners)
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
	if len(p.Model.Intervals) > 0 {
		s.Intervals = map[string]learner.IntervalView{}
	}
	for _, level := range p.Model.Intervals {
		s.Intervals[forecast.LevelName(level)] = learner.ViewOf(t.intervals.At(level))
	}
	return s
}

// score states a total loss over the rounds of t.
func (p *plan) score(loss float64, t *totals) Score {
	s := Score{MeanLoss: loss / float64(t.rounds)}
	switch {
	case p.loss.Name == model.Squared:
		s.RMSE = new(math.Sqrt(s.MeanLoss))
	case p.loss.PriceRatios:
		s.Wealth = new(min(math.Exp(-loss/float64(t.learners)), math.MaxFloat64))
	}
	return s
}

// poolShadows adds one learner's shadows to sums, whose means are totals.
func poolShadows(sums map[string]learner.ShadowView, shadows []learner.ShadowView) {
	for _, s := range shadows {
		sum := sums[s.Name]
		sum.Rounds += s.Rounds
		sum.MeanLoss += s.MeanLoss * float64(s.Rounds)
		sum.LiveMeanLoss += s.LiveMeanLoss * float64(s.Rounds)
		sums[s.Name] = sum
	}
}

func (p *plan) rank(all *totals, shadows map[string]learner.ShadowView) []Ranked {
	var ranked, unranked []Ranked
	// A shadow that samples is scored on its expected loss, so the live rule must be too.
	live := all.loss
	for _, name := range slices.Sorted(maps.Keys(shadows)) {
		if sum := shadows[name]; int(sum.Rounds) < all.rounds {
			unranked = append(unranked, Ranked{Rule: name, Unranked: "cannot run in every round with these experts, as when some sleep"})
		} else {
			ranked, live = append(ranked, Ranked{Rule: name, Score: new(p.score(sum.MeanLoss, all))}), sum.LiveMeanLoss
		}
	}
	if len(shadows) > 0 {
		ranked = slices.Insert(ranked, 0, Ranked{Rule: p.Model.Rule, Score: new(p.score(live, all))})
	}
	slices.SortStableFunc(ranked, func(a, b Ranked) int { return cmp.Compare(a.MeanLoss, b.MeanLoss) })
	return slices.Concat(ranked, unranked, p.unfit)
}
