package engine

import (
	"math"

	"github.com/weighvane/weighvane/aggregator"
)

// Certificate sets a learner's regret against one expert beside what its rule has proved, over
// the learned rounds in which that expert was awake. In the loss's own units,
// Regret ≤ Bound + Measured + Drift. For a learner that samples, the regret is the expected one.
type Certificate struct {
	Expert string  `json:"expert"`
	Regret float64 `json:"regret"`
	// Bound is nil where none holds, and NoBound then says why.
	Bound   *float64 `json:"bound"`
	NoBound string   `json:"no_bound,omitempty"`
	// Measured is regret that the rule chose not to learn from, such as part of a glitch.
	Measured float64 `json:"measured"`
	// Drift is regret that came from late outcomes or a pin.
	Drift float64 `json:"drift"`
}

// certificate returns the one against the expert with the most regret; nil for a bandit or
// before any round.
func (l *learner) certificate(m *model) *Certificate {
	worst := -1
	for place := range len(l.tallies) / talliesPerExpert {
		if l.tally(place, roundsTally) > 0 && (worst < 0 || l.tally(place, regretTally) > l.tally(worst, regretTally)) {
			worst = place
		}
	}
	if worst < 0 {
		return nil
	}
	return l.certificateAgainst(m, worst)
}

func (l *learner) tally(place, which int) float64 { return l.tallies[talliesPerExpert*place+which] }

func (l *learner) certificateAgainst(m *model, place int) *Certificate {
	c := &Certificate{Expert: l.roster.names[place], Regret: l.tally(place, regretTally)}
	if l.drift != nil {
		c.Drift = l.drift[place]
	}
	switch {
	case m.clipped:
		c.NoBound = "this loss is cut off at 1 over this range, so it is not convex"
		return c
	case m.form == labelForm && !m.sampled && (m.rules[0].name != aggregator.Halving || l.drift != nil):
		c.NoBound = "a weighted vote has no guarantee under the 0/1 loss; output sample has"
		return c
	}
	units := judge{scoring: &m.scoring, halved: l.halved}
	var total aggregator.Bound
	for h, rule := range l.rules {
		bound, err := rule.Bound(place)
		if err != nil {
			c.NoBound = err.Error()
			return c
		}
		share := units.unit(h) / float64(len(l.rules))
		total.Proved += float64(bound.Proved * share)
		total.Measured += float64(bound.Measured * share)
	}
	if !(math.Abs(total.Proved+total.Measured) <= math.MaxFloat64) {
		c.NoBound = "the bound is too large to state"
		return c
	}
	c.Bound, c.Measured = &total.Proved, total.Measured
	return c
}
