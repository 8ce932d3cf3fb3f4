package table

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/unicode"

	"github.com/weighvane/weighvane/internal/testing/testenv"
)

// describe prints all that a table yields, but for line numbers.
func describe(text string, options ForecastOptions) (string, error) {
	in, err := Open("-", strings.NewReader(text))
	if err != nil {
		return "", err
	}
	defer in.Close()
	f, err := NewForecasts(in, options)
	if err != nil {
		return "", err
	}
	out := strings.ToLower(fmt.Sprint(f.Experts))
	for round := f.Next(); round != nil; round = f.Next() {
		if options.Labels {
			out += fmt.Sprintf("|%q %q", round.OutcomeLabel, round.Labels)
		} else {
			out += fmt.Sprintf("|%s %s %v %v", round.Time, round.Key, round.Outcome, round.Advice)
		}
	}
	return out, f.Err()
}

const (
	clean     = "time,key,outcome,a,b\n2024-01-01,NA,1234.5,1.25,\n2024-01-02,é,2,-3,1000\n2024-01-03,é,1,0.5,7\n"
	cleanRead = "[a b]|2024-01-01 NA 1234.5 [1.25 NaN]|2024-01-02 é 2 [-3 1000]|2024-01-03 é 1 [0.5 7]"
)

func withIndex(header string, first int) string {
	lines := strings.SplitAfter(clean, "\n")
	return fmt.Sprintf("%s%s\"%d\",%s\"%d\",%s\"%d\",%s", header, lines[0], first, lines[1], first+1, lines[2], first+2, lines[3])
}

func TestSavedFormsGiveTheCleanResult(t *testing.T) {
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(edit(",", "\t", "\n", "\r\n"))
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean":              clean,
		"UTF-8 mark":         "\ufeff" + clean,
		"UTF-16 with tabs":   utf16,
		"carriage returns":   edit("\n", "\r"),
		"decimal commas":     edit(",", ";", ".", ","),
		"German thousands":   edit(",", ";", "1234.5", "1.234,5", ".", ",", "1000", "1.000"),
		"English thousands":  edit("1234.5", `"1,234.5"`, "1000", `"1,000"`),
		"decorated":          edit("1234.5", "1\u00a0234.5 €", "-3", "−3", "0.5", "50%", "1000", "1E+03"),
		"declared separator": "sep=|\n" + edit(",", "|"),
		"titles":             "Load; \"final\" 5\" run\nTime,12:00\n,,,,\n\n" + clean,
		"empty rows":         edit("\n", "\n\n,,,,\n"),
		"empty columns":      edit("\n", ",,\n"),
		"trailing separator": strings.Replace(edit("\n", ",\n"), "b,", "b", 1),
		"header spelling":    edit("time,key,outcome,a", ` Date, "KEY", Outcome ,A`),
		"NA":                 edit("1.25,", "1.25,NA"),
		"#N/A":               edit("1.25,", "1.25,#N/A"),
		"pandas index":       withIndex(",", 0),
		"pandas reread":      withIndex("Unnamed: 0,", 0),
		"R write.csv":        withIndex(`"",`, 1),
		"R write.table":      withIndex("", 1),
		"R reread":           withIndex("X,", 1),
		"joined files":       edit("\n2024-01-03", "\ntime,key,outcome,a,b\n2024-01-03"),
	} {
		got, err := describe(text, ForecastOptions{})
		assert.NoError(t, err, name)
		assert.Equal(t, cleanRead, got, name)
	}
}

