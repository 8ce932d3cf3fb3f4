package aggregator_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/weighvane/weighvane/aggregator"
)

var selfTuning = []aggregator.Name{
	aggregator.AdaHedge, aggregator.EG, aggregator.FixedShare, aggregator.MLPol,
	aggregator.BOA, aggregator.MLProd, aggregator.Ridge, aggregator.OGD,
}

// A live bound that only restated the regret would hold for any weights at all. These must also
// stay under what theory promises in advance for losses in [0, 1].
func TestLiveBoundsAreWithinTheTextbookOnes(t *testing.T) {
	const d, rounds, eta, alpha = 8.0, 3000.0, 0.1, 0.001
	logD := math.Log(d)
	secondOrder := 3 * math.Sqrt(rounds) * (1 + logD + math.Log(math.Log(rounds)))
	for _, c := range []struct {
		name    aggregator.Name
		options []aggregator.Option
		limit   float64
	}{
		{aggregator.Hedge, []aggregator.Option{aggregator.WithEta(eta)}, logD/eta + eta*rounds/8},
		{aggregator.AdaHedge, nil, math.Sqrt(rounds*logD) + 4*logD/3 + 2},
		{
			aggregator.FixedShare, []aggregator.Option{aggregator.WithEta(eta), aggregator.WithAlpha(alpha)},
			(logD-rounds*math.Log(1-alpha))/eta + eta*rounds/8,
		},
		{aggregator.MLPol, nil, math.Sqrt(d * (1 + math.Log(1+rounds)) * (1 + rounds))},
		{aggregator.BOA, nil, secondOrder},
		{aggregator.MLProd, nil, secondOrder},
		{aggregator.OGD, nil, 2 * math.Sqrt(d*rounds)},
	} {
		for _, adversary := range []bool{false, true} {
			l, random := newLearner(t, c.name, d, c.options...), rand.New(rand.NewPCG(1, 9))
			for range int(rounds) {
				losses := randomVector(random, d, 1)
				for i, weight := range l.next() {
					if adversary {
						losses[i] = math.Floor(min(1, weight*d))
					}
				}
				losses[0] *= 0.7
				l.suffer(losses, nil)
			}
			require.True(t, l.checkBounds())
			bound, _ := l.rule.Bound(0)
			require.LessOrEqual(t, bound.Proved, c.limit, c.name)
			require.Zero(t, bound.Measured, c.name)
		}
	}
}

// The loss of a vote is not convex.
func TestBoundsHoldWhenTheMixLosesMoreThanItsExperts(t *testing.T) {
	for _, name := range []aggregator.Name{
		aggregator.Hedge, aggregator.FixedShare, aggregator.Halving, aggregator.MLPol, aggregator.BOA, aggregator.MLProd, aggregator.OGD,
	} {
		l, random := newLearner(t, name, 3, aggregator.WithGradient(false)), rand.New(rand.NewPCG(2, 9))
		for range 500 {
			losses := randomVector(random, 3, 1)
			losses[0] = 0
			l.round = aggregator.Round{Losses: losses, Gradient: losses, MixLoss: 2 * random.Float64()}
			l.settle(l.round.MixLoss, losses)
			require.True(t, l.checkBounds(), name)
		}
	}
}

func TestSelfTuningRulesShrugOffAnAbsurdRound(t *testing.T) {
	for _, name := range selfTuning {
		clean, struck, random := newLearner(t, name, 3), newLearner(t, name, 3), rand.New(rand.NewPCG(3, 9))
		for round := range 100 {
			forecasts, outcome := noisyForecasts(random, 3, round/20%3, 1)
			clean.mix(forecasts, nil, outcome)
			struck.mix(forecasts, nil, outcome)
			switch round {
			case 10:
				struck.mix([]float64{1e50, 10, 11}, nil, 10)
			case 30:
				struck.mix(forecasts, nil, 1e15)
			}
		}
		require.Equal(t, clean.next(), struck.next(), name)
		bound, err := struck.rule.Bound(1)
		require.NoError(t, err)
		require.Greater(t, bound.Measured, 1e98, name)
	}
}

