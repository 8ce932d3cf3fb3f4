package aggregator_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/aggregator"
)

func TestNewNamesTheSettingAtFault(t *testing.T) {
	for _, c := range []struct {
		name           aggregator.Name
		experts        int
		option         aggregator.Option
		setting, cause string
	}{
		{"hegde", 2, aggregator.WithEta(1), "rule", `"hegde" is unknown: choose from [auto hedge`},
		{aggregator.Hedge, 0, aggregator.WithEta(1), "experts", "at least 1"},
		{aggregator.MLPol, 2, aggregator.WithEta(1), "eta", "does not apply to rule mlpol"},
		{aggregator.AdaHedge, 2, aggregator.WithEta(1), "eta", "does not apply"},
		{aggregator.Halving, 2, aggregator.WithHalfLife(9), "half_life", "does not apply"},
		{aggregator.Hedge, 2, aggregator.WithAlpha(0.1), "alpha", "does not apply"},
		{aggregator.Hedge, 2, aggregator.WithLambda(1), "lambda", "does not apply"},
		{aggregator.Hedge, 2, aggregator.WithMu(1), "mu", "does not apply"},
		{aggregator.Hedge, 2, aggregator.WithRegularizer("entropy"), "regularizer", "does not apply"},
		{aggregator.Hedge, 2, aggregator.WithDomain("ball"), "domain", "does not apply"},
		{aggregator.Hedge, 2, aggregator.WithRadius(1), "radius", "does not apply"},
		{aggregator.Hedge, 2, aggregator.WithP(2), "p", "does not apply"},
		{aggregator.Hedge, 2, aggregator.WithQ(nil), "q", "does not apply"},
		{aggregator.Hedge, 2, aggregator.WithEta(0), "eta", "must be positive"},
		{aggregator.Hedge, 2, aggregator.WithEta(math.NaN()), "eta", "must be positive"},
		{aggregator.Hedge, 2, aggregator.WithHalfLife(math.Inf(1)), "half_life", "must be positive"},
		{aggregator.Ridge, 2, aggregator.WithLambda(-1), "lambda", "must be positive"},
		{aggregator.OGD, 2, aggregator.WithAlpha(2), "alpha", "from 0 to 1"},
		{aggregator.FixedShare, 2, aggregator.WithAlpha(1), "alpha", "under 1"},
		{aggregator.EG, 2, aggregator.WithGradient(false), "gradient", "use hedge"},
		{aggregator.Halving, 2, aggregator.WithGradient(true), "gradient", "counts mistakes"},
		{aggregator.Ridge, 2, aggregator.WithGradient(true), "gradient", "fits the forecasts"},
		{aggregator.Ridge, 1001, aggregator.WithLambda(1), "rule", "at most 1000 experts"},
		{aggregator.BOA, 2, aggregator.WithPrior([]float64{1}), "prior", "1 weights for 2 experts"},
		{aggregator.BOA, 2, aggregator.WithPrior([]float64{1, 0}), "prior", "positive"},
		{aggregator.BOA, 2, aggregator.WithPrior([]float64{1, 1e-40}), "prior", "times apart"},
	} {
		_, err := aggregator.New(c.name, c.experts, c.option)
		var fault *aggregator.OptionError
		require.ErrorAs(t, err, &fault, "%s %s", c.name, c.setting)
		require.Equal(t, c.setting, fault.Option)
		require.ErrorContains(t, err, c.cause)
	}
}

func TestRulesStartFromThePriorAndStoreIt(t *testing.T) {
	for _, name := range aggregator.Names() {
		prior := []float64{10, 30, 60}
		l := newLearner(t, name, 3, aggregator.WithPrior(prior), aggregator.WithLoss(squareLoss{}))
		clear(prior)
		require.InDeltaSlice(t, []float64{0.1, 0.3, 0.6}, l.next(), 1e-9, name)

		restored := newLearner(t, name, 3, aggregator.WithLoss(squareLoss{}))
		require.NoError(t, restored.rule.UnmarshalBinary(l.saved()), name)
		for range 3 {
			require.Equal(t, l.mix([]float64{1, 2, 4}, nil, 2), restored.mix([]float64{1, 2, 4}, nil, 2), name)
		}
	}
}
