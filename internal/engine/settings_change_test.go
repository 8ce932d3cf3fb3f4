package engine_test

import (
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/model"
)

// Stored state is fitted to new settings as it is loaded, so when it is loaded must not matter.
func TestHarmlessChangesNeverStopAPartition(t *testing.T) {
	forEachSeed(t, 4, func(t *testing.T, g *generator) {
		straight, restarted := openPartition(t, g.models, newMapStore()), openPartition(t, g.models, newMapStore())
		for range 6 {
			records := g.records(60)
			var outputs []string
			for batch := range slices.Chunk(records, 15) {
				outputs = append(outputs, restarted.process(batch...)...)
				restarted.describe()
				restarted.restart()
			}
			require.Equal(t, straight.process(records...), outputs)

			straight.checkpoint()
			before := straight.models
			straight.models = g.harmlessChange()
			err := straight.open()
			if conflict, refused := errors.AsType[*model.ConflictError](err); refused {
				require.Contains(t, conflict.Error(), "cannot come or go")
				straight.models = before
				err = straight.open()
			}
			require.NoError(t, err)
			restarted.models = straight.models
			restarted.restart()
			require.Equal(t, straight.describe(), restarted.describe())
		}
	})
}

// harmlessChange varies the generator's first settings, and now and then leaves a model out.
func (g *generator) harmlessChange() model.Models {
	models := model.Models{}
	for _, name := range g.names {
		m := g.models[name]
		m.Window, m.Idle = new(model.Duration(pick(g, time.Minute, 10*time.Minute))), model.Duration(pick(g, 0, time.Hour))
		m.MaxRounds, m.Seed, m.RedisView = new(pick(g, 3, 1000)), g.Int64(), g.IntN(2) == 0
		if m.Kind == model.Bandit {
			m.Arms, m.Sticky = pick(g, []string{"a", "b", "c"}, []string{"d", "a"}, []string{"c", "b"}), model.Duration(pick(g, 0, time.Hour))
			m.Prior, m.Rewards = nil, pick(g, "first", "sum")
		} else {
			m.Shadows = pick(g, nil, model.Shadows{"boa": {}}, model.Shadows{"boa": {Rule: "ogd"}, "hedge": {}})
			m.Experts = maps.Clone(m.Experts)
			delete(m.Experts, pick(g, "last", "formula", "winters", "none"))
		}
		if (model.Models{name: m}).Check() == nil && g.IntN(6) > 0 {
			models[name] = m
		}
	}
	return models
}
