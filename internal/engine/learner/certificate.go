package learner

import (
	"math"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/internal/model"
)

// Certificate sets a learner's regret against one expert beside what its rule has proved, over
// the learned rounds in which that expert was awake. In the loss's own units,
// Regret ≤ Bound + Measured + Drift + Correction. For a learner that samples, the regret is the expected one.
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
	// Correction is what the corrected predictions lost beyond their mixes. It is negative where they gained.
	Correction float64 `json:"correction,omitempty"`
}

// Limit is what Regret cannot exceed. Bound must not be nil.
func (c *Certificate) Limit() float64 { return *c.Bound + c.Measured + c.Drift + c.Correction }

// Certificate returns the one against the expert with the most regret; nil for a bandit or before
// any round.
func (l *Learner) Certificate(m *model.Model) *Certificate {
	if x, ok := l.policy.(*mixture); ok {
		return x.worstCertificate(m, l.Roster.Names)
	}
	return nil
}

func (x *mixture) worstCertificate(m *model.Model, names []string) *Certificate {
	worst := -1
	for place, t := range x.totals {
		if t.rounds > 0 && (worst < 0 || t.regret > x.totals[worst].regret) {
			worst = place
		}
	}
	if worst < 0 {
		return nil
	}
	return x.certificate(m, names[worst], worst)
}

func (x *mixture) certificate(m *model.Model, expert string, place int) *Certificate {
	c := &Certificate{Expert: expert, Regret: x.totals[place].regret}
	if x.drift != nil {
		c.Drift = x.drift[place]
	}
	if x.corrections != nil {
		c.Correction = x.corrections[place]
	}
	switch {
	case x.tookOver:
		c.NoBound = "the rule took over from another, and its bound does not cover what that one published"
		return c
	case m.Clipped:
		c.NoBound = "this loss is cut off at 1 over this range, so it is not convex"
		return c
	case m.Form == model.LabelForm && !m.Sampled && (m.LiveRule().Name != aggregator.Halving || x.drift != nil):
		c.NoBound = "a weighted vote has no guarantee under the 0/1 loss; output sample has"
		return c
	}
	units := scorer{objectives: m.Objectives, halved: x.halved}
	var total aggregator.Bound
	for objective, rule := range x.rules {
		bound, err := rule.Bound(place)
		if err != nil {
			c.NoBound = err.Error()
			return c
		}
		share := units.unit(objective) / float64(len(x.rules))
		total.Proved += float64(bound.Proved * share)
		total.Measured += float64(bound.Measured * share)
	}
	if !(math.Abs(total.Proved+total.Measured) <= math.MaxFloat64) {
		c.NoBound = "the bound is too large to state"
		return c
	}
	c.Bound = &total.Proved
	c.Measured = total.Measured
	return c
}