func TestOptions(t *testing.T) {
	for _, c := range []struct {
		text    string
		options ForecastOptions
		want    string
	}{
		{"outcome\n1,5\n2,25\n", ForecastOptions{}, "[]|  1.5 []|  2.25 []"},
		{"outcome,a\n1.234,2\n", ForecastOptions{}, "[a]|  1.234 [2]"},
		{"outcome;a\n1.234;2\n", ForecastOptions{Options: Options{Decimal: "comma"}}, "[a]|  1234 [2]"},
		{"Real Load,source,a,Remarks\n1,x,2,ok\n", ForecastOptions{Outcome: "real_load", Ignore: []string{"source"}}, "[a]|  1 [2]"},
		{"Prices\na;b\n1,5;2,5\n3,5;4,5\n", ForecastOptions{OptionalOutcome: true}, "[a b]|  NaN [1.5 2.5]|  NaN [3.5 4.5]"},
		{"outcome,a,b,c\n3,NA,none,3.0\n", ForecastOptions{Labels: true}, `[a b c]|"3" ["" "none" "3"]`},
		{"y,a,b\ny,y,n\n", ForecastOptions{Labels: true, Outcome: "y"}, `[a b]|"y" ["y" "n"]`},
		{"time,tau,outcome,a,b\n1,0.9,5,9,\n1,0.1,5,1,\n2,0.1,,2,3\n2,0.9,6,4,5\n", ForecastOptions{}, "[a b]|1  5 [1 9 NaN NaN]|2  6 [2 4 3 5]"},
	} {
		got, err := describe(c.text, c.options)
		assert.NoError(t, err, c.text)
		assert.Equal(t, c.want, got)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	const levels = "time,tau,outcome,a\n1,0.1,5,1\n"
	for text, want := range map[string]string{
		"\n\n":                           "is empty",
		"1,2\n3,4\n":                     "line 1: the table has no header",
		"z,a\n1,2\n":                     `no column is named outcome; the header has ["z" "a"]`,
		"outcome,a,A\n1,2,3\n":           `columns 2 and 3 are both named "A"`,
		"Title\n\noutcome,a\n1,2\n1,x\n": `line 5, column 2 (a): "x" is not a number`,
		"outcome,a\n1,Inf\n":             `"Inf" is not a number`,
		"outcome,a\n1,1e999\n":           "too large",
		"outcome;a\n1.234;2\n":           `line 2, column 1 (outcome): "1.234" could have a decimal mark`,
		"outcome,a\n\"1,234\",2\n":       "--decimal",
		"outcome,a,b\n1,2,3\n1,2\n":      "line 3, column 3 (b): the row ends",
		"outcome,a\n7,2,5\n9,2,5\n":      `line 2: column 3 holds "5"`,
		"outcome,,a\n1,2,3\n":            `line 2: column 2 holds "2" but has no name`,
		"outcome,a\n1,\"2\n3,4\n":        "line 2: column 2 has a stray or unclosed quote",
		"key,outcome\nOrl\xe9ans,1\n":    `line 2, column 1 (key): "Orl\xe9ans" is not UTF-8`,
		"time,outcome\n1,2\nTotal,2\n":   "line 3, column 1 (time): a row of totals",
		"\xd0\xcf\x11\xe0\x00":           "save it as CSV UTF-8, xlsx or Parquet",
		zipSignature + "cut short":       "not a readable xlsx",
		levels + "1,0.1,5,2\n":           "line 2 has the same time, key and level",
		levels + "1,90,5,2\n":            "between 0 and 1",
		levels + "1,0.9,6,2\n":           "line 3: the outcome is 6",
		levels + "1,0.9,5,\n":            "column a has only some",
		levels + "2,0.9,5,2\n":           "line 3: this round's levels differ",
		"outcome\n1\n\"" + endless:       "line 3: the row is longer than the limit",
		"outcome" + endless[:40_000]:     "over the limit of 16384",
	} {
		_, err := describe(text, ForecastOptions{})
		assert.ErrorContains(t, err, want)
	}
}

var endless = strings.Repeat(",a", maxRowBytes)

func TestWorkbook(t *testing.T) {
	book := excelize.NewFile()
	require.NoError(t, book.SetCellValue("Sheet1", "A1", "Notes"))
	add := func(name string) string {
		_, err := book.NewSheet(name)
		require.NoError(t, err)
		day := func(n int) time.Time { return time.Date(2024, 1, n, 0, 0, 0, 0, time.UTC) }
		for i, row := range [][]any{
			{"Title"}, {}, {"time", "key", "outcome", "a", "b"},
			{day(1), "NA", 1234.5, 1.25}, {day(2), "é", 2, -3, 1000}, {day(3), "é", true, 0.5, "7"},
		} {
			require.NoError(t, book.SetSheetRow(name, "B"+strconv.Itoa(i+1), &row))
		}
		rounded, err := book.NewStyle(&excelize.Style{NumFmt: 3})
		require.NoError(t, err)
		require.NoError(t, book.SetCellStyle(name, "D4", "F6", rounded))
		saved, err := book.WriteToBuffer()
		require.NoError(t, err)
		return saved.String()
	}
	got, err := describe(add("Data"), ForecastOptions{})
	require.NoError(t, err)
	assert.Equal(t, cleanRead, got)

	two := add("Copy")
	_, err = describe(two, ForecastOptions{})
	assert.ErrorContains(t, err, `["Data" "Copy"] could each be the table`)
	got, err = describe(two, ForecastOptions{Options: Options{Sheet: "copy"}})
	require.NoError(t, err)
	assert.Equal(t, cleanRead, got)
}

func TestWorkbookWithNumbersTypedAsText(t *testing.T) {
	book := excelize.NewFile()
	require.NoError(t, book.SetSheetCol("Sheet1", "A1", &[]string{"outcome", "1,5", "9.957"}))
	saved, err := book.WriteToBuffer()
	require.NoError(t, err)
	_, err = describe(saved.String(), ForecastOptions{})
	assert.ErrorIs(t, err, errAmbiguous)
	got, err := describe(saved.String(), ForecastOptions{Options: Options{Decimal: "comma"}})
	require.NoError(t, err)
	assert.Equal(t, "[]|  1.5 []|  9957 []", got)
}

func TestRealTables(t *testing.T) {
	for name, want := range map[string][3]int{ // rounds, experts, levels
		"covid_deaths_quantiles": {44, 4, 23},
		"tennis_bookmakers":      {10579, 11, 0},
		"nyse_o":                 {5651, 36, 0},
		"us_unemployment":        {14 * 122, 0, 0},
	} {
		in, err := Open(testenv.Shared(t, "data/"+name+".csv"), nil)
		require.NoError(t, err)
		f, err := NewForecasts(in, ForecastOptions{OptionalOutcome: true})
		require.NoError(t, err)
		rounds := 0
		for f.Next() != nil {
			rounds++
		}
		assert.NoError(t, f.Err())
		assert.Equal(t, want, [3]int{rounds, len(f.Experts), len(f.Taus)}, name)
		assert.Equal(t, in.Size, in.BytesRead())
		in.Close()
	}
}

// BenchmarkRead gives the time to read 200,000 rounds of 10 experts, over that of encoding/csv
// and strconv alone.
func BenchmarkRead(b *testing.B) {
	for _, decimals := range []int{2, -1} {
		text, random := []byte("time,outcome,a,b,c,d,e,f,g,h,i,j\n"), rand.New(rand.NewPCG(1, 2))
		for i := range 200_000 {
			text = strconv.AppendInt(text, int64(i), 10)
			for range 11 {
				text = strconv.AppendFloat(append(text, ','), 1000*random.Float64(), 'f', decimals, 64)
			}
			text = append(text, '\n')
		}
		b.Run(fmt.Sprint("decimals=", decimals), func(b *testing.B) {
			var plain, ours time.Duration
			for b.Loop() {
				start := time.Now()
				rows := csv.NewReader(bytes.NewReader(text))
				rows.ReuseRecord = true
				for row, err := rows.Read(); err == nil; row, err = rows.Read() {
					for _, cell := range row[1:] {
						_, _ = strconv.ParseFloat(cell, 64)
					}
				}
				plain += time.Since(start)
				start = time.Now()
				in, err := Open("-", bytes.NewReader(text))
				require.NoError(b, err)
				f, err := NewForecasts(in, ForecastOptions{})
				require.NoError(b, err)
				for f.Next() != nil {
					continue
				}
				require.NoError(b, f.Err())
				ours += time.Since(start)
			}
			b.ReportMetric(float64(ours)/float64(plain), "x-plain")
		})
	}
}
