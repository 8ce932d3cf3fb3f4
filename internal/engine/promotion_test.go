package engine_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/stream"
)

func ensembleUnder(rule string, shadows model.Shadows) model.Models {
	return model.Models{"m": {Kind: model.Ensemble, Learning: model.Learning{Rule: rule}, Shadows: shadows}}
}

func forecastRounds(seed uint64, key string, count int) (records []stream.Record) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range count {
		y := random.Float64()
		records = append(records, stream.Record{Value: fmt.Appendf(nil, `{"key":%q,"advice":{"a":%g,"b":%g,"c":%g},"value":%g}`,
			key, y+random.NormFloat64()/10, y+random.NormFloat64()/3, random.Float64(), y)})
	}
	return records
}

func (p *partition) changeTo(t *testing.T, models model.Models) {
	p.checkpoint()
	p.models = models
	require.NoError(t, p.open())
}

func assertSamePredictions(t *testing.T, want, got []string) {
	require.Len(t, got, len(want))
	for i := range want {
		var a, b struct{ Value float64 }
		require.NoError(t, json.Unmarshal([]byte(want[i]), &a))
		require.NoError(t, json.Unmarshal([]byte(got[i]), &b))
		assert.InDelta(t, a.Value, b.Value, 1e-12, got[i])
	}
}

// The twin has had the new rule as its live one all along.
func TestAPromotedShadowPredictsAsIfItHadAlwaysBeenLive(t *testing.T) {
	for _, rules := range [][2]string{{"hedge", "mlpol"}, {"auto", "ridge"}, {"boa", "auto"}} {
		t.Run(fmt.Sprint(rules), func(t *testing.T) {
			first, second := rules[0], rules[1]
			p := openPartition(t, ensembleUnder(first, model.Shadows{"next": {Rule: second}}), newMapStore())
			twins := map[string]*partition{}
			for _, rule := range rules {
				twins[rule] = openPartition(t, ensembleUnder(rule, nil), newMapStore())
			}
			seed := uint64(0)
			check := func(live, key string) {
				seed++
				records := forecastRounds(seed, key, 30)
				for rule, twin := range twins {
					if want := twin.process(records...); rule == live {
						assertSamePredictions(t, want, p.process(records...))
					}
				}
			}
			check(first, "busy")
			check(first, "idle")

			p.changeTo(t, ensembleUnder(second, model.Shadows{first: {}}))
			check(second, "busy")
			p.checkpoint()
			moved := newMapStore()
			require.NoError(t, engine.Move([]engine.StoredPartition{p.store}, []engine.StoredPartition{moved}, func([]byte) int { return 0 }))
			p = openPartition(t, p.models, moved)
			check(second, "busy")
			check(second, "new")
			view, err := p.Engine.Learner("m", "busy", 0)
			require.NoError(t, err)
			assert.Contains(t, view.Certificate.NoBound, "took over")

			// The former rule has gone on as a shadow, also for a key that has not been loaded since.
			p.changeTo(t, ensembleUnder(first, nil))
			for _, key := range []string{"busy", "idle", "new"} {
				check(first, key)
			}
		})
	}
}

func TestOnlyAnExistingShadowCanBePromoted(t *testing.T) {
	p := openPartition(t, ensembleUnder("hedge", model.Shadows{"hedge": {Eta: new(0.5)}}), newMapStore())
	p.process(forecastRounds(1, "k", 3)...)
	assert.ErrorContains(t, p.Engine.Admits(ensembleUnder("mlpol", model.Shadows{"mlpol": {}})), `rule was "hedge", is now "mlpol"`)
	assert.NoError(t, p.Engine.Admits(model.Models{"m": {Kind: model.Ensemble, Learning: model.Learning{Rule: "hedge", Eta: new(0.5)}}}))
}

func TestARoundThatThePromotedRuleCannotTakeIsScoredAndNotLearned(t *testing.T) {
	p := openPartition(t, ensembleUnder("hedge", model.Shadows{"ridge": {}}), newMapStore())
	p.process(forecastRounds(1, "k", 3)...)
	p.process(stream.Record{Value: []byte(`{"type":"predict","key":"k","id":"r","advice":{"a":1,"b":2}}`)})
	p.changeTo(t, ensembleUnder("ridge", nil))
	assert.Contains(t, strings.Join(p.process(stream.Record{Value: []byte(`{"key":"k","id":"r","value":1}`)}), ""), `"type":"score"`)
	assert.EqualValues(t, 3, p.Engine.Summary().Models["m"].Learned)
}
