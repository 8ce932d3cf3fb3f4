package engine_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/model"
)

// refine gives each of the generator's models as many of correct, intervals and horizons as it can have.
func (g *generator) refine() {
	for _, name := range g.names {
		for _, change := range []func(*model.Settings){
			func(m *model.Settings) { m.Correct = g.IntN(3) > 0 },
			func(m *model.Settings) { m.Intervals = pick(g, nil, []float64{0.8}, []float64{0.5, 0.99}) },
			func(m *model.Settings) { m.Horizons = pick(g, nil, new(1), new(4)) },
		} {
			m := g.models[name]
			change(&m)
			if (model.Models{name: m}).Check() == nil {
				g.models[name] = m
			}
		}
	}
}

func TestRefinedModelsSurviveRestartsAndKeepTheirCertificates(t *testing.T) {
	for seed := range 25 {
		play := func(batch int) (outputs []string) {
			g := newGenerator(t, seed)
			store := newMapStore()
			for range 2 {
				g.refine()
				p := openPartition(t, g.models, store)
				for records := range slices.Chunk(g.records(200), batch) {
					outputs = append(outputs, p.process(records...)...)
					p.restart()
				}
				for _, view := range p.learners() {
					for _, expert := range view.Experts {
						if expert.Bound != nil && expert.Correction != 0 {
							size := max(expert.Correction, -expert.Correction, expert.Drift, -expert.Drift, expert.Measured, -expert.Measured, *expert.Bound)
							require.LessOrEqual(t, expert.Regret, expert.Limit()+1e-9*size, "seed %d, %s", seed, view.Model)
						}
					}
				}
			}
			return outputs
		}
		require.Equal(t, play(200), play(9), "seed %d", seed)
	}
}
