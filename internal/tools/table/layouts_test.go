package table

import (
	"bytes"
	"compress/gzip"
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
		"y,yhat,yhat_lower,yhat_upper 1,2,1,3":    "--ignore yhat_lower,yhat_upper",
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
		"Week,Region,y,a W1,N,1,2 W1,S,1,2 W2,N,1,2":                                         "--time-column Week --key-column Region",
		"shop,sales_month,y,a x,Jan,1,2 x,Feb,1,2 z,Jan,1,2":                                 "--time-column sales_month --key-column shop",
		"time,weekday,shop,y,a 1,Mon,x,1,2 1,Mon,z,1,2 2,Tue,x,1,2":                          "--key-column shop --ignore weekday",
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

func TestAHubAsTeamsReallyKeepIt(t *testing.T) {
	const header = "location,reference_date,horizon,target_end_date,output_type,output_type_id,value "
	const iso, american = header + "06,2025-01-04,2,2025-01-18,mean,,", header + "06,1/4/2025,2,1/18/2025,mean,,"
	inFolder(t, map[string]string{
		"hub/model-output/a/2025/1.csv": iso + "1", "hub/model-output/b/1.csv": american + "2", "elsewhere/1.csv": iso + "3",
		"hub/model-output/2025-01-04-e.csv": iso + "5", "hub/model-output/b/2.arrow": "",
		"truth.csv": "date,location,observation,as_of 2025-01-18,06,8,2025-02-01 2025-01-18,06,7,2025-01-20",
	})
	require.NoError(t, os.Symlink("../../elsewhere", "hub/model-output/c"))
	require.NoError(t, os.Symlink("..", "hub/model-output/a/loop"))
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	fmt.Fprint(zipper, strings.ReplaceAll(iso+"4", " ", "\n"))
	require.NoError(t, zipper.Close())
	require.NoError(t, os.WriteFile("hub/model-output/2025-01-04-d.csv.gz", zipped.Bytes(), 0o644))

	options := ForecastOptions{Outcomes: "truth.csv"}
	_, err := readAll(t, "hub", "", options)
	assert.ErrorContains(t, err, "--where as_of=2025-02-01")
	options.Where = []string{"as_of=2025-02-01"}
	got, err := readAll(t, "hub", "", options)
	require.NoError(t, err)
	assert.Contains(t, got, "[a b c d e] []|06,2025-01-18,2025-01-04,2 8 [1 2 3 4 5]files that")
	assert.Contains(t, got, "there are 1, such as hub/model-output/b/2.arrow")

	require.NoError(t, os.WriteFile("elsewhere/2.csv", []byte(strings.ReplaceAll(iso+"3", " ", "\n\n")), 0o644))
	_, err = readAll(t, "hub", "", options)
	assert.ErrorContains(t, err, "line 2 of hub/model-output/c/1.csv and line 3 of hub/model-output/c/2.csv both hold the forecast of c")
}

func TestRowsOfOtherOutputTypesAreNamed(t *testing.T) {
	got, err := readAll(t, "-", "model_id,time,y,output_type,output_type_id,value a,1,5,mean,,1 b,1,5,quantile,0.5,2 b,2,5,quantil,0.5,2", ForecastOptions{})
	require.NoError(t, err)
	assert.Contains(t, got, `line 4: "quantil" is no output_type`)
	assert.Contains(t, got, `the teams ["a"] are left out`)
}

func TestKeysThatMayNotMatchAreNamed(t *testing.T) {
	inFolder(t, map[string]string{"one.csv": "time,y 1,5", "saved.csv": "key,time,y 6,1,5", "shops.csv": "shop,time,y 06,1,5 07,1,6"})
	const rows = "key,time,model_id,value 06,1,a,1 6,1,A,2"
	got, err := readAll(t, "-", rows, ForecastOptions{Outcomes: "one.csv"})
	require.NoError(t, err)
	assert.Contains(t, got, `the keys "06" and "6" look alike`)
	assert.Contains(t, got, `the experts "a" and "A" look alike`)
	assert.Contains(t, got, "all keys are given the same outcomes")
	got, err = readAll(t, "-", "key,time,a 06,1,1", ForecastOptions{Outcomes: "saved.csv"})
	require.NoError(t, err)
	assert.Contains(t, got, `the keys "6" and "06" look alike but do not share their outcomes`)
	_, err = readAll(t, "-", rows, ForecastOptions{Outcomes: "shops.csv"})
	assert.ErrorContains(t, err, "give its column of keys the name key")
}
