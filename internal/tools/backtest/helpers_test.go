package backtest

import (
	"bytes"
	"encoding/csv"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/internal/tools/table"
)

// record is a row of a CSV file, by the names in its header.
type record map[string]string

func (r record) number(t testing.TB, name string) float64 {
	t.Helper()
	x, err := strconv.ParseFloat(r[name], 64)
	require.NoError(t, err, name)
	return x
}

func records(t testing.TB, text string) (all []record) {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	require.NoError(t, err)
	for _, row := range rows[1:] {
		r := record{}
		for i, name := range rows[0] {
			r[name] = row[i]
		}
		all = append(all, r)
	}
	return all
}

func shared(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(testenv.Shared(t, name))
	require.NoError(t, err)
	return string(text)
}

func try(t testing.TB, text string, options Options) (*Result, error) {
	t.Helper()
	in, err := table.Open("-", strings.NewReader(text))
	require.NoError(t, err)
	defer in.Close()
	return Run(t.Context(), in, options)
}

func run(t testing.TB, text string, options Options) *Result {
	t.Helper()
	result, err := try(t, text, options)
	require.NoError(t, err)
	return result
}

// predict also returns the rows of the predictions file.
func predict(t testing.TB, text string, options Options) (*Result, []record) {
	t.Helper()
	var out bytes.Buffer
	options.Predictions = &out
	result := run(t, text, options)
	return result, records(t, out.String())
}

func withRule(rule string) Options {
	return Options{Model: model.Settings{Learning: model.Learning{Rule: rule}}}
}

func delayed(rounds int) (options Options) {
	options.Delay = rounds
	return options
}

func column(rows []record, name string) (cells []string) {
	for _, row := range rows {
		cells = append(cells, row[name])
	}
	return cells
}
