package backtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/tools/replay"
)

// frameRow is a row of a cross-validation frame whose times are day numbers. NaN is an empty cell.
type frameRow struct {
	key          string
	time, cutoff int
	outcome      float64
	forecasts    [3]float64
}

type frame []frameRow

// randomFrame has windows that overlap or leave gaps, sleepers, and times with no outcome.
func randomFrame(random *rand.Rand) (f frame) {
	for key := range 1 + random.IntN(3) {
		outcomes := make([]float64, 60)
		for time := range outcomes {
			outcomes[time] = 100 + 10*random.NormFloat64()
			if random.IntN(15) == 0 {
				outcomes[time] = math.NaN()
			}
		}
		horizons := 1 + random.IntN(6)
		for cutoff := 0; cutoff < 50; cutoff += 1 + random.IntN(4) {
			for time := cutoff + 1; time <= cutoff+horizons; time++ {
				row := frameRow{key: fmt.Sprint("k", key), time: time, cutoff: cutoff, outcome: outcomes[time]}
				for expert := range row.forecasts {
					row.forecasts[expert] = 100 + float64(3*expert*(time-cutoff))*random.NormFloat64()
				}
				if random.IntN(8) == 0 {
					row.forecasts[random.IntN(3)] = math.NaN()
				}
				f = append(f, row)
			}
		}
	}
	return f
}

func (f frame) csv() string {
	var text strings.Builder
	text.WriteString("unique_id,ds,cutoff,y,a,b,c\n")
	for _, r := range f {
		fmt.Fprintf(&text, "%s,%d,%d,%v,%v,%v,%v\n", r.key, r.time, r.cutoff, r.outcome, r.forecasts[0], r.forecasts[1], r.forecasts[2])
	}
	return text.String()
}

// events lives through the days one by one: first a day's outcomes arrive, then its forecasts are made.
func (f frame) events() string {
	var text strings.Builder
	for day := range 60 {
		told := map[string]bool{}
		for _, r := range f {
			if r.time == day && !told[r.key] && !math.IsNaN(r.outcome) {
				told[r.key] = true
				fmt.Fprintf(&text, `{"key":%q,"id":"%d","value":%v}`+"\n", r.key, r.time, r.outcome)
			}
		}
		for _, r := range f {
			if r.cutoff == day {
				fmt.Fprintf(&text, `{"type":"predict","key":%q,"id":"%d","horizon":%d,"advice":{"a":%v,"b":%v,"c":%v}}`+"\n",
					r.key, r.time, r.time-r.cutoff, r.forecasts[0], r.forecasts[1], r.forecasts[2])
			}
		}
	}
	return strings.ReplaceAll(text.String(), "NaN", "null")
}

func TestAFrameInAnyOrderEqualsTheReplayOfItsEvents(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 15))
		f, options := randomFrame(random), withRule([]string{"auto", "mlpol", "hedge"}[seed%3])
		options.Model.Kind = model.Ensemble
		if seed%2 == 1 {
			options.Model.Experts = map[string]model.Expert{"last": {Kind: "last"}}
		}
		var outputs bytes.Buffer
		require.NoError(t, replay.Run(model.Models{"forecast": options.Model}, strings.NewReader(f.events()), &outputs))
		want, losses, rounds := map[string]float64{}, map[int]float64{}, map[int]int{}
		for line := range bytes.Lines(outputs.Bytes()) {
			var output struct {
				Type, Key, ID string
				Horizon       int
				Value, Loss   float64
			}
			require.NoError(t, json.Unmarshal(line, &output))
			if output.Type == "prediction" {
				want[fmt.Sprintf("%s %s %d", output.Key, output.ID, output.Horizon)] = output.Value
				continue
			}
			require.Equal(t, "score", output.Type, string(line))
			losses[output.Horizon] += output.Loss
			rounds[output.Horizon]++
		}

		random.Shuffle(len(f), func(i, j int) { f[i], f[j] = f[j], f[i] })
		result, rows := predict(t, f.csv(), options)
		require.Len(t, rows, len(want))
		for i, row := range rows {
			require.Equal(t, fmt.Sprint(f[i].time, f[i].cutoff), row["time"]+" "+row["cutoff"], "--out keeps the table's order")
			require.InDelta(t, want[row["key"]+" "+row["time"]+" "+row["horizon"]], row.number(t, "prediction"), 1e-9, "seed %d", seed)
		}
		require.Len(t, result.Horizons, len(rounds))
		for _, h := range result.Horizons {
			assert.Equal(t, rounds[h.Horizon], h.Rounds)
			assert.InDelta(t, losses[h.Horizon]/float64(h.Rounds), h.MeanLoss, 1e-9)
		}
	}
}

