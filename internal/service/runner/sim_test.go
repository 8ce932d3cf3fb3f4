package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/base/memory"
	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/stream"
)

var seeds = flag.Uint64("seeds", 300, "how many seeds the simulation runs")

const eventsTopic = "events"

var outputTopics = [pipeline.TopicCount]string{"predictions", "scores", "rejected"}

// simModels has two editions that learn alike but publish different bytes.
func simModels(withWeights bool) model.Models {
	window, publish := model.Duration(500*time.Millisecond), []string{"scores"}
	if withWeights {
		publish = append(publish, "weights")
	}
	return model.Models{
		"series":   {Kind: model.Series, Publish: &publish, Experts: map[string]model.Expert{"last": {Kind: "last"}, "mean": {Kind: "mean"}}},
		"ensemble": {Kind: model.Ensemble, Publish: &publish, Window: &window, Learning: model.Learning{Rule: "mlpol"}},
		"bandit":   {Kind: model.Bandit, Publish: &publish, Window: &window, Arms: []string{"a", "b"}, Sticky: 2 * window},
	}
}

func simEvent(dice *rand.Rand, n int) stream.Record {
	key, id, x := fmt.Sprint("k", dice.IntN(5)), n/8+dice.IntN(2), dice.Float64()
	body := []string{
		fmt.Sprintf(`"model":"series","value":%g`, x),
		fmt.Sprintf(`"model":"ensemble","advice":{"a":%g,"b":0.5},"value":%g`, x, dice.Float64()),
		fmt.Sprintf(`"model":"ensemble","type":"predict","id":%d,"advice":{"a":0.4,"b":%g}`, id, x),
		fmt.Sprintf(`"model":"ensemble","id":%d,"value":%g`, id, x),
		fmt.Sprintf(`"model":"bandit","type":"predict","id":%d,"unit":%d`, id, id%3),
		fmt.Sprintf(`"model":"bandit","id":%d,"value":1`, id),
		`"model":"series","value":null`,
	}[dice.IntN(7)]
	return stream.Record{Key: []byte(key), Value: fmt.Appendf(nil, `{"key":%q,%s}`, key, body)}
}

// clockError is that of the producer of the nth event: none, behind, ahead, or creeping ahead.
func clockError(dice *rand.Rand, n int) time.Duration {
	return []time.Duration{0, 0, -time.Minute, 300 * time.Millisecond, 59 * time.Minute, time.Duration(n) * 30 * time.Minute}[dice.IntN(6)]
}

// checkWindows makes sure that each decision had its whole window, in true time.
func checkWindows(t *testing.T, w *world) {
	window := time.Duration(*simModels(false)["bandit"].Window)
	for partition := range simPartitions {
		decided := map[string]time.Time{}
		for _, topic := range []string{"predictions", "scores"} {
			for _, r := range w.topics[topic][partition] {
				var round struct{ Model, Key, ID string }
				require.NoError(t, json.Unmarshal(r.Value, &round))
				cause, err := strconv.Atoi(string(r.Headers[1].Value))
				require.NoError(t, err)
				at, name := w.written[partition][cause], fmt.Sprint(round)
				if _, known := decided[name]; !known {
					decided[name] = at
				}
				if topic == "scores" && round.Model == "bandit" {
					assert.GreaterOrEqual(t, at.Sub(decided[name]), window-time.Millisecond, "the window of %s", name)
				}
			}
		}
	}
}

// simulate runs two instances through seeded faults, then lets them finish in peace.
func simulate(t *testing.T, seed uint64) *world {
	dice := rand.New(rand.NewPCG(seed, 0))
	w := newWorld(seed)
	// Repeats are exact across a change of settings unless a stale owner or a rollback joins in.
	changeSettings := seed%4 == 3
	w.faults = []fault{crash, terminate, outage}
	if !changeSettings {
		w.faults = append(w.faults, pause, rollback)
	}
	// The smallest budget has every event, and every timer, wait for a checkpoint.
	budget := []int64{1, 60_000, 300_000, defaultMemoryBytes}[dice.IntN(4)]

	stop := w.keepRunning(t, func(_ context.Context, p *process, _ string, run int) *Runner {
		r := p.runner(simModels(changeSettings && run%2 == 1))
		r.config.Memory = memory.New(budget)
		return r
	})
	for n := 0; time.Now().Before(w.calmAt); n++ {
		time.Sleep(time.Duration(dice.Int64N(int64(80 * time.Millisecond))))
		event := simEvent(dice, n)
		event.Time = time.Now().Add(clockError(dice, n))
		w.produce(event)
	}
	for limit := time.Now().Add(time.Minute); !w.settled() && time.Now().Before(limit); {
		time.Sleep(time.Second)
	}
	assert.True(t, w.settled(), "every event is committed and every window closed")
	stop()
	return w
}

func (w *world) settled() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for partition, log := range w.topics[eventsTopic] {
		e, err := engine.Open(simModels(false), engine.Options{Source: w.current(partition)})
		if err != nil {
			return false
		}
		if _, needed := e.NextTick(); needed || w.current(partition).offset < int64(len(log)) {
			return false
		}
	}
	return true
}

