package engine_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/stream"
)

func (p *partition) sendAfter(elapsed time.Duration, events ...string) {
	tick := []string{tickAfter(elapsed)}
	for _, event := range slices.Concat(tick, events, tick) {
		p.process(stream.Record{Time: epoch.Add(elapsed), Value: []byte(event)})
	}
}

func (p *partition) activity() engine.Activity { return p.Engine.Summary().Models["m"].Activity }

func TestExpertTotalsAreTheSumsOfTheirLearners(t *testing.T) {
	for _, settings := range []string{"", "loss: absolute, rule: hedge, eta: 1", "range: [0, 20]", "output: sample", "loss: pinball, quantiles: [0.1, 0.8]"} {
		p := openPartition(t, parseModels(t, "{m: {kind: ensemble, "+settings+"}}"), newMapStore())
		random := rand.New(rand.NewPCG(1, 2))
		forecast := func(near float64) string {
			if strings.Contains(settings, "quantiles") {
				return fmt.Sprintf("[%v,%v]", near-random.Float64(), near+random.Float64())
			}
			return fmt.Sprint(near + random.Float64())
		}
		const rounds = 200
		for round := range rounds {
			p.send(fmt.Sprintf(`{"key":"k%d","horizon":%d,"advice":{"a":%s,"e%d":%s},"value":10}`,
				random.IntN(3), random.IntN(2), forecast(5), random.IntN(4), forecast(12)))
			if round%50 == 0 {
				p.restart()
			}
		}
		awake, losses := map[string]uint64{}, map[string]float64{}
		for i := range 3 * 2 {
			view, err := p.Engine.Learner("m", fmt.Sprint("k", i/2), i%2)
			require.NoError(t, err)
			for _, expert := range view.Experts {
				awake[expert.Expert] += expert.Rounds
				losses[expert.Expert] += expert.MeanLoss * float64(expert.Rounds)
			}
		}
		totals, played := p.activity().Experts, 0.0
		require.Len(t, totals, 5)
		for _, expert := range totals {
			assert.Equal(t, awake[expert.Name], expert.Rounds, settings)
			assert.InEpsilon(t, losses[expert.Name], expert.Loss.Learner, 1e-9, settings)
			played += expert.Share
		}
		assert.InDelta(t, rounds, played, 1e-9, settings)
	}
}

func TestExpertsBeyondTheLimitWaitForRoom(t *testing.T) {
	p := openPartition(t, parseModels(t, "{m: {kind: ensemble}}"), nil)
	p.sendAfter(0, numbered("300", `{"key":"k$i","advice":{"e$i":1},"value":1}`)...)
	assert.Len(t, p.activity().Experts, engine.MaxCountedExperts)
	p.sendAfter(8*24*time.Hour, numbered("100", `{"advice":{"new":1},"value":1}`)...)
	require.Len(t, p.activity().Experts, 1)
	assert.Equal(t, "new", p.activity().Experts[0].Name)
}

func TestLatestOutcomesAreCountedApartFromPredicts(t *testing.T) {
	p := openPartition(t, parseModels(t, "{m: {kind: bandit, arms: [a, b], window: 1h}}"), nil)
	p.sendAfter(0, numbered("20", `{"type":"predict","id":"u$i"}`)...)
	p.sendAfter(0, `{"id":"u1","value":"lots"}`, `{"id":"u2","value":[1,2]}`)
	assert.Equal(t, engine.Attempts{Count: 22, Failed: 2}, p.activity().Latest.Events.Attempts)
	assert.Equal(t, engine.Attempts{Count: 2, Failed: 2}, p.activity().Latest.Outcomes.Attempts)

	p.sendAfter(time.Minute, `{"id":"u3","value":1}`, `{"id":"nobody","value":1}`)
	assert.Equal(t, engine.Attempts{Count: 2}, p.activity().Latest.Outcomes.Attempts, "the older ones no longer count")
	p.sendAfter(2 * time.Hour)
	assert.Equal(t, engine.Attempts{Count: 1, Failed: 1}, p.activity().Latest.Outcomes.Attempts, "no predict came for it")
}

func TestAKeyChangesBandWithItsNextCheckpoint(t *testing.T) {
	p := openPartition(t, parseModels(t, "{m: {kind: ensemble}}"), newMapStore())
	p.send(numbered("32", `{"key":"k","advice":{"a":0,"b":2},"value":0}`)...)
	p.restart()
	bands := engine.IndexPrefixes("m")
	require.Equal(t, []string{bands[len(bands)-2] + "k"}, slices.Collect(maps.Keys(p.store.index)), "the best band")
	p.send(`{"key":"k","advice":{"a":-20,"b":20},"value":0}`)
	p.checkpoint()
	assert.Equal(t, []string{bands[0] + "k"}, slices.Collect(maps.Keys(p.store.index)), "the worst band")
}

func TestAFloodOfRejectionsHidesNoOther(t *testing.T) {
	p := openPartition(t, parseModels(t, "{m: {kind: ensemble}, noisy: {kind: series}}"), newMapStore())
	long := `{"model":"m","advice":{"a":1},"note":"` + strings.Repeat("x", 3000) + `","value":"oops"}`
	p.send(long)
	p.send(numbered("100", `{"model":"noisy","key":"k$i"}`)...)
	p.restart()
	kept, err := p.Engine.RecentRejections()
	require.NoError(t, err)
	require.Len(t, kept, 1+engine.KeptRejections)
	assert.Equal(t, long, kept[0].Event+strings.Repeat("x", kept[0].OmittedBytes)+kept[0].EventEnd)
	assert.Contains(t, kept[0].EventEnd, "oops")
	assert.EqualValues(t, 100, kept[len(kept)-1].Offset)
}
