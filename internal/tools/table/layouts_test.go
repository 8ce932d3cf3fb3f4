package table

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// inFolder writes files, whose rows have spaces between them, and makes their folder the current one.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, rows := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(t, os.WriteFile(name, []byte(strings.ReplaceAll(rows, " ", "\n")), 0o644))
	}
}

// readAll prints the rounds at a path, or those of rows that have spaces between them, and then any warnings.
func readAll(t *testing.T, path, rows string, options ForecastOptions) (string, error) {
	t.Helper()
	in, err := Open(path, strings.NewReader(strings.ReplaceAll(rows, " ", "\n")))
	require.NoError(t, err)
	defer in.Close()
	f, err := NewForecasts(in, options)
	if err != nil {
		return "", err
	}
	out := fmt.Sprint(f.Experts, f.Taus)
	for r := f.Next(); r != nil; r = f.Next() {
		out += fmt.Sprintf("|%s,%s,%s,%d %v %v", r.Key, r.Time, r.Cutoff, r.Horizon, r.Outcome, r.Advice)
	}
	return out + strings.Join(f.Warnings(), "\n"), f.Err()
}

func TestLayouts(t *testing.T) {
	for _, c := range []struct {
		rows    string
		options ForecastOptions
		want    string
	}{
		{"unique_id,ds,cutoff,A,A-median,A-lo-80,A-hi-80,B-median,y s,2,1,5,0,0,9,6,7", ForecastOptions{}, "[A B-median] []|s,2,1,0 7 [5 6]"},
		{"outcome,y,actual 1,2,3", ForecastOptions{}, "[y actual] []|,,,0 1 [2 3]"},
		{"y,a,b,site 1,2,3,x", ForecastOptions{Experts: []string{"B"}}, "[b] []|,,,0 1 [3]"},
		{"y,a,site 1,2,x 3,4,Z 5,6,y", ForecastOptions{Where: []string{"site=x", "site=z"}}, "[a] []|,,,0 1 [2]|,,,0 3 [4]"},
		{"time,model_id,value,y 2,b,20,6 1,b,10,5 2,a,30,", ForecastOptions{}, "[a b] []|,1,,0 5 [NaN 10]|,2,,0 6 [30 20]"},
		{"time,who,guess,y 1,b,10,5 1,a,20,5", ForecastOptions{Expert: "who", Forecast: "guess"}, "[a b] []|,1,,0 5 [20 10]"},
		{"time,tau,y,a 1,0.3,5,1 2,0.30000000000000004,6,2", ForecastOptions{}, "[a] [0.3]|,1,,0 5 [1]|,2,,0 6 [2]"},
		{"cutoff,time,tau,y,a 0,1,0.9,5,9 1,2,0.1,6,2 0,1,0.1,5,1 1,2,0.9,6,8", ForecastOptions{}, "[a] [0.1 0.9]|,1,0,0 5 [1 9]|,2,1,0 6 [2 8]"},
		{"outcome,\"model one\" 1,2", ForecastOptions{}, "[model one] []|,,,0 1 [2]"},
	} {
		got, err := readAll(t, "-", c.rows, c.options)
		assert.NoError(t, err, c.rows)
		assert.Equal(t, c.want, got)
	}
}

func TestAColumnThatLabelsRowsIsNamed(t *testing.T) {
	for rows, want := range map[string]string{
		"y,a,lead 1,2,1 1,2,2":                    "--horizon-column lead",
		"y,a,store_id 1,2,7":                      `"store_id" is mixed as an expert`,
		"y,a,n 5,2,1 1,2,2 7,2,3 1,2,4 3,2,5":     `"n" is mixed as an expert`,
		"time,y,a,origin 2,1,2,1":                 "--cutoff-column origin",
		"time,y,a,fold 1,1.5,2.5,0 2,1.5,2.5,1.0": `"fold" is mixed as an expert`,
	} {
		got, err := readAll(t, "-", rows, ForecastOptions{})
		assert.NoError(t, err, rows)
		assert.Contains(t, got, want)
	}
}

