package experts_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/experts"
)

func standardMember(name string) experts.Forecaster {
	panel := experts.Standard()
	return panel[slices.IndexFunc(panel, func(n experts.Named) bool { return n.Name == name })].Forecaster
}

func TestAheadMatchesWorkedExamples(t *testing.T) {
	type own struct{ experts.Forecaster }
	for name, c := range map[string]struct {
		f    experts.Forecaster
		want []float64
	}{
		"last":     {experts.Last(), []float64{12, 12, 12, 12}},
		"seasonal": {must(experts.Seasonal(3)), []float64{6, 4, 12, 6}},
		// The least-squares line through the four outcomes is 2.8·t − 1.
		"holt":            {must(experts.Holt(0.1, 0.1)), []float64{13, 15.8, 18.6, 21.4}},
		"the user's type": {own{must(experts.Seasonal(3))}, []float64{6, 6, 6, 6}},
	} {
		got := make([]float64, 4)
		assert.False(t, experts.Ahead(c.f, got), name)
		forecasts(c.f, []float64{2, 6, 4, 12})
		assert.True(t, experts.Ahead(c.f, got), name)
		assert.InDeltaSlice(t, c.want, got, 1e-12, name)
	}
}

func TestAheadContinuesSeriesWithoutNoise(t *testing.T) {
	week := func(t int) float64 { return []float64{3, 9, 4, 4, 7, 1, 20}[t%7] }
	for name, c := range map[string]struct {
		f     experts.Forecaster
		value func(t int) float64
	}{
		"holt_winters":   {must(experts.HoltWinters(0.3, 0.1, 0.3, 7)), func(t int) float64 { return week(t) + float64(t)/10 }},
		"autoregression": {must(experts.Autoregression(2, 1)), func(t int) float64 { return 10 * math.Sin(float64(t)/3) }},
		"season_7":       {standardMember("season_7"), week},
		"trend_slow":     {standardMember("trend_slow"), func(t int) float64 { return float64(t) }},
		"a found season": {standardMember("autoregression"), week},
	} {
		for at := range 1500 {
			c.f.Observe(c.value(at))
		}
		got := make([]float64, 20)
		experts.Ahead(c.f, got)
		for h, value := range got {
			assert.InDelta(t, c.value(1500+h), value, 0.3, "%s, step %d", name, h+1)
		}
	}
}

func TestAheadStartsWithTheForecastAndChangesNothing(t *testing.T) {
	series := cycle(12).sample(150, 1)
	series[100] = 1e50
	eachForecaster(t, func(t *testing.T, fresh func() experts.Forecaster) {
		want, f, path := forecasts(fresh(), series), fresh(), make([]float64, 60)
		for at, y := range series {
			if experts.Ahead(f, path) {
				require.Equal(t, want[at], path[0])
				require.True(t, slices.Max(path) <= 1e50 && slices.Min(path) >= -1e50, "path %v", path)
			}
			f.Observe(y)
		}
	})
}

func TestStandardPanelFindsAnyPeriod(t *testing.T) {
	for _, period := range []int{9, 30, 52, 100, 168, 365} {
		random, pattern := rand.New(rand.NewPCG(uint64(period), 2)), make([]float64, period)
		for i := range pattern {
			pattern[i] = 100 + 6*random.NormFloat64()
		}
		series := process(func(past []float64) float64 { return pattern[len(past)%period] }).sample(2000, 1)
		// The noise is 1, the value one period ago scores 1.41, and the mean about 6.
		assert.Less(t, rmse(forecasts(standardMember("autoregression"), series), series, 1500), 1.4, "period %d", period)
	}
}

func TestStandardPanelOpensItsFirstFormat(t *testing.T) {
	var stored map[string]struct {
		State    []byte
		Forecast float64
	}
	require.NoError(t, json.Unmarshal(must(os.ReadFile("testdata/standard-format-1.json")), &stored))
	require.Len(t, stored, len(experts.Standard()))
	for name, was := range stored {
		f := standardMember(name)
		forecasts(f, trend.sample(50, 1))
		require.NoError(t, f.UnmarshalBinary(was.State), name)
		require.NoError(t, f.UnmarshalBinary(must(f.AppendBinary(nil))), name)
		path := make([]float64, 3)
		require.True(t, experts.Ahead(f, path), name)
		assert.Equal(t, was.Forecast, path[0], name)

		if name == "autoregression" {
			series := cycle(30).sample(900, 1)
			assert.Less(t, rmse(forecasts(f, series), series, 600), 1.3, "it must go on to find a season")
		}
	}
}
