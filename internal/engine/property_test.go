package engine_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/stream"
)

// The first 20 seeds have every rule and every kind of settings, and the first 300 every pair.
var seeds = flag.Int("seeds", 75, "how many seeds the engine's properties are tried on")

func forEachSeed(t *testing.T, stride int, check func(*testing.T, *generator)) {
	for seed := 0; seed < *seeds; seed += stride {
		t.Run(strconv.Itoa(seed), func(t *testing.T) { check(t, newGenerator(t, seed)) })
	}
}

func TestRestoresChangeNothing(t *testing.T) {
	forEachSeed(t, 1, func(t *testing.T, g *generator) {
		records := g.records(400)
		inMemory, onePass := openPartition(t, g.models, nil), openPartition(t, g.models, newMapStore())
		want := inMemory.process(records...)
		require.Equal(t, want, onePass.process(records...))
		onePass.checkpoint()

		disturbed := openPartition(t, g.models, newMapStore())
		require.Equal(t, want, disturbed.processDisturbed(g, records))
		disturbed.restart()
		require.Equal(t, slices.Sorted(maps.Keys(onePass.store.values)), slices.Sorted(maps.Keys(disturbed.store.values)))
		for name, value := range onePass.store.values {
			require.Equal(t, string(value), string(disturbed.store.values[name]), name)
		}
		require.Equal(t, onePass.store.index, disturbed.store.index)
		require.Equal(t, onePass.store.views, disturbed.store.views)
		require.Equal(t, inMemory.describe(), disturbed.describe())
	})
}

// processDisturbed checkpoints, evicts, looks, restarts and crashes between batches. The outputs
// that a crash takes back are left out, since they will be made again.
func (p *partition) processDisturbed(g *generator, records []stream.Record) (outputs []string) {
	var savedOffset int64
	var savedOutputs int
	for int(p.offset) < len(records) {
		batch := records[p.offset:min(int(p.offset)+1+g.IntN(20), len(records))]
		outputs = append(outputs, p.process(batch...)...)
		switch g.IntN(8) {
		case 0:
			require.NoError(p.t, p.open())
			p.offset, outputs = savedOffset, outputs[:savedOutputs]
		case 1:
			p.Engine.Trim(0)
		case 2:
			p.describe()
		case 3, 4:
			p.restart()
			savedOffset, savedOutputs = p.offset, len(outputs)
		default:
			// The engine goes on, and evicts, while the store is still writing.
			changes, err := p.Engine.Changes()
			require.NoError(p.t, err)
			savedOffset, savedOutputs = p.offset, len(outputs)
			p.Engine.Trim(0)
			outputs = append(outputs, p.process(records[p.offset:min(int(p.offset)+3, len(records))]...)...)
			p.store.commit(changes)
			p.Engine.Saved()
			p.Engine.Trim(0)
		}
	}
	return outputs
}

// learners returns the view of each learner that the generator can make.
func (p *partition) learners() (views []*engine.LearnerView) {
	for _, model := range slices.Sorted(maps.Keys(p.models)) {
		for _, key := range []string{"", "k"} {
			for _, horizon := range []int{0, 2} {
				view, err := p.Engine.Learner(model, key, horizon)
				require.NoError(p.t, err)
				if view != nil {
					views = append(views, view)
				}
			}
		}
	}
	return views
}

// describe fails on a number that is not finite, as JSON does.
func (p *partition) describe() string {
	text, err := json.MarshalIndent([]any{p.Engine.Summary(), p.learners()}, "", " ")
	require.NoError(p.t, err)
	return string(text)
}

func TestRefusedEventsLeaveLearnersUntouched(t *testing.T) {
	forEachSeed(t, 2, func(t *testing.T, g *generator) {
		all, onlyAccepted := openPartition(t, g.models, newMapStore()), openPartition(t, g.models, nil)
		refusals := 0
		for _, record := range g.records(300) {
			// Without a time no window closes, so a lone rejection is the event's own.
			event := string(record.Value)
			if strings.HasPrefix(event, `{"type":"tick"`) {
				continue
			}
			if outputs := all.send(event); len(outputs) == 1 && isRejection(outputs[0]) {
				refusals++
			} else {
				require.Equal(t, onlyAccepted.send(event), outputs)
			}
		}
		require.NotZero(t, refusals)
		require.Equal(t, onlyAccepted.learners(), all.learners())
	})
}

type output struct {
	Type, Model, Key, ID, Reason, Replaces string
	Horizon                                int
	Value                                  json.RawMessage
	Weights                                map[string]json.RawMessage
}

func TestOutputsAreSound(t *testing.T) {
	forEachSeed(t, 1, func(t *testing.T, g *generator) {
		p := openPartition(t, g.models, nil)
		automatic := map[string]string{}
		for _, text := range p.process(g.records(400)...) {
			var o output
			require.NoError(t, json.Unmarshal([]byte(text), &o), text) // JSON has no NaN or infinity
			if o.Type == "rejected" {
				require.Contains(t, input.Reasons(), input.Reason(o.Reason))
			} else if strings.HasPrefix(o.ID, "#") {
				identity := fmt.Sprint(o.Type, " ", o.Model, " ", o.Key, o.ID, " ", o.Horizon, o.Replaces)
				if earlier, repeated := automatic[identity]; repeated {
					require.Equal(t, earlier, text)
				}
				automatic[identity] = text
			}
			if m := g.models[o.Model]; o.Type == "prediction" && m.Quantiles != nil {
				var quantiles []float64
				require.NoError(t, json.Unmarshal(o.Value, &quantiles))
				require.True(t, slices.IsSorted(quantiles), text)
			} else if o.Weights != nil && m.Rule != "ridge" {
				total := 0.0
				for _, number := range o.Weights {
					weight, _ := strconv.ParseFloat(string(number), 64)
					require.GreaterOrEqual(t, weight, 0.0, text)
					total += weight
				}
				require.InDelta(t, 1, total, 1e-9, text)
			}
		}
		checkCertificates(t, p.learners())
	})
}

func checkCertificates(t *testing.T, learners []*engine.LearnerView) {
	for _, l := range learners {
		// Rounding grows with the largest sums, which reach 1e100 here.
		size := 1 + math.Abs(l.MeanLoss) + math.Abs(l.EvenMeanLoss)
		for _, expert := range l.Experts {
			if expert.Bound != nil {
				slack := 1e-9 * (size*float64(l.Rounds) + math.Abs(expert.Drift))
				require.LessOrEqual(t, expert.Regret, *expert.Bound+expert.Measured+expert.Drift+slack, "%s under %s, %s", l.Model, l.Rule, l.Loss)
			}
		}
	}
}