func TestOneErrorNamesEveryMissingFlag(t *testing.T) {
	for rows, want := range map[string]string{
		"shop,made,day,sold,a,b x,2025-01-01,2025-01-02,1,2,3 y,2025-01-01,2025-01-02,1,2,3": "--cutoff-column made --time-column day --outcome sold --key-column shop",
		"day,model,forecast,observed 2025-01-02,m,1,2 2025-01-02,n,3,2":                      "--time-column day --expert-column model --forecast-column forecast --outcome observed",
		"time,site,model_id,value,y 1,x,m,1,2 1,z,m,3,2":                                     "--key-column site",
		"y,a,it's 1,2,same 3,4,same":                                                         `--ignore 'it'\''s'`,
	} {
		_, err := readAll(t, "-", rows, ForecastOptions{})
		missing, ok := errors.AsType[*FlagsError](err)
		require.True(t, ok, "%s: %v", rows, err)
		assert.Equal(t, want, ShellWords(missing.Flags))
	}
}

func TestHub(t *testing.T) {
	const header = "location,reference_date,horizon,target_end_date,target,output_type,output_type_id,value"
	const place = " 06,2025-01-04,1,2025-01-11,"
	inFolder(t, map[string]string{
		"hub/model-output/b/1.csv":        header + place + "flu,mean,NA,7" + place + "flu,quantile,0.1,1" + place + "flu,quantile,0.9,9",
		"hub/model-output/a/1.csv":        header + place + "flu,quantile,0.900,8" + place + "flu,quantile,0.1,2" + place + "rate,quantile,0.1,3",
		"hub/model-output/README.md":      "Teams",
		"hub/target-data/time-series.csv": "date,location,target,observation 11-Jan-2025,06,flu,5 11-Jan-2025,06,rate,0.5",
	})
	_, err := readAll(t, "hub", "", ForecastOptions{})
	assert.ErrorContains(t, err, "--outcomes hub/target-data/time-series.csv")
	options := ForecastOptions{Outcomes: "hub/target-data/time-series.csv"}
	_, err = readAll(t, "hub", "", options)
	assert.ErrorContains(t, err, "--where target=flu")

	options.Where = []string{"target=flu"}
	got, err := readAll(t, "hub", "", options)
	require.NoError(t, err)
	assert.Equal(t, "[a b] [0.1 0.9]|06,2025-01-11,2025-01-04,1 5 [2 8 1 9]", got)
}

func TestFoldersAndOutcomesThatDisagreeAreRefused(t *testing.T) {
	inFolder(t, map[string]string{
		"same/1.csv": "time,a,b 1,2,3", "same/2.csv": "b,time,a 6,2,5", "other/1.csv": "y,a 1,2", "other/2.csv": "y,b 1,2",
		"once.csv": "time,y 2,20 1,10", "twice.csv": "time,y 1,10 1,11",
	})
	got, err := readAll(t, "same", "", ForecastOptions{Outcomes: "once.csv"})
	require.NoError(t, err)
	assert.Equal(t, "[a b] []|,1,,0 10 [2 3]|,2,,0 20 [5 6]", got)
	_, err = readAll(t, "same", "", ForecastOptions{Outcomes: "twice.csv"})
	assert.ErrorContains(t, err, "lines 2 and 3 of twice.csv")
	_, err = readAll(t, "other", "", ForecastOptions{})
	assert.ErrorContains(t, err, "need the same")
}

func TestParquet(t *testing.T) {
	type row struct {
		Key     string    `parquet:"key,dict"`
		Time    time.Time `parquet:"time,timestamp(millisecond)"`
		Cutoff  int32     `parquet:"cutoff,date"`
		Outcome int64     `parquet:"y,decimal(2:10)"`
		A       *float32  `parquet:"a,optional"`
		Index   int64     `parquet:"__index_level_0__"`
	}
	noon := time.Date(1970, 1, 3, 12, 0, 0, 0, time.UTC)
	var file bytes.Buffer
	require.NoError(t, parquet.Write(&file, []row{{"x", noon, 1, -1250, new(float32(0.1)), 7}, {"z", noon, 1, 300, nil, 9}}, parquet.MaxRowsPerRowGroup(1)))
	got, err := describe(file.String(), ForecastOptions{})
	require.NoError(t, err)
	assert.Equal(t, "[a]|1970-01-03T12:00:00Z x -12.5 [0.1]|1970-01-03T12:00:00Z z 3 [NaN]", got)
	_, err = describe(file.String()[:file.Len()-9], ForecastOptions{})
	assert.ErrorContains(t, err, "not a readable Parquet file")
}
