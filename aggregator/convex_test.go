package aggregator_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/aggregator"
)

var regularized = []aggregator.Name{aggregator.FTRL, aggregator.DualAveraging, aggregator.MirrorDescent}

// eachConvexVariant covers the options that the shared suite does not, for three experts.
func eachConvexVariant(t *testing.T, test func(t *testing.T, fresh func() *learner)) {
	run := func(name aggregator.Name, label string, options ...aggregator.Option) {
		t.Run(fmt.Sprint(name, "/", label), func(t *testing.T) {
			test(t, func() *learner { return newLearner(t, name, 3, append(options, aggregator.WithLoss(squareLoss{}))...) })
		})
	}
	q := aggregator.WithQ([][]float64{{0.9, 0.2, 0}, {0.2, 0.5, 0.1}, {0, 0.1, 0.3}})
	for _, name := range regularized {
		run(name, "entropy", aggregator.WithRegularizer("entropy"))
	}
	for _, domain := range []string{"simplex", "ball", "free"} {
		in := aggregator.WithDomain(domain)
		run(aggregator.OGDStrong, domain, in, aggregator.WithMu(50), aggregator.WithPrior([]float64{1, 2, 3}))
		for _, name := range regularized {
			run(name, "euclidean/"+domain, in, aggregator.WithRegularizer("euclidean"))
			run(name, "pnorm/"+domain, in, aggregator.WithRegularizer("pnorm"), aggregator.WithP(1.5))
			run(name, "qnorm/"+domain, in, aggregator.WithRegularizer("qnorm"), q)
		}
	}
}

func TestConvexRulesKeepTheirBoundsAndRestore(t *testing.T) {
	eachConvexVariant(t, func(t *testing.T, fresh func() *learner) {
		l, random := fresh(), rand.New(rand.NewPCG(1, 2))
		for round := range 40 {
			forecasts, outcome := noisyForecasts(random, 3, round/20, 1)
			if round == 30 {
				forecasts[2] = 1e40
			}
			restored := fresh()
			require.NoError(t, restored.rule.UnmarshalBinary(l.saved()))
			for _, each := range []*learner{l, restored} {
				if round%5 == 4 {
					each.suffer(forecasts, nil)
				} else {
					each.mix(forecasts, nil, outcome)
				}
			}
			require.Equal(t, l.saved(), restored.saved())
			require.True(t, l.checkBounds())
		}
	})
}

func TestEntropicRulesAtAFixedRateAreExponentiatedGradient(t *testing.T) {
	prior := aggregator.WithPrior([]float64{1, 2, 3, 4})
	for _, name := range regularized {
		for _, rate := range []aggregator.Option{aggregator.WithEta(0.25), aggregator.WithLambda(4)} {
			l, eg := newLearner(t, name, 4, rate, prior), newLearner(t, aggregator.EG, 4, aggregator.WithEta(0.25), prior)
			random := rand.New(rand.NewPCG(1, 2))
			for range 100 {
				forecasts, outcome := noisyForecasts(random, 4, 0, 1)
				require.InDelta(t, eg.mix(forecasts, nil, outcome), l.mix(forecasts, nil, outcome), 1e-9)
			}
		}
	}
}

func TestFreeEuclideanFTRLIsRidge(t *testing.T) {
	// Ridge's penalty is λ‖w‖² and Ψ is half of ‖w‖².
	ftrl := newLearner(t, aggregator.FTRL, 3, aggregator.WithDomain("free"), aggregator.WithLambda(20), aggregator.WithLoss(squareLoss{}))
	ridge, random := newLearner(t, aggregator.Ridge, 3, aggregator.WithLambda(10)), rand.New(rand.NewPCG(1, 2))
	worst := 0.0
	for range 100 {
		forecasts, outcome := noisyForecasts(random, 3, 0, 1)
		ridge.mix(forecasts, nil, outcome)
		ftrl.mix(forecasts, nil, outcome)
		worst = max(worst, farthest(ridge.next(), ftrl.next()))
	}
	require.Less(t, worst, 1e-4)
}

func TestFTRLLinearizesRoundsOfAnotherLoss(t *testing.T) {
	ftrl, linear := newLearner(t, aggregator.FTRL, 3, aggregator.WithLoss(pinballLoss(0.5))), newLearner(t, aggregator.DualAveraging, 3)
	random := rand.New(rand.NewPCG(1, 2))
	for range 30 {
		forecasts, outcome := noisyForecasts(random, 3, 0, 1)
		require.Equal(t, linear.mix(forecasts, nil, outcome), ftrl.mix(forecasts, nil, outcome))
	}
}

