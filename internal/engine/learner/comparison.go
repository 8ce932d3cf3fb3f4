package learner

import (
	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/model"
)

// Comparison sets a learner beside the plain average, or a bandit beside an even split.
// Both are sums of losses, or for a bandit of rewards scaled to [0, 1].
type Comparison struct {
	Learner float64 `json:"learner"`
	Even    float64 `json:"even"`
}

// Gain is the share by which the learner did better; 0 when there is nothing to compare.
func (c Comparison) Gain(kind model.Kind) float64 {
	ahead := c.Even - c.Learner
	if kind.Traits().Feedback == model.BanditFeedback {
		ahead = c.Learner - c.Even
	}
	const tiny = 1e-200 // keeps the quotient finite
	if size := max(c.Even, -c.Even); size > tiny {
		return ahead / size
	}
	return 0
}

// Add includes other in the sums.
func (c *Comparison) Add(other Comparison) {
	c.Learner += other.Learner
	c.Even += other.Even
}

// Scaled multiplies both sums by a factor.
func (c Comparison) Scaled(factor float64) Comparison {
	return Comparison{float64(c.Learner * factor), float64(c.Even * factor)}
}

// HasOutliers reports whether a model's rounds need Capped. Rewards and logarithms of wealth stay
// small, and their sums say nothing of their scale.
func HasOutliers(m *model.Model) bool {
	return m.Feedback == model.FullInformation && !m.Loss.PriceRatios
}

// Capped returns how much of a round should be added to c, which sums so many earlier rounds.
// One glitch would otherwise swamp the sums for good. Both losses shrink by the same factor, and
// a lasting change of scale gets through, since each round may double the sums.
func (c Comparison) Capped(round Comparison, earlier uint64) Comparison {
	const leastRounds, mostWorth = 3, 1000
	size, past := max(round.Learner, round.Even), max(c.Learner, c.Even)
	if size <= past || past == 0 || earlier < leastRounds {
		return round
	}
	return round.Scaled(min(past*max(mostWorth/float64(earlier), 1)/size, 1))
}

// Encode writes the stored form.
func (c Comparison) Encode(w *codec.Writer) {
	w.Float(c.Learner)
	w.Float(c.Even)
}

// Decode reads what Encode wrote.
func (c *Comparison) Decode(r *codec.Reader) {
	c.Learner = r.Float()
	c.Even = r.Float()
}