func TestAnOutcomeNeverChangesAPredictionMadeBeforeItWasKnown(t *testing.T) {
	laterChanges := 0
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 16))
		f, options := randomFrame(random), delayed(int(seed%3))
		options.Model.Experts = map[string]model.Expert{"last": {Kind: "last"}}
		random.Shuffle(len(f), func(i, j int) { f[i], f[j] = f[j], f[i] })
		changed, target := slices.Clone(f), f[0]
		var knowing []int // the cutoffs of the target's key that come at or after its time
		for i, r := range f {
			if r.key == target.key && r.time == target.time {
				changed[i].outcome = 500
			}
			if r.key == target.key && r.cutoff >= target.time {
				knowing = append(knowing, r.cutoff)
			}
		}
		slices.Sort(knowing)
		knowing = slices.Compact(knowing)
		knowing = knowing[min(options.Delay, len(knowing)):]
		_, before := predict(t, f.csv(), options)
		_, after := predict(t, changed.csv(), options)
		for i, r := range f {
			if r.key != target.key || !slices.Contains(knowing, r.cutoff) {
				require.Equal(t, before[i]["prediction"], after[i]["prediction"], "seed %d, row %d", seed, i)
			} else if before[i]["prediction"] != after[i]["prediction"] {
				laterChanges++
			}
		}
	}
	assert.Greater(t, laterChanges, 100, "an outcome must matter once it is known")
}

// In a day-ahead market each model's error lasts through the day, so an hour that knew the hour before would flatter the mix.
func TestBlocksEqualTheirCutoffsAndShowNoFalseGain(t *testing.T) {
	const days, hours = 60, 48
	var f frame
	random, plain := rand.New(rand.NewPCG(1, 17)), "time,outcome,a,b,c\n"
	for day := range days {
		errors := [3]float64{random.NormFloat64(), random.NormFloat64(), random.NormFloat64()}
		for hour := range hours {
			f = append(f, frameRow{key: "k", time: day*hours + hour + 1, cutoff: day * hours, forecasts: errors})
			plain += fmt.Sprintf("%d,0,%v,%v,%v\n", day*hours+hour+1, errors[0], errors[1], errors[2])
		}
	}
	var options Options
	options.Block = hours
	blocks, cutoffs, leaking := run(t, plain, options), run(t, f.csv(), Options{}), run(t, plain, Options{})
	assert.Equal(t, cutoffs.Horizons, blocks.Horizons)
	assert.Len(t, blocks.Horizons, hours)
	assert.Greater(t, blocks.MeanLoss, 0.95*blocks.PlainAverage.MeanLoss)
	assert.Less(t, leaking.MeanLoss, 0.9*leaking.PlainAverage.MeanLoss)
	assert.Contains(t, leaking.Assumption, "--block")
}

// Enough keys make several parts, which are evaluated at the same time.
func TestEachKeyOfALargeFrameGetsItsOwnResult(t *testing.T) {
	one := randomFrame(rand.New(rand.NewPCG(2, 18)))
	one = slices.DeleteFunc(one, func(r frameRow) bool { return r.key != "k0" })
	var many frame
	for key := 0; len(many) < 20_000; key++ {
		for _, r := range one {
			r.key = fmt.Sprint("copy", key)
			many = append(many, r)
		}
	}
	want, wantRows := predict(t, one.csv(), withRule("mlpol"))
	got, rows := predict(t, many.csv(), withRule("mlpol"))
	require.Len(t, got.Keys, len(many)/len(one))
	for i, k := range got.Keys {
		require.Equal(t, fmt.Sprint("copy", i), k.Key)
		require.InDelta(t, want.MeanLoss, k.MeanLoss, 1e-9)
	}
	assert.InDelta(t, want.BestMix.MeanLoss, got.BestMix.MeanLoss, 1e-6)
	assert.Equal(t, len(got.Keys)*want.Skipped.Count, got.Skipped.Count)
	assert.Equal(t, slices.Repeat(column(wantRows, "prediction"), len(got.Keys)), column(rows, "prediction"))
}
