package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/service/relay"
	"github.com/weighvane/weighvane/internal/service/sources"
	"github.com/weighvane/weighvane/stream"
)

const relayedWindow = 3 * time.Second

func relayedPlan(t *testing.T, from string) relay.Plan {
	last := map[string]model.Expert{"last": {Kind: "last"}}
	plan := relay.Plan{
		Models: model.Models{
			"one": {Kind: model.Series, Sourced: true, Experts: last},
			"two": {Kind: model.Series, Sourced: true, Experts: last},
			"load": {
				Kind: model.Ensemble, Sourced: true, Window: new(model.Duration(relayedWindow)), Learning: model.Learning{Rule: "mlpol"},
				PredictWhen: &model.PredictWhen{Experts: 2, After: model.Duration(200 * time.Millisecond)}, DefaultOutcome: "0",
			},
		},
		Sources: sources.Settings{
			"plain":     {Topic: "plain", From: from, Models: []string{"one", "two"}},
			"forecasts": {Topic: "forecasts", From: from, Models: []string{"load"}, Type: "advice", Fields: map[string]string{"expert": "job", "forecasts": "y"}},
			"readings":  {Topic: "readings", From: from, Models: []string{"load"}},
		},
	}
	require.Nil(t, plan.Sources.Complete(sources.Surroundings{Models: plan.Models}))
	return plan
}

// relayWorld adds sources to a world. Its records of the topic plain have no ids.
type relayWorld struct {
	*world
	plan    relay.Plan
	commits map[string]map[int]int64
	// values holds those of the topic plain by key, and outcomes those of the ensemble by id.
	values   map[string][]float64
	outcomes map[string]float64
	bad      uint64
}

func newRelayWorld(t *testing.T, seed uint64, from string) *relayWorld {
	w := &relayWorld{
		world: newWorld(seed), plan: relayedPlan(t, from),
		commits: map[string]map[int]int64{}, values: map[string][]float64{}, outcomes: map[string]float64{},
	}
	for name := range w.plan.Sources {
		w.topics[name] = new([simPartitions][]stream.Record)
	}
	return w
}

// relayLog is a process as its relay sees it.
type relayLog struct {
	*process
	commits map[string]map[int]int64
}

func (l relayLog) FetchParts(ctx context.Context, topic string, partition int, offset int64, wait time.Duration, _ stream.FetchMemory) iter.Seq2[stream.Batch, error] {
	return func(yield func(stream.Batch, error) bool) { yield(l.Fetch(ctx, topic, partition, offset, wait)) }
}

func (l relayLog) GroupOffsets(ctx context.Context, group, _ string) (offsets map[int]int64, err error) {
	err = l.insist(ctx, "read "+group, 0, func(*rand.Rand) error {
		offsets = maps.Clone(l.commits[group])
		return nil
	})
	return offsets, err
}

// CommitOffsets takes a stale relay's too, as Kafka does for a group without members.
func (l relayLog) CommitOffsets(ctx context.Context, group, _ string, offsets map[int]int64) error {
	return l.call(ctx, "commit "+group, 0, func(*rand.Rand) error {
		l.commits[group] = maps.Clone(offsets)
		return nil
	})
}

// start runs two instances, and starts each again whenever it ends, until stop is called.
func (w *relayWorld) start(t *testing.T) (stop func()) {
	return w.keepRunning(t, func(_ context.Context, p *process, _ string, _ int) *Runner {
		relays := relay.New(relayLog{p, w.commits}, relay.Config{Events: eventsTopic, Store: p})
		relays.Update(w.plan)
		r := p.runner(w.plan.Models)
		r.config.Beside = relays.Run
		return r
	})
}

func (w *relayWorld) write(topic string, partition int, format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.append(topic, partition, stream.Record{Value: fmt.Appendf(nil, format, args...)})
	close(w.grown)
	w.grown = make(chan struct{})
}

// writeRound writes plain records, and then a round in which a job or the reading may be missing.
// The partitions have nothing to do with those of the events topic.
func (w *relayWorld) writeRound(dice *rand.Rand, n int, step time.Duration) {
	for i := range 3 {
		meter := dice.IntN(4)
		key, value := fmt.Sprint("k", meter), float64(3*n+i)
		w.values[key] = append(w.values[key], value)
		w.write("plain", meter%simPartitions, `{"key":%q,"value":%g}`, key, value)
	}
	if dice.IntN(4) == 0 {
		w.bad++
		w.write("plain", dice.IntN(simPartitions), `{"key":`)
	}
	for job := range 1 + dice.IntN(2) {
		w.write("forecasts", job, `{"key":"m%d","id":%d,"job":"j%d","y":[%g,%g]}`, n%3, n, job, dice.Float64(), dice.Float64())
	}
	time.Sleep(step)
	w.outcomes[fmt.Sprint(n)] = 0
	if dice.IntN(4) != 0 {
		w.outcomes[fmt.Sprint(n)] = float64(n + 1)
		w.write("readings", dice.IntN(simPartitions), `{"key":"m%d","id":%d,"value":%d}`, n%3, n, n+1)
	}
	time.Sleep(step)
}

func (w *relayWorld) totals(t *testing.T, name string) (totals engine.Totals) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for partition := range simPartitions {
		e, err := engine.Open(w.plan.Models, engine.Options{Source: w.current(partition)})
		require.NoError(t, err)
		totals.Add(e.Summary().Models[name].Totals)
	}
	return totals
}