// replay takes a partition's whole log through the engine once, with no fault. It returns the
// final state, and what each output topic's partition should get.
func replay(t *testing.T, log []stream.Record, withWeights bool) (version, map[string][]string) {
	empty := new(simStore).current(0)
	pipe, err := pipeline.Open(simModels(withWeights), engine.Options{Source: empty})
	require.NoError(t, err)
	outputs := map[string][]string{}
	require.NoError(t, pipe.Process(log, func(o *pipeline.Output) {
		place := fmt.Sprint(outputTopics[o.Topic], stream.Murmur2.Partition(o.Key, simPartitions))
		outputs[place] = append(outputs[place], fmt.Sprint(o.Cause.Offset, " ", string(o.Value)))
	}))
	changes, err := pipe.Engine.Changes()
	require.NoError(t, err)
	return empty.with(stored.Checkpoint(changes, &stored.Mark{}, 0)), outputs
}

// checkGuarantee compares the world with a replay: the same state, and the same outputs in the
// same order once exact repeats are dropped.
func checkGuarantee(t *testing.T, w *world) {
	for partition, log := range w.topics[eventsTopic] {
		want, plain := replay(t, log, false)
		_, weighted := replay(t, log, true)
		got := w.current(partition)
		assert.Equal(t, want.index, got.index, "the index of partition %d", partition)
		assert.Equal(t, learned(t, want), learned(t, got), "the state of partition %d", partition)

		for _, topic := range outputTopics {
			place := fmt.Sprint(topic, partition)
			var firsts []string
			for _, r := range w.topics[topic][partition] {
				assert.Equal(t, fmt.Sprint(partition), string(r.Headers[0].Value))
				if output := fmt.Sprintf("%s %s", r.Headers[1].Value, r.Value); !slices.Contains(firsts, output) {
					firsts = append(firsts, output)
				}
			}
			// Either edition of the settings may have answered a record, but only one of them.
			for i := range min(len(firsts), len(weighted[place])) {
				if firsts[i] == weighted[place][i] {
					firsts[i] = plain[place][i]
				}
			}
			assert.Equal(t, uniq(plain[place]), firsts, "the outputs on %s", place)
		}
	}
}

func uniq(outputs []string) (kept []string) {
	for _, output := range outputs {
		if !slices.Contains(kept, output) {
			kept = append(kept, output)
		}
	}
	return kept
}

// learned returns a partition's entries, with totals in place of the two that hold settings.
func learned(t *testing.T, v version) map[string]string {
	e, err := engine.Open(simModels(false), engine.Options{Source: v})
	require.NoError(t, err)
	totals, err := json.Marshal(e.Summary())
	require.NoError(t, err)
	entries := map[string]string{}
	for name, value := range v.entries {
		entries[name] = fmt.Sprintf("%x", xxhash.Sum64(value))
	}
	entries["meta"], entries[stored.MarkName] = string(totals), ""
	return entries
}

// Repeat one failure with: go test ./internal/service/runner -run 'TestSimulation/seed=17$'
func TestSimulation(t *testing.T) {
	staged, ran := map[string]int{}, uint64(0)
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := simulate(t, seed)
				checkGuarantee(t, w)
				checkWindows(t, w)
				maps.Copy(staged, w.staged)
				ran++
			})
		})
	}
	if ran < 300 {
		return
	}
	for _, kind := range []fault{crash, pause, terminate, outage, rollback} {
		for _, step := range []string{"fetch", "load", "publish to predictions", "publish to scores", "commit"} {
			assert.Contains(t, staged, fmt.Sprint(kind, " before ", step))
			assert.Contains(t, staged, fmt.Sprint(kind, " after ", step))
		}
	}
}

func TestASeedAlwaysGivesTheSameRun(t *testing.T) {
	for seed := range uint64(8) {
		var traces [2]uint64
		for i := range traces {
			synctest.Test(t, func(t *testing.T) { traces[i] = simulate(t, seed).trace.Sum64() })
		}
		assert.Equal(t, traces[0], traces[1], "seed %d", seed)
	}
}

func TestTheSimulationFailsWithoutEachCheck(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles the runner three times")
	}
	path, err := filepath.Abs("../../base/fence/fence.go")
	require.NoError(t, err)
	source, err := os.ReadFile(path)
	require.NoError(t, err)
	for check, edit := range map[string][2]string{
		"token":  {"if current.token != confirmed.token {", "if false {"},
		"offset": {"if current != confirmed && current.sequence <= confirmed.sequence {", "if false {"},
		"loads":  {"if err := l.verify(current, confirmed); err != nil {", "if err := l.verify(current, confirmed); false {"},
	} {
		t.Run(check, func(t *testing.T) {
			require.Equal(t, 1, strings.Count(string(source), edit[0]), "the check has moved")
			mutant, overlay := filepath.Join(t.TempDir(), "fence.go"), filepath.Join(t.TempDir(), "overlay.json")
			replace, err := json.Marshal(map[string]map[string]string{"Replace": {path: mutant}})
			require.NoError(t, cmp.Or(err, os.WriteFile(overlay, replace, 0o600)))
			require.NoError(t, os.WriteFile(mutant, []byte(strings.Replace(string(source), edit[0], edit[1], 1)), 0o600))

			output, err := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet=off", "-failfast", "-run", "^TestSimulation$", ".").CombinedOutput()
			require.Error(t, err)
			assert.Regexp(t, `--- FAIL: TestSimulation/seed=\d+`, string(output))
			assert.Regexp(t, `the (state of partition|index of partition|outputs on)`, string(output))
		})
	}
}
