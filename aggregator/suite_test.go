package aggregator_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/aggregator"
)

// variant is a rule with one choice of options.
type variant struct {
	name     aggregator.Name
	label    string
	gradient bool
	options  func(experts int) []aggregator.Option
}

func (v variant) learner(t testing.TB, experts int) *learner {
	l := newLearner(t, v.name, experts, v.options(experts)...)
	l.gradient = v.gradient && v.name != aggregator.Auto // auto bounds the true regret only
	return l
}

// variants returns each rule with no options, then with each of the common ones that it takes.
func variants(name aggregator.Name) []variant {
	only := func(options ...aggregator.Option) func(int) []aggregator.Option {
		return func(int) []aggregator.Option { return options }
	}
	rising := func(experts int) []aggregator.Option {
		prior := make([]float64, experts)
		for i := range prior {
			prior[i] = float64(1 + i*i)
		}
		return []aggregator.Option{aggregator.WithPrior(prior)}
	}
	gradient := name.UsesGradient()
	all := []variant{
		{name, "plain", gradient, only()},
		{name, "other_signal", !gradient, only(aggregator.WithGradient(!gradient))},
		{name, "prior", gradient, rising},
		{name, "half_life", gradient, only(aggregator.WithHalfLife(20))},
		{name, "eta", gradient, only(aggregator.WithEta(0.3))},
		{name, "alpha", gradient, only(aggregator.WithAlpha(0.05))},
		{name, "lambda", gradient, only(aggregator.WithLambda(2))},
		{name, "mu", gradient, only(aggregator.WithMu(0.5))},
		{name, "euclidean", gradient, only(aggregator.WithRegularizer("euclidean"))},
		{name, "pnorm", gradient, only(aggregator.WithRegularizer("pnorm"), aggregator.WithP(1.5))},
	}
	refused := func(v variant) bool {
		_, err := aggregator.New(name, 2, v.options(2)...)
		return err != nil
	}
	return append(all[:1:1], slices.DeleteFunc(all[1:], refused)...)
}

// fullFTRL knows its loss. Without that, ftrl keeps no history and never runs its solver.
// Its bound is on the losses themselves, not on their gradients.
var fullFTRL = variant{aggregator.FTRL, "full", false, func(int) []aggregator.Option {
	return []aggregator.Option{aggregator.WithLoss(squareLoss{})}
}}

func eachVariant(t *testing.T, test func(t *testing.T, v variant, random *rand.Rand)) {
	for _, name := range aggregator.Names() {
		for _, v := range variants(name) {
			t.Run(string(name)+"/"+v.label, func(t *testing.T) { test(t, v, rand.New(rand.NewPCG(7, 11))) })
		}
	}
	t.Run("ftrl/full", func(t *testing.T) { test(t, fullFTRL, rand.New(rand.NewPCG(7, 11))) })
}

func eachRule(t *testing.T, test func(t *testing.T, v variant, random *rand.Rand)) {
	for _, name := range aggregator.Names() {
		t.Run(string(name), func(t *testing.T) { test(t, variants(name)[0], rand.New(rand.NewPCG(7, 11))) })
	}
	t.Run("ftrl_full", func(t *testing.T) { test(t, fullFTRL, rand.New(rand.NewPCG(7, 11))) })
}

// checkWeights fails unless the last round's weights were finite and, but for ridge, a distribution
// over the awake.
func checkWeights(v variant, l *learner) {
	l.t.Helper()
	sum, valid := 0.0, true
	for i, weight := range l.weights {
		sum += weight
		valid = valid && weight >= 0 && (weight == 0 || l.round.Awake == nil || l.round.Awake[i])
	}
	if !(math.Abs(sum) < math.Inf(1)) || v.name != aggregator.Ridge && (!valid || math.Abs(sum-1) > 1e-9) {
		l.t.Fatalf("weights %v with awake %v", l.weights, l.round.Awake)
	}
}

