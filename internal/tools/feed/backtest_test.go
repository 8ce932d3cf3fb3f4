package feed_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/tools/backtest"
	"github.com/weighvane/weighvane/internal/tools/feed"
	"github.com/weighvane/weighvane/internal/tools/replay"
	"github.com/weighvane/weighvane/internal/tools/table"
	"github.com/weighvane/weighvane/internal/tools/timeline"
)

// history has a row for each of 40 cutoffs and 3 steps, under these of its columns. The better expert depends on the step.
func history(columns string) string {
	random, text := rand.New(rand.NewPCG(1, 2)), columns+"\n"
	for row := range 120 {
		cutoff, step := row/3, row%3+1
		outcome := 1 + float64((cutoff+step)%7)/100
		cells := map[string]string{
			"key": "k", "cutoff": fmt.Sprint(cutoff), "time": fmt.Sprint(cutoff + step), "horizon": fmt.Sprint(step), "outcome": fmt.Sprint(outcome),
			"a": fmt.Sprint(outcome + 0.02*float64(step)*random.NormFloat64()), "b": fmt.Sprint(outcome + 0.04*random.NormFloat64()),
		}
		var chosen []string
		for name := range strings.SplitSeq(columns, ",") {
			chosen = append(chosen, cells[name])
		}
		text += strings.Join(chosen, ",") + "\n"
	}
	return text
}

func TestAQuietSendLeavesEveryHorizonWithTheBacktestsWeights(t *testing.T) {
	for name, c := range map[string]struct {
		columns  string
		timing   timeline.Timing
		settings model.Settings
	}{
		"plain":      {columns: "key,outcome,a,b"},
		"delay":      {columns: "key,outcome,a,b", timing: timeline.Timing{Delay: 2}},
		"blocks":     {columns: "key,time,outcome,a,b", timing: timeline.Timing{Block: 3}},
		"cutoffs":    {columns: "key,cutoff,time,outcome,a,b"},
		"horizons":   {columns: "key,horizon,time,outcome,a,b"},
		"log_wealth": {columns: "key,a,b", settings: model.Settings{Loss: model.LogWealth}},
		"fields":     {columns: "key,cutoff,time,outcome,a,b", settings: model.Settings{Fields: map[string]string{"key": "$.meter", "value": "$.value"}}},
	} {
		t.Run(name, func(t *testing.T) {
			open := func() *table.Input {
				in, err := table.Open("-", strings.NewReader(history(c.columns)))
				require.NoError(t, err)
				return in
			}
			c.settings.Kind = model.Ensemble
			result, err := backtest.Run(t.Context(), open(), backtest.Options{Model: c.settings, Timing: c.timing})
			require.NoError(t, err)
			if result.Horizons == nil {
				result.Horizons = []backtest.HorizonResult{{Summary: result.Summary}}
			}

			var events, outputs bytes.Buffer
			options := feed.Options{Models: model.Models{"m": c.settings}, Quiet: true, Timing: c.timing}
			require.NoError(t, feed.Read(t.Context(), open(), options, func(lines []replay.Line) error {
				for _, line := range lines {
					fmt.Fprintf(&events, "%s\n", line.Text)
				}
				return nil
			}))
			for _, h := range result.Horizons {
				fmt.Fprintf(&events, `{"type":"predict","key":"k","horizon":%d,"advice":{"a":1,"b":1}}`+"\n", h.Horizon)
			}
			require.NoError(t, replay.Run(options.Models, &events, &outputs))
			answers := json.NewDecoder(&outputs)
			for _, h := range result.Horizons {
				var live struct{ Weights map[string]float64 }
				require.NoError(t, answers.Decode(&live))
				assert.NotEqual(t, 0.5, h.Weights["a"])
				assert.InDeltaMapValues(t, h.Weights, live.Weights, 1e-12, "horizon %d", h.Horizon)
			}
			assert.False(t, answers.More(), "nothing is published or rejected")
		})
	}
}