func TestALastingChangeOfScaleIsLearned(t *testing.T) {
	for _, name := range selfTuning {
		l, random := newLearner(t, name, 2), rand.New(rand.NewPCG(4, 9))
		for round := range 300 {
			best, unit := 0, 1.0
			if round >= 20 {
				best, unit = 1, 1e12
			}
			forecasts, outcome := noisyForecasts(random, 2, best, unit)
			l.mix(forecasts, nil, outcome)
		}
		require.Greater(t, l.next()[1], 0.6, name)
	}
}

func TestRoundingNoiseDoesNotMakeOrdinaryRoundsOutliers(t *testing.T) {
	l := newLearner(t, aggregator.AdaHedge, 2)
	l.suffer([]float64{0.3, math.Nextafter(0.3, 1)}, nil)
	l.suffer([]float64{1, 0}, nil)
	require.Greater(t, l.next()[1], 0.5)
}

func TestAHugeLossSharedByAllLeavesHedgeAsItWas(t *testing.T) {
	for _, awake := range [][]bool{nil, {true, true, false}} {
		l := newLearner(t, aggregator.Hedge, 3, aggregator.WithEta(1))
		l.suffer([]float64{0, 1, 2}, nil)
		l.suffer([]float64{1e100, 1e100, 1e100}, awake)
		weights := l.next()
		require.InEpsilon(t, math.E, weights[0]/weights[1], 1e-12)
	}
}

func TestAnExpertRecoversFromUnderflow(t *testing.T) {
	l := newLearner(t, aggregator.Hedge, 3, aggregator.WithEta(1))
	l.suffer([]float64{0, 5000, 5001}, nil)
	require.Equal(t, []float64{1, 0, 0}, l.next())
	l.suffer([]float64{0, 0, 0}, []bool{false, true, true})
	require.InEpsilon(t, math.E, l.weights[1]/l.weights[2], 1e-12)
	l.suffer([]float64{5000, 0, 1000}, nil)
	require.InDeltaSlice(t, []float64{0.5, 0.5, 0}, l.next(), 1e-12)
}

func TestHalfLifeHalvesARoundsPull(t *testing.T) {
	for _, name := range []aggregator.Name{aggregator.Hedge, aggregator.FixedShare} {
		l := newLearner(t, name, 2, aggregator.WithEta(1), aggregator.WithHalfLife(10))
		if name == aggregator.FixedShare {
			l = newLearner(t, name, 2, aggregator.WithEta(1), aggregator.WithHalfLife(10), aggregator.WithAlpha(1e-20))
		}
		pull := func() float64 { return math.Log(l.next()[0] / l.next()[1]) }
		l.suffer([]float64{0, 1}, nil)
		fresh := pull()
		for range 10 {
			l.suffer([]float64{0, 0}, nil)
		}
		require.InEpsilon(t, fresh/2, pull(), 1e-9, name)
	}
}

func TestHalfLifeLetsANewLeaderThrough(t *testing.T) {
	for _, name := range selfTuning {
		l, random := newLearner(t, name, 2, aggregator.WithHalfLife(15)), rand.New(rand.NewPCG(5, 9))
		for round := range 5200 {
			forecasts, outcome := noisyForecasts(random, 2, round/5000, 1)
			l.mix(forecasts, nil, outcome)
		}
		require.Greater(t, l.next()[1], 0.7, name)
		_, err := l.rule.Bound(0)
		require.ErrorIs(t, err, aggregator.ErrNoBound)
	}
}

// Discounted sums die away to nothing while nothing happens, which must not leave a 0/0.
func TestHalfLifeOutlastsAQuietSpell(t *testing.T) {
	eachRule(t, func(t *testing.T, v variant, _ *rand.Rand) {
		if v.name == aggregator.Halving {
			return
		}
		l := newLearner(t, v.name, 2, aggregator.WithHalfLife(1))
		for round := range 2600 {
			forecasts := []float64{0, 0}
			if round < 5 || round > 2590 {
				forecasts = []float64{0.1, 2}
			}
			l.mix(forecasts, nil, 0)
			checkWeights(v, l)
		}
		require.NoError(t, l.rule.UnmarshalBinary(l.saved()))
	})
}

func TestHalvingErrsAtMostLog2Times(t *testing.T) {
	const experts = 64
	l, mistakes := newLearner(t, aggregator.Halving, experts), 0
	for bit := range 6 { // the experts split evenly, and the vote always goes to the wrong side
		losses := make([]float64, experts)
		for i := range losses {
			losses[i] = float64(i >> bit & 1)
		}
		require.Equal(t, 0.5, weighted(l.next(), losses))
		l.round = aggregator.Round{Losses: losses, Gradient: losses, MixLoss: 1}
		l.settle(1, losses)
		mistakes++
	}
	require.Equal(t, 1.0, l.next()[0])
	bound, err := l.rule.Bound(0)
	require.NoError(t, err)
	require.InDelta(t, mistakes, bound.Proved+bound.Measured, 1e-12)
}