func TestEveryRuleKeepsItsBound(t *testing.T) {
	const experts = 4
	sequences := map[string]func(l *learner, random *rand.Rand, round int){
		"random losses": func(l *learner, random *rand.Rand, _ int) { l.suffer(randomVector(random, experts, 1), nil) },
		"the leader loses": func(l *learner, _ *rand.Rand, _ int) {
			weights, losses := l.next(), make([]float64, experts)
			losses[slices.Index(weights, slices.Max(weights))] = 1
			l.suffer(losses, nil)
		},
		"only the laggard wins": func(l *learner, _ *rand.Rand, _ int) {
			weights, losses := l.next(), []float64{1, 1, 1, 1}
			losses[slices.Index(weights, slices.Min(weights))] = 0
			l.suffer(losses, nil)
		},
		"growing losses": func(l *learner, random *rand.Rand, round int) {
			l.suffer(randomVector(random, experts, math.Pow(1.1, float64(round))), nil)
		},
		"the best forecaster changes": func(l *learner, random *rand.Rand, round int) {
			forecasts, outcome := noisyForecasts(random, experts, min(round/80, 1), 1)
			l.mix(forecasts, nil, outcome)
		},
		"the outcome avoids the mix": func(l *learner, random *rand.Rand, _ int) {
			forecasts := randomVector(random, experts, 1)
			l.mix(forecasts, nil, 1-math.Round(weighted(l.next(), forecasts)))
		},
	}
	eachVariant(t, func(t *testing.T, v variant, _ *rand.Rand) {
		bounded := false
		for name, play := range sequences {
			t.Run(name, func(t *testing.T) {
				l, random := v.learner(t, experts), rand.New(rand.NewPCG(5, 6))
				for round := range 240 {
					play(l, random, round)
					checkWeights(v, l)
					bounded = l.checkBounds() || bounded
				}
			})
		}
		if v.label == "plain" || v.label == fullFTRL.label {
			require.True(t, bounded, "the rule never gave a bound")
		}
	})
}

func TestEveryRuleContinuesExactlyAfterRestore(t *testing.T) {
	eachVariant(t, func(t *testing.T, v variant, random *rand.Rand) {
		whole, restored := v.learner(t, 5), v.learner(t, 5)
		for round := range 120 {
			if whole.elastic() && round%40 == 25 {
				for _, l := range []*learner{whole, restored} {
					l.join()
					l.remove(1)
				}
			}
			if round%10 == 0 {
				state := restored.saved()
				restored = v.learner(t, 5)
				require.NoError(t, restored.rule.UnmarshalBinary(state))
				clear(state)
			}
			forecasts, outcome := noisyForecasts(random, 5, round/50, 1)
			var awake []bool
			if whole.elastic() && round%3 == 0 {
				awake = someAwake(random, 5)
			}
			if round == 59 {
				forecasts[0] = 1e30
			}
			require.Equal(t, whole.mix(forecasts, awake, outcome), restored.mix(forecasts, awake, outcome), "round %d", round)
		}
		require.Equal(t, whole.saved(), restored.saved())
	})
}

func TestEveryRuleSurvivesDamagedState(t *testing.T) {
	eachVariant(t, func(t *testing.T, v variant, random *rand.Rand) {
		l := v.learner(t, 3)
		play := func(l *learner) {
			forecasts, outcome := noisyForecasts(random, 3, 0, 1)
			l.mix(forecasts, nil, outcome)
		}
		for range 4 {
			play(l)
		}
		state := l.saved()
		require.Error(t, v.learner(t, 3).rule.UnmarshalBinary(append(slices.Clone(state), 0)))
		require.Error(t, v.learner(t, 4).rule.UnmarshalBinary(state))
		for at := range state {
			require.Error(t, v.learner(t, 3).rule.UnmarshalBinary(state[:at]), "cut at %d", at)
			damaged, victim := slices.Clone(state), v.learner(t, 3)
			damaged[at] ^= byte(1 + random.IntN(255))
			if victim.rule.UnmarshalBinary(damaged) == nil {
				require.NotPanics(t, func() {
					play(victim)
					play(victim)
					_, _ = victim.rule.Bound(0)
				})
			}
		}
	})
}

func TestEveryRuleIgnoresExpertOrder(t *testing.T) {
	eachRule(t, func(t *testing.T, v variant, random *rand.Rand) {
		forward, backward := v.learner(t, 6), v.learner(t, 6)
		for round := range 40 {
			forecasts, outcome := noisyForecasts(random, 6, 1, 1)
			var awake []bool
			if forward.elastic() && round > 10 {
				awake = someAwake(random, 6)
			}
			want := forward.mix(forecasts, awake, outcome)
			slices.Reverse(forecasts)
			slices.Reverse(awake)
			require.InDelta(t, want, backward.mix(forecasts, awake, outcome), 1e-6, "round %d", round)
		}
	})
}

func TestEveryRuleTreatsEqualExpertsEqually(t *testing.T) {
	eachRule(t, func(t *testing.T, v variant, random *rand.Rand) {
		for _, experts := range []int{1, 3, 5} {
			l := v.learner(t, experts)
			for range 100 {
				forecasts, outcome := noisyForecasts(random, 1, 0, 1)
				l.mix(slices.Repeat(forecasts, experts), nil, outcome)
				checkWeights(v, l)
				l.checkBounds()
				require.InDelta(t, slices.Min(l.weights), slices.Max(l.weights), 1e-9)
			}
		}
	})
}

