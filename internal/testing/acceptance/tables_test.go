package acceptance

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv"
)

// round is the rows of a table that share an outcome. It is read here without the product's reader.
type round struct {
	key, outcome string
	// advice holds each expert's cells: one, or one for each quantile.
	advice [][]string
}

func readCSV(t *testing.T, path string) (header []string, rows [][]string) {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	rows, err = csv.NewReader(file).ReadAll()
	require.NoError(t, err)
	return rows[0], rows[1:]
}

func keyOf(header, row []string) string {
	if column := slices.Index(header, "key"); column >= 0 {
		return row[column]
	}
	return ""
}

func readRounds(t *testing.T, path string, levels int) (experts []string, rounds []round) {
	header, rows := readCSV(t, path)
	first := slices.Index(header, "outcome") + 1
	for group := range slices.Chunk(rows, levels) {
		r := round{key: keyOf(header, group[0]), outcome: group[0][first-1], advice: make([][]string, len(header)-first)}
		for _, row := range group {
			for expert, cell := range row[first:] {
				r.advice[expert] = append(r.advice[expert], cell)
			}
		}
		rounds = append(rounds, r)
	}
	return header[first:], rounds
}

// asJobs writes the rounds as two jobs would, each with half of the experts, and each outcome so many rounds late.
func asJobs(model string, experts []string, rounds []round, delay int) string {
	var events strings.Builder
	write := func(kind string, i int, rest string) {
		fmt.Fprintf(&events, `{"type":%q,"model":%q,"key":%q,"id":"r%d",%s}`+"\n", kind, model, rounds[i].key, i, rest)
	}
	for i := range len(rounds) + delay {
		if i < len(rounds) {
			var advice []string
			for expert, cells := range rounds[i].advice {
				forecast := cmp.Or(cells[0], "null")
				if len(cells) > 1 && cells[0] != "" {
					forecast = "[" + strings.Join(cells, ",") + "]"
				}
				advice = append(advice, fmt.Sprintf("%q:%s", experts[expert], forecast))
			}
			write("advice", i, `"advice":{`+strings.Join(advice[:len(advice)/2], ",")+"}")
			write("predict", i, `"advice":{`+strings.Join(advice[len(advice)/2:], ",")+"}")
		}
		if i >= delay {
			write("outcome", i-delay, `"value":`+rounds[i-delay].outcome)
		}
	}
	return events.String()
}

// backtested returns the prediction column of backtest --out, by key.
func (d *deployment) backtested(path, model string) map[string][]float64 {
	d.command("", "backtest", path, "--model", model, "--out", "out.csv")
	header, rows := readCSV(d.t, filepath.Join(d.dir, "out.csv"))
	predictions := map[string][]float64{}
	for _, row := range rows {
		number, err := strconv.ParseFloat(row[slices.Index(header, "prediction")], 64)
		require.NoError(d.t, err)
		predictions[keyOf(header, row)] = append(predictions[keyOf(header, row)], number)
	}
	return predictions
}

// predicted returns a model's predictions by key, quantiles one after another.
func (all outputs) predicted(t *testing.T, model string) map[string][]float64 {
	predictions := map[string][]float64{}
	for _, o := range all.ofType("prediction") {
		if o.Model == model {
			var numbers []float64
			require.NoError(t, json.Unmarshal([]byte("["+strings.Trim(string(o.Value), "[]")+"]"), &numbers))
			predictions[o.Key] = append(predictions[o.Key], numbers...)
		}
	}
	return predictions
}

func TestTablesGiveTheSamePredictionsEveryWay(t *testing.T) {
	t.Parallel()
	for _, table := range []struct {
		file, settings string
		levels, delay  int
	}{
		{"tennis_bookmakers.csv", "loss: log, publish: []", 1, 20},
		{"covid_deaths_quantiles.csv", "quantiles: [0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, " +
			"0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.975, 0.99], publish: []", 23, 8},
	} {
		t.Run(table.file, func(t *testing.T) {
			t.Parallel()
			path := testenv.Shared(t, "data/"+table.file)
			experts, rounds := readRounds(t, path, table.levels)
			d := external(t, "models: {prompt: &same {kind: ensemble, "+table.settings+"}, late: *same, whole: *same}")
			d.run()
			events := asJobs("prompt", experts, rounds, 0) + asJobs("late", experts, rounds, table.delay)
			d.send(events)
			d.command("", "send", "--model", "whole", path)

			published := d.awaitPublished(3 * len(rounds)).withoutRepeats()
			jobs := slices.DeleteFunc(slices.Clone(published), func(o output) bool { return o.Model == "whole" })
			requireSameStreams(t, parseOutputs(t, d.command(events, "replay", "-")), jobs)
			want := d.backtested(path, "prompt")
			require.True(t, assert.ObjectsAreEqual(want, published.predicted(t, "prompt")), "separate events differ from the backtest")
			require.True(t, assert.ObjectsAreEqual(want, published.predicted(t, "whole")), "the table as sent differs from the backtest")
			require.False(t, assert.ObjectsAreEqual(want, published.predicted(t, "late")), "the delay changed nothing")
		})
	}
}