func TestHalvingWithNoPerfectExpertSaysSoAndStartsAgain(t *testing.T) {
	l := newLearner(t, aggregator.Halving, 4)
	l.suffer([]float64{1, 0, 1, 0}, nil)
	require.Equal(t, []float64{0, 0.5, 0, 0.5}, l.next())
	l.suffer([]float64{0, 0, 0, 0}, []bool{true, false, true, false})
	require.Equal(t, []float64{0.5, 0, 0.5, 0}, l.weights, "with the survivors asleep")
	l.suffer([]float64{0, 1, 0, 1}, nil)
	require.Equal(t, []float64{0.25, 0.25, 0.25, 0.25}, l.next())
	_, err := l.rule.Bound(0)
	require.ErrorIs(t, err, aggregator.ErrNoBound)
	require.ErrorContains(t, err, "no expert was perfect")
}

func TestFixedShareWithNoShareIsHedge(t *testing.T) {
	l := newLearner(t, aggregator.FixedShare, 2, aggregator.WithEta(1), aggregator.WithAlpha(0))
	l.suffer([]float64{0, 900}, nil)
	l.suffer([]float64{900, 0}, nil)
	require.Equal(t, []float64{0.5, 0.5}, l.next())
}

func TestOGDTakesAGivenStep(t *testing.T) {
	l := newLearner(t, aggregator.OGD, 3, aggregator.WithEta(0.1), aggregator.WithAlpha(0), aggregator.WithPrior([]float64{5, 4, 1}))
	l.suffer([]float64{0, 1, 2}, nil)
	require.InDeltaSlice(t, []float64{0.6, 0.4, 0}, l.next(), 1e-12)
	l.suffer([]float64{1, 0, 5}, nil)
	require.InDeltaSlice(t, []float64{0.55, 0.45, 0}, l.next(), 1e-12)
}

func TestRidgeSolvesTheNormalEquations(t *testing.T) {
	const lambda = 3.0
	prior, random := []float64{0.1, 0.2, 0.3, 0.4}, rand.New(rand.NewPCG(6, 9))
	l := newLearner(t, aggregator.Ridge, 4, aggregator.WithLambda(lambda), aggregator.WithPrior(prior))
	a, b := mat.NewSymDense(4, nil), mat.NewVecDense(4, nil)
	for i, share := range prior {
		a.SetSym(i, i, lambda)
		b.SetVec(i, lambda*share)
	}
	for range 50 {
		forecasts, outcome := noisyForecasts(random, 4, 2, 1)
		l.mix(forecasts, nil, outcome)
		x := mat.NewVecDense(4, slices.Clone(forecasts))
		a.SymRankOne(a, 1, x)
		b.AddScaledVec(b, outcome, x)
	}
	var want mat.VecDense
	require.NoError(t, want.SolveVec(a, b))
	require.InDeltaSlice(t, want.RawVector().Data, l.next(), 1e-9)
}

func TestRidgeHasNoBoundForOtherLosses(t *testing.T) {
	l := newLearner(t, aggregator.Ridge, 2)
	l.loss = pinballLoss(0.9)
	l.mix([]float64{1, 5}, nil, 2)
	_, err := l.rule.Bound(0)
	require.ErrorIs(t, err, aggregator.ErrNoBound)
}

func TestUnitsDoNotMatterToSelfTuningRules(t *testing.T) {
	for _, name := range selfTuning {
		if name == aggregator.MLProd { // its rate has 1 + V in it
			continue
		}
		final := func(unit float64) []float64 {
			l, random := newLearner(t, name, 4), rand.New(rand.NewPCG(7, 9))
			for range 60 {
				forecasts, outcome := noisyForecasts(random, 4, 1, unit)
				l.mix(forecasts, nil, outcome)
			}
			return l.next()
		}
		require.InDeltaSlice(t, final(1), final(1e-40), 1e-7, name)
		require.InDeltaSlice(t, final(1), final(1e40), 1e-7, name)
	}
}