// finish waits until every round has been learned, and some time more for what should not come.
func (w *relayWorld) finish(t *testing.T, stop func()) {
	for range 60 {
		if time.Now().After(w.calmAt) && w.totals(t, "load").Learned >= 2*uint64(len(w.outcomes)) {
			break
		}
		time.Sleep(time.Second)
	}
	time.Sleep(2 * relayedWindow)
	stop()
}

type relayedScore struct {
	Model, Key, ID      string
	Horizon             int
	Prediction, Outcome float64
}

// scores returns each key's in order, without the exact repeats that a crash may bring.
func (w *relayWorld) scores(t *testing.T) map[string][]relayedScore {
	scores := map[string][]relayedScore{}
	for _, record := range slices.Concat(w.topics["scores"][:]...) {
		var score relayedScore
		require.NoError(t, json.Unmarshal(record.Value, &score))
		if learner := score.Model + " " + score.Key; !slices.Contains(scores[learner], score) {
			scores[learner] = append(scores[learner], score)
		}
	}
	return scores
}

// checkExactlyOnce compares what was learned with what was written to the sources.
func (w *relayWorld) checkExactlyOnce(t *testing.T) {
	scores, written := w.scores(t), uint64(0)
	for key, values := range w.values {
		written += uint64(len(values))
		for _, name := range []string{"one", "two"} {
			learned := values[:1:1] // A key's first value has no score, but is its next prediction.
			for _, score := range scores[name+" "+key] {
				assert.Equal(t, learned[len(learned)-1], score.Prediction)
				learned = append(learned, score.Outcome)
			}
			assert.Equal(t, values, learned, "the values of %s in model %s", key, name)
		}
	}
	one := w.totals(t, "one")
	assert.Equal(t, written+w.bad, one.Events)
	assert.Equal(t, w.bad, one.Rejections[input.InvalidJSON])
	assert.Equal(t, written, w.totals(t, "two").Events)

	// No fault lets a window close on a reading that is still in its source.
	load := w.totals(t, "load")
	assert.Equal(t, 2*uint64(len(w.outcomes)), load.Learned)
	assert.Zero(t, load.Rejections[input.Duplicate])
	for _, score := range slices.Concat(scores["load m0"], scores["load m1"], scores["load m2"]) {
		assert.Equal(t, w.outcomes[score.ID], score.Outcome, "the outcome of round %s", score.ID)
	}
}

// repeats counts the events that were relayed more than once.
func (w *relayWorld) repeats() (count int) {
	seen := map[string]bool{}
	for _, record := range slices.Concat(w.topics[eventsTopic][:]...) {
		if pipeline.SourceOf(&record) != nil && record.Key != nil {
			if seen[string(record.Value)] {
				count++
			}
			seen[string(record.Value)] = true
		}
	}
	return count
}

func TestRelaysLearnEachRecordExactlyOnce(t *testing.T) {
	staged, repeats := map[string]int{}, 0
	for seed := range *seeds / 5 {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newRelayWorld(t, seed, []string{"earliest", "latest"}[seed%2])
				w.faults = []fault{crash, pause, terminate, outage, rollback}
				stop := w.start(t)
				for seed%2 == 1 && !w.begun() {
					time.Sleep(10 * time.Millisecond)
				}
				w.mu.Lock()
				w.calmAt = time.Now().Add(6 * time.Second)
				w.mu.Unlock()
				dice := rand.New(rand.NewPCG(seed, 0))
				for n := range 30 {
					w.writeRound(dice, n, 100*time.Millisecond)
				}
				w.finish(t, stop)
				w.checkExactlyOnce(t)
				maps.Copy(staged, w.staged)
				repeats += w.repeats()
			})
		})
	}
	if *seeds < 300 || t.Failed() {
		return
	}
	assert.Greater(t, repeats, 1000, "the faults make relays repeat themselves")
	faults := fmt.Sprint(slices.Sorted(maps.Keys(staged)))
	for _, kind := range []fault{crash, pause, outage} {
		for _, step := range []string{"publish to events", "commit .source."} {
			assert.Contains(t, faults, fmt.Sprint(kind, " before ", step))
			assert.Contains(t, faults, fmt.Sprint(kind, " after ", step))
		}
	}
}

// begun reports whether every source has committed where it starts.
func (w *relayWorld) begun() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.commits) == len(w.plan.Sources)
}

// Predictions depend on what was learned before them, so equal scores need the same order of
// forecasts, readings and ends of windows.
func TestABacklogJoinsAsItWouldHaveLive(t *testing.T) {
	for seed := range uint64(3) {
		var scores [2]map[string][]relayedScore
		for i, live := range []bool{true, false} {
			synctest.Test(t, func(t *testing.T) {
				w := newRelayWorld(t, seed, "earliest")
				var stop func()
				if live {
					stop = w.start(t)
					time.Sleep(3 * time.Second)
				}
				dice := rand.New(rand.NewPCG(seed, 0))
				for n := range 40 {
					w.writeRound(dice, n, 330*time.Millisecond)
				}
				if !live {
					time.Sleep(time.Hour)
					stop = w.start(t)
				}
				w.finish(t, stop)
				w.checkExactlyOnce(t)
				scores[i] = w.scores(t)
			})
		}
		assert.Equal(t, scores[0], scores[1], "seed %d", seed)
	}
}