func TestUntunedConvexRulesIgnoreUnitAndLevel(t *testing.T) {
	for _, name := range append(regularized, aggregator.OGDStrong) {
		plain, moved := newLearner(t, name, 4, aggregator.WithLoss(squareLoss{})), newLearner(t, name, 4, aggregator.WithLoss(squareLoss{}))
		random := rand.New(rand.NewPCG(1, 2))
		for range 150 {
			forecasts, outcome := noisyForecasts(random, 4, 2, 1)
			plain.mix(forecasts, nil, outcome)
			for i := range forecasts {
				forecasts[i] = 1e-12 * (forecasts[i] + 1000)
			}
			moved.mix(forecasts, nil, 1e-12*(outcome+1000))
		}
		require.Less(t, farthest(plain.next(), moved.next()), 1e-5, name)
		require.Greater(t, plain.next()[2], 0.6, name)
	}
}

func TestOGDStrongHasLogarithmicPenalizedRegret(t *testing.T) {
	const mu, experts = 0.5, 3
	l, random := newLearner(t, aggregator.OGDStrong, experts, aggregator.WithMu(mu)), rand.New(rand.NewPCG(1, 2))
	penalties := 0.0
	for round := 1.0; round <= 20_000; round++ {
		losses := randomVector(random, experts, 1)
		losses[0] = 0
		l.suffer(losses, nil)
		penalties += mu / 2 * (weighted(l.weights, l.weights) - 1)
		bound, err := l.rule.Bound(0)
		require.NoError(t, err)
		require.LessOrEqual(t, slices.Max(l.regrets)+penalties, bound.Proved)
		require.LessOrEqual(t, bound.Proved, math.Pow(math.Sqrt(experts)+mu, 2)*(1+math.Log(round))/(2*mu))
	}
	require.True(t, l.checkBounds())
}

func TestExpertOutsideTheBallHasNoBound(t *testing.T) {
	l := newLearner(t, aggregator.DualAveraging, 3, aggregator.WithDomain("ball"), aggregator.WithRadius(0.8))
	require.InDeltaSlice(t, []float64{1.0 / 3, 1.0 / 3, 1.0 / 3}, l.next(), 1e-15)
	_, err := l.rule.Bound(0)
	require.ErrorIs(t, err, aggregator.ErrNoBound)
}

func TestConvexRulesNameTheOptionAtFault(t *testing.T) {
	ball, pnorm, qnorm := aggregator.WithDomain("ball"), aggregator.WithRegularizer("pnorm"), aggregator.WithRegularizer("qnorm")
	for message, options := range map[string][]aggregator.Option{
		`regularizer "l1" is unknown`:      {aggregator.WithRegularizer("l1")},
		"regularizer entropy needs domain": {aggregator.WithRegularizer("entropy"), ball},
		`domain "cube" is unknown`:         {aggregator.WithDomain("cube")},
		"radius needs domain ball":         {aggregator.WithRadius(2)},
		"radius must be from":              {ball, aggregator.WithRadius(1e40)},
		"gradient must be true":            {ball, aggregator.WithGradient(false)},
		"lambda is 1/eta":                  {aggregator.WithEta(1), aggregator.WithLambda(1)},
		"p needs regularizer pnorm":        {aggregator.WithP(1.5)},
		"p must be from":                   {pnorm, aggregator.WithP(0)},
		"q needs regularizer qnorm":        {pnorm, aggregator.WithQ([][]float64{{1}})},
		"q must have a row for each":       {qnorm},
		"q must be positive definite":      {qnorm, aggregator.WithQ([][]float64{{1, 2}, {2, 1}})},
	} {
		for _, name := range regularized {
			rule, err := aggregator.New(name, 2, options...)
			require.True(t, rule == nil)
			require.IsType(t, &aggregator.OptionError{}, err)
			require.ErrorContains(t, err, message)
		}
	}
}

func TestUntunedConvexRulesOnRealForecasts(t *testing.T) {
	for _, file := range []string{"electric_load", "trump_approval", "uk_electricity"} {
		header, rows := sharedCells(t, "data/"+file+".csv")
		for _, name := range append(regularized, aggregator.OGDStrong) {
			l := newLearner(t, name, len(header)-2, aggregator.WithLoss(squareLoss{}))
			even, lost, evenLost := l.next(), 0.0, 0.0
			for _, cells := range rows {
				row, _ := cellValues(t, cells[1:]...)
				lost += math.Pow(l.mix(row[1:], nil, row[0])-row[0], 2)
				evenLost += math.Pow(weighted(even, row[1:])-row[0], 2)
			}
			t.Logf("%s, %s: RMSE %.4g", file, name, math.Sqrt(lost/float64(len(rows))))
			require.True(t, l.checkBounds())
			require.Less(t, math.Sqrt(lost/evenLost), 1.03, "%s, %s", file, name)
		}
	}
}
