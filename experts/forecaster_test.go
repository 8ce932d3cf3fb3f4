package experts_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/weighvane/weighvane/experts"
)

// eachForecaster runs a check on every forecaster that learns, the standard panel's included.
func eachForecaster(t *testing.T, check func(t *testing.T, fresh func() experts.Forecaster)) {
	all := func() []experts.Named {
		return append(experts.Standard(), []experts.Named{
			{Name: "mean", Forecaster: experts.Mean()},
			{Name: "moving_average", Forecaster: must(experts.MovingAverage(5))},
			{Name: "ewma", Forecaster: must(experts.EWMA(0.3))},
			{Name: "holt", Forecaster: must(experts.Holt(0.5, 0.2))},
			{Name: "seasonal", Forecaster: must(experts.Seasonal(4))},
			{Name: "holt_winters", Forecaster: must(experts.HoltWinters(0.5, 0.2, 0.3, 4))},
			{Name: "autoregression_1", Forecaster: must(experts.Autoregression(1, 0.5))},
			{Name: "autoregression_8", Forecaster: must(experts.Autoregression(8, 1))},
			{Name: "quantile", Forecaster: must(experts.Quantile(must(experts.EWMA(0.3)), 0.9))},
		}...)
	}
	for i, named := range all() {
		t.Run(named.Name, func(t *testing.T) { check(t, func() experts.Forecaster { return all()[i].Forecaster }) })
	}
}

func requireUsable(t require.TestingT, f experts.Forecaster) {
	value, _ := f.Forecast()
	require.True(t, math.Abs(value) <= 1e50, "forecast %v", value)
}

func TestRestoredForecasterContinuesTheSameWay(t *testing.T) {
	series := cycle(4).sample(200, 1)
	series[99] = 1e9
	series[149] += 40
	eachForecaster(t, func(t *testing.T, fresh func() experts.Forecaster) {
		want := forecasts(fresh(), series)
		for _, cut := range []int{0, 1, 2, 3, 7, 24, 100, 101, 150} {
			first, second := fresh(), fresh()
			forecasts(first, series[:cut])
			forecasts(second, trend.sample(50, 2))
			stored := must(first.AppendBinary([]byte("kept")))
			require.Equal(t, "kept", string(stored[:4]))
			require.NoError(t, second.UnmarshalBinary(stored[4:]))
			require.InDeltaSlice(t, want[cut:], forecasts(second, series[cut:]), 0, "cut at %d", cut)
		}
	})
}

func TestDamagedStateIsRefusedOrHarmless(t *testing.T) {
	series := level.sample(30, 1)
	eachForecaster(t, func(t *testing.T, fresh func() experts.Forecaster) {
		f := fresh()
		forecasts(f, series)
		stored := must(f.AppendBinary(nil))
		require.Error(t, f.UnmarshalBinary(append(slices.Clone(stored), 0)))
		for i := range stored {
			require.Error(t, f.UnmarshalBinary(stored[:i]))
			for _, flip := range []byte{0x01, 0x3f, 0x80} {
				damaged := slices.Clone(stored)
				damaged[i] ^= flip
				_ = f.UnmarshalBinary(damaged)
				for _, y := range series[:5] {
					requireUsable(t, f)
					f.Observe(y)
				}
			}
		}
	})
}

func TestAnyFiniteSeriesGivesFiniteForecastsAndValidState(t *testing.T) {
	outcome := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{0, 1, 1e-160, 5e-324, 1e50, -1e50, math.MaxFloat64}))
	eachForecaster(t, func(t *testing.T, fresh func() experts.Forecaster) {
		rapid.Check(t, func(t *rapid.T) {
			f := fresh()
			for _, y := range rapid.SliceOfN(outcome, 40, 80).Draw(t, "series") {
				f.Observe(y)
				requireUsable(t, f)
				require.NoError(t, f.UnmarshalBinary(must(f.AppendBinary(nil))))
			}
		})
	})
}

func TestForecastsFollowAChangeOfUnit(t *testing.T) {
	series := autoregressive(0.5, 0.3).sample(200, 1)
	eachForecaster(t, func(t *testing.T, fresh func() experts.Forecaster) {
		want := forecasts(fresh(), series)
		for _, unit := range []float64{1e-30, 1e30} {
			scaled := slices.Clone(series)
			for i := range scaled {
				scaled[i] *= unit
			}
			got := forecasts(fresh(), scaled)
			for i := range got {
				got[i] /= unit
			}
			require.InDeltaSlice(t, want, got, 1e-8)
		}
	})
}

