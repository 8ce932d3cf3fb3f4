package metrics_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/web/metrics"
)

func TestExpertsAreSummedOverKeysAndInstances(t *testing.T) {
	t.Parallel()
	c := newCluster(t, metrics.Config{Models: model.Models{"load": {Kind: model.Ensemble}}})
	first, _ := c.start()
	second, _ := c.start()
	c.await(series{`partitions{state="running"}`: 1}, second)
	// Each key's first round has even weights. The last loss is far beyond the cap of the stored sums.
	c.send(round("k0"), round("k1"), round("k2"), round("k3"), round("k4"), round("k5"),
		`{"model":"load","key":"k6","advice":{"a":1001,"c":1},"value":1}`)
	want := series{
		`expert_rounds_total{expert="a",model="load"}`: 7, `expert_share_total{expert="a",model="load"}`: 3.5, `expert_loss_total{expert="a",model="load"}`: 1e6,
		`expert_rounds_total{expert="b",model="load"}`: 6, `expert_share_total{expert="b",model="load"}`: 3, `expert_loss_total{expert="b",model="load"}`: 24,
	}
	c.await(want, first, second)
}

func TestAResetMovesNoCounterAndARetirementEndsASeries(t *testing.T) {
	t.Parallel()
	c := newCluster(t, metrics.Config{Models: model.Models{"load": {Kind: model.Ensemble}}})
	instance, _ := c.start()
	// An event without a key goes to the same partition as these controls.
	c.send(round(""))
	before := c.await(series{`learned_rounds_total{model="load"}`: 1}, instance)
	c.send(`{"type":"control","model":"load","op":"reset","all":true}`, `{"type":"control","model":"load","op":"retire","all":true,"expert":"b"}`)
	after := c.await(series{`events_total{model="load"}`: 3}, instance)
	assert.Equal(t, before.named("loss_total"), after.named("loss_total"))
	assert.Equal(t, before.named("reward_total"), after.named("reward_total"))
	assert.Equal(t, series{`expert_rounds_total{expert="a",model="load"}`: 1}, after.named("expert_rounds_total"))
}