func TestEveryRuleLeavesTheRoundAloneAndAllocatesNothing(t *testing.T) {
	eachVariant(t, func(t *testing.T, v variant, random *rand.Rand) {
		l := v.learner(t, 9)
		forecasts, outcome := noisyForecasts(random, 9, 0, 1)
		l.mix(forecasts, nil, outcome)
		want := slices.Concat(l.round.Losses, l.round.Gradient, forecasts)
		state := l.saved()
		l.next()
		require.Equal(t, state, l.saved(), "Weights changed the state")
		allocations := testing.AllocsPerRun(20, func() {
			l.rule.Weights(l.weights, nil)
			l.rule.Update(&l.round)
		})
		require.Equal(t, want, slices.Concat(l.round.Losses, l.round.Gradient, forecasts))
		if v.label != fullFTRL.label { // its history grows
			require.Zero(t, allocations)
		}
	})
}

func TestEveryElasticRuleKeepsItsBoundAsExpertsComeAndGo(t *testing.T) {
	eachVariant(t, func(t *testing.T, v variant, random *rand.Rand) {
		for trial := range 6 {
			l := v.learner(t, 3)
			if !l.elastic() {
				return
			}
			for range 200 {
				switch experts, draw := len(l.weights), random.IntN(20); {
				case draw == 0:
					l.join()
				case draw == 1 && experts > 1:
					l.remove(random.IntN(experts))
				}
				experts := len(l.weights)
				forecasts, outcome := noisyForecasts(random, experts, experts-1, 1)
				if trial%2 == 0 {
					l.mix(forecasts, someAwake(random, experts), outcome)
				} else {
					l.suffer(randomVector(random, experts, 1), someAwake(random, experts))
				}
				checkWeights(v, l)
				l.checkBounds()
			}
		}
	})
}

func TestEveryElasticRuleKeepsRatiosOnJoinAndRemove(t *testing.T) {
	eachVariant(t, func(t *testing.T, v variant, random *rand.Rand) {
		l := v.learner(t, 4)
		if !l.elastic() {
			return
		}
		for range 30 {
			l.mix(randomVector(random, 4, 1), nil, random.Float64())
		}
		before := l.next()
		l.join()
		after := l.next()
		require.InDelta(t, 0.2, after[4], 1e-9)
		for i, weight := range before {
			require.InDelta(t, 0.8*weight, after[i], 1e-9)
		}
		l.remove(4)
		require.Less(t, farthest(before, l.next()), 1e-9)
	})
}

func TestEveryRuleStaysFiniteAtExtremeMagnitudes(t *testing.T) {
	eachVariant(t, func(t *testing.T, v variant, random *rand.Rand) {
		for _, unit := range []float64{0, 1e-100, 1e-30, 1, 1e48} {
			l := v.learner(t, 3)
			for round := range 80 {
				forecasts, outcome := noisyForecasts(random, 3, 0, unit)
				switch {
				case round == 30:
					forecasts[1] = -1e50
				case round == 40:
					outcome = 1e50
				case round > 50:
					forecasts, outcome = noisyForecasts(random, 3, 0, math.Pow(10, float64(random.IntN(148)-100)))
				}
				var awake []bool
				if l.elastic() && round%4 == 3 {
					awake = someAwake(random, 3)
				}
				l.mix(forecasts, awake, outcome)
				checkWeights(v, l)
				l.checkBounds()
			}
			require.NoError(t, v.learner(t, 3).rule.UnmarshalBinary(l.saved()))
		}
	})
}

func TestEveryRuleLastsAMillionRounds(t *testing.T) {
	eachRule(t, func(t *testing.T, v variant, random *rand.Rand) {
		rounds := 1_000_000
		if v.label == fullFTRL.label || testing.Short() { // each round goes over the history
			rounds = 2000
		}
		l, forecasts := v.learner(t, 2), make([]float64, 2)
		for range rounds {
			forecasts[0], forecasts[1] = random.Float64()/10, 1+random.Float64()
			l.mix(forecasts, nil, 0)
		}
		checkWeights(v, l)
		l.checkBounds()
		if v.name != aggregator.Halving { // both experts err in every round
			require.Less(t, math.Abs(weighted(l.next(), forecasts)), 0.2)
		}
	})
}