func TestConstantSeriesIsForecastExactly(t *testing.T) {
	eachForecaster(t, func(t *testing.T, fresh func() experts.Forecaster) {
		for _, y := range []float64{0, 0.1, -3e20} {
			made := forecasts(fresh(), slices.Repeat([]float64{y}, 5000))
			require.True(t, math.IsNaN(made[0]), "awake with no history")
			require.Equal(t, []float64{y}, slices.Compact(made[30:]))
		}
	})
}

func TestRoundsAllocateNothing(t *testing.T) {
	series := level.sample(100, 1)
	eachForecaster(t, func(t *testing.T, fresh func() experts.Forecaster) {
		f, buffer := fresh(), make([]byte, 0, 8192)
		forecasts(f, level.sample(1000, 2)) // one that seeks its season keeps more values as it ages
		assert.Zero(t, testing.AllocsPerRun(3, func() {
			for _, y := range series {
				f.Observe(y)
				f.Forecast()
			}
			must(f.AppendBinary(buffer))
		}))
	})
}

func TestForecastsMatchWorkedExamples(t *testing.T) {
	asleep := math.NaN()
	for name, c := range map[string]struct {
		f    experts.Forecaster
		want []float64
	}{
		"last":           {experts.Last(), []float64{asleep, 2, 6, 4, 12}},
		"constant":       {experts.Constant(7), []float64{7, 7, 7, 7, 7}},
		"mean":           {experts.Mean(), []float64{asleep, 2, 4, 4, 6}},
		"moving_average": {must(experts.MovingAverage(2)), []float64{asleep, 2, 4, 5, 8}},
		"ewma":           {must(experts.EWMA(0.25)), []float64{asleep, 2, 3, 3.25, 5.4375}},
		"seasonal":       {must(experts.Seasonal(3)), []float64{asleep, asleep, asleep, 2, 6}},
		"holt as a line": {must(experts.Holt(0.1, 0.1)), []float64{asleep, asleep, 10, 6, 13}},
		"holt":           {must(experts.Holt(0.9, 0.75)), []float64{asleep, asleep, 10, 4.55, 16.23375}},
		"holt_winters":   {must(experts.HoltWinters(0.5, 0.5, 0.5, 2)), []float64{asleep, asleep, 2, 7.5, 7.875}},
	} {
		assert.InDeltaSlice(t, c.want, forecasts(c.f, []float64{2, 6, 4, 12}), 1e-12, name)
	}
}

func TestHugeValueLeavesNoTraceInAWindow(t *testing.T) {
	assert.Equal(t, 2.0, forecasts(must(experts.MovingAverage(3)), []float64{1, 1e40, 1, 2, 3})[5])
	assert.Equal(t, 1.0, forecasts(experts.Last(), []float64{1e40, 1})[2])
}

func TestBadForecasterSettingsNameTheirCause(t *testing.T) {
	for setting, errs := range map[string][]error{
		"window":     {errorOf(experts.MovingAverage(0)), errorOf(experts.MovingAverage(10_081))},
		"alpha":      {errorOf(experts.EWMA(0)), errorOf(experts.EWMA(math.NaN())), errorOf(experts.Holt(2, 0.1))},
		"beta":       {errorOf(experts.Holt(0.5, -1)), errorOf(experts.HoltWinters(0.5, 2, 0.1, 7))},
		"gamma":      {errorOf(experts.HoltWinters(0.5, 0.1, math.NaN(), 7))},
		"period":     {errorOf(experts.Seasonal(-1)), errorOf(experts.HoltWinters(0.5, 0.1, 0.1, math.MaxInt))},
		"order":      {errorOf(experts.Autoregression(0, 1)), errorOf(experts.Autoregression(33, 1))},
		"forgetting": {errorOf(experts.Autoregression(2, 0.01)), errorOf(experts.Autoregression(2, math.NaN()))},
		"tau":        {errorOf(experts.Quantile(experts.Last(), 1))},
		"forecaster": {errorOf(experts.Quantile(nil, 0.5))},
	} {
		for _, err := range errs {
			assert.ErrorContains(t, err, setting)
		}
	}
}
