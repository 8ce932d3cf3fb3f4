package backtest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/internal/tools/table"
)

func runShared(t *testing.T, name string, options Options) *Result {
	t.Helper()
	in, err := table.Open(testenv.Shared(t, name), nil)
	require.NoError(t, err)
	defer in.Close()
	result, err := Run(t.Context(), in, options)
	require.NoError(t, err)
	return result
}

func TestNixtlaFrameNeedsNoFlags(t *testing.T) {
	rows, sum := records(t, shared(t, "data/layouts/nixtla_cv.csv")), 0.0
	for _, r := range rows {
		miss := (r.number(t, "AutoNHITS")+r.number(t, "AutoTFT")+r.number(t, "AutoDeepAR"))/3 - r.number(t, "y")
		sum += miss * miss
	}
	for _, name := range []string{"nixtla_cv.csv", "nixtla_cv.parquet"} {
		result := runShared(t, "data/layouts/"+name, Options{})
		assert.Equal(t, []string{"AutoDeepAR", "AutoNHITS", "AutoTFT"}, result.Names)
		assert.Equal(t, len(rows), result.Rounds)
		assert.InEpsilon(t, sum/float64(len(rows)), result.PlainAverage.MeanLoss, 1e-9, name)
		assert.Len(t, result.Horizons, 28)
		assert.Empty(t, result.Warnings)
	}
}

func TestHubNeedsOnlyItsOutcomes(t *testing.T) {
	observed := map[string]float64{}
	for _, r := range records(t, shared(t, "data/layouts/hub/time-series.csv")) {
		observed[r["target"]+r["location"]+r["target_end_date"]] = r.number(t, "observation")
	}
	files, err := filepath.Glob(filepath.Join(testenv.Shared(t, "data/layouts/hub"), "model-output", "*", "*.csv"))
	require.NoError(t, err)
	type quantile struct {
		round string
		level float64
	}
	misses := map[quantile][]float64{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, r := range records(t, string(text)) {
			if r["output_type"] == "quantile" {
				q := quantile{r["location"] + r["reference_date"] + r["horizon"], r.number(t, "output_type_id")}
				misses[q] = append(misses[q], observed[r["target"]+r["location"]+r["target_end_date"]]-r.number(t, "value"))
			}
		}
	}
	sum := 0.0
	for q, teams := range misses {
		miss := 0.0
		for _, own := range teams {
			miss += own / float64(len(teams))
		}
		sum += max(q.level*miss, (q.level-1)*miss)
	}

	var options Options
	options.Table.Outcomes = testenv.Shared(t, "data/layouts/hub/time-series.csv")
	result := runShared(t, "data/layouts/hub", options)
	assert.Equal(t, []string{"Flusight-baseline", "MOBS-GLEAM_FLUH", "PSI-DICE"}, result.Names)
	assert.Len(t, result.Levels, 23)
	assert.Equal(t, len(misses)/23, result.Rounds)
	assert.InEpsilon(t, sum/float64(len(misses)), result.PlainAverage.MeanLoss, 1e-9)
	assert.Len(t, result.Keys, 3)
	assert.Len(t, result.Horizons, 4)
	assert.Empty(t, result.Warnings)
}

func TestOverlappingWindowsOfNoiseShowNoGain(t *testing.T) {
	const name = "faults/inputs/overlapping-windows.csv"
	result := runShared(t, name, Options{})
	assert.Greater(t, *result.RMSE, 0.99**result.PlainAverage.RMSE)
	assert.Empty(t, result.Warnings)

	var options Options
	options.Table.Ignore = []string{"cutoff"}
	warnings := strings.Join(runShared(t, name, options).Warnings, "\n")
	assert.Contains(t, warnings, `column "cutoff" looks like a cutoff`)
	assert.Contains(t, warnings, "repeats within a key")
}

func TestMisleadingTablesAreReadOrNamed(t *testing.T) {
	horizons := runShared(t, "faults/inputs/horizon-column.csv", Options{})
	assert.Equal(t, []string{"a", "b"}, horizons.Names)
	assert.Len(t, horizons.Horizons, 4)
	assert.Contains(t, strings.Join(runShared(t, "faults/inputs/newest-first.csv", Options{}).Warnings, "\n"), "oldest first")
	assert.Contains(t, strings.Join(runShared(t, "faults/inputs/side-cell.xlsx", Options{}).Warnings, "\n"), "is left out")
}
