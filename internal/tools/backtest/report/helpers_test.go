package report

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/internal/tools/backtest"
	"github.com/weighvane/weighvane/internal/tools/table"
)

// run is a backtest with its predictions file, which is what the page is checked against.
type run struct {
	writer
	out []map[string]string
}

type option func(*backtest.Options)

func rule(name string) option { return func(o *backtest.Options) { o.Model.Rule = name } }
func loss(name string) option { return func(o *backtest.Options) { o.Model.Loss = name } }

func play(t *testing.T, text string, options ...option) run {
	t.Helper()
	in, err := table.Open("-", strings.NewReader(text))
	require.NoError(t, err)
	defer in.Close()
	var out bytes.Buffer
	o := backtest.Options{Traced: true, Predictions: &out}
	for _, set := range options {
		set(&o)
	}
	result, err := backtest.Run(t.Context(), in, o)
	require.NoError(t, err)
	return run{pageWriter(result), records(t, out.String())}
}

func shared(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(testenv.Shared(t, "data/"+name))
	require.NoError(t, err)
	return string(text)
}

func records(t *testing.T, text string) (all []map[string]string) {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	require.NoError(t, err)
	for _, row := range rows[1:] {
		record := map[string]string{}
		for i, name := range rows[0] {
			record[name] = row[i]
		}
		all = append(all, record)
	}
	return all
}

func number(t *testing.T, text string) float64 {
	t.Helper()
	x, err := strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64)
	require.NoError(t, err)
	return x
}

func (r run) html(t *testing.T) string {
	t.Helper()
	var page strings.Builder
	require.NoError(t, Page(&page, r.Result, "table.csv"))
	return page.String()
}

func (r run) text(t *testing.T) string {
	t.Helper()
	var text strings.Builder
	require.NoError(t, Text(&text, r.Result))
	return text.String()
}

func (r run) pages() []keyPage { return slices.Collect(r.keyPages) }

// heaviest returns the expert with the greatest weight in a row of the predictions file.
func (r run) heaviest(t *testing.T, row map[string]string) string {
	best, most := "", math.Inf(-1)
	for _, name := range r.Names {
		switch weight := number(t, row["weight_"+name]); {
		case weight > most+1e-9:
			best, most = name, weight
		case weight > most-1e-9:
			best = "(a tie)"
		}
	}
	return best
}

func (p keyPage) chart(t *testing.T, name string) chart {
	t.Helper()
	at := slices.IndexFunc(p.Charts, func(c chart) bool { return c.Name == name })
	require.NotEqual(t, -1, at, "no chart of %s", name)
	return p.Charts[at]
}

// end returns the last value of the line whose name has a part.
func (c chart) end(t *testing.T, part string) float64 {
	t.Helper()
	at := slices.IndexFunc(c.Series, func(s series) bool { return strings.Contains(s.Name, part) })
	require.NotEqual(t, -1, at, "no line of %s", part)
	return c.Series[at].values[len(c.Series[at].values)-1]
}

func (s section) row(t *testing.T, name string) []string {
	t.Helper()
	at := slices.IndexFunc(s.Table, func(row []string) bool { return row[0] == name })
	require.NotEqual(t, -1, at, "no row of %s", name)
	return s.Table[at]
}

// madeUp is a table whose experts err the more, the further right they stand.
type madeUp struct {
	keys, experts []string
	rounds        int
	time          func(round int) string
}

func numbered(prefix string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

func days(round int) string {
	return time.Date(2024, 1, 1+round, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}

func (m madeUp) String() string {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	out := csv.NewWriter(&text)
	rows := [][]string{append([]string{"time", "key", "outcome"}, m.experts...)}
	for round := range m.rounds {
		for _, key := range m.keys {
			outcome := 1000 + 100*random.Float64()
			row := []string{m.time(round), key, fmt.Sprintf("%.2f", outcome)}
			for i := range m.experts {
				row = append(row, fmt.Sprintf("%.2f", outcome+float64(5+i)*random.NormFloat64()))
			}
			rows = append(rows, row)
		}
	}
	if err := out.WriteAll(rows); err != nil {
		panic(err)
	}
	return text.String()
}
