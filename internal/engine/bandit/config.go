package bandit

import (
	"errors"
	"fmt"
	"math"
)

// The rules, by their names in settings.
const (
	Auto     = "auto"
	Exp3IX   = "exp3_ix"
	Thompson = "thompson"
	Fixed    = "fixed"
)

// defaultExploration is the traffic that the arms share evenly when no floor is set.
const defaultExploration = 0.05

// Config holds the settings that all of a model's learners share.
type Config struct {
	Rule     string   // Auto (also when empty), Exp3IX, Thompson or Fixed
	Floor    *float64 // least probability of each eligible arm; nil shares 5% evenly, or nothing under Fixed
	HalfLife float64  // trials after which one counts half; 0 leaves forgetting to the rule
	// Graded means that only decisions with a reward become trials, so the arms' numbers of
	// trials need not match their probabilities.
	Graded bool
	// Context names the features that decisions depend on. Under Fixed they are only reported on.
	Context []string
}

// Check reports the first setting that cannot work with this many arms.
func (c *Config) Check(arms int) error {
	switch {
	case c.rule() != Auto && c.Rule != Exp3IX && c.Rule != Thompson && c.Rule != Fixed:
		return fmt.Errorf("rule %q is not for bandits: use %s, %s, %s or %s", c.Rule, Auto, Exp3IX, Thompson, Fixed)
	case arms < 1:
		return errors.New("arms is empty: a bandit needs arms to choose from")
	case !(c.HalfLife >= 0) || math.IsInf(c.HalfLife, 0):
		return fmt.Errorf("half_life is %v: it must be a positive number of rounds", c.HalfLife)
	case c.HalfLife > 0 && c.Rule == Fixed:
		return errors.New("half_life does nothing under rule fixed, which learns no allocation")
	case c.Floor != nil && !(*c.Floor >= 0):
		return fmt.Errorf("floor is %v: it must be a probability, such as 0.01", *c.Floor)
	case c.Floor != nil && *c.Floor > 1/float64(arms):
		return fmt.Errorf("floor %v for each of %d arms is more than all the traffic: use at most 1/%d", *c.Floor, arms, arms)
	case len(c.Context) == 0:
	case c.rule() != Auto && c.Rule != Fixed:
		return fmt.Errorf("context needs rule %s, or %s to only report on it, not %s", Auto, Fixed, c.Rule)
	case len(c.Context) > MaxFeatures:
		return fmt.Errorf("context lists %d features: the limit is %d", len(c.Context), MaxFeatures)
	case arms > maxContextArms:
		return fmt.Errorf("context allows at most %d arms, not %d", maxContextArms, arms)
	}
	return nil
}

func (c *Config) rule() string {
	if c.Rule == "" {
		return Auto
	}
	return c.Rule
}

// follows reports whether Auto uses its own ways of following change, which a half-life replaces.
func (c *Config) follows() bool { return c.rule() == Auto && c.HalfLife == 0 }

func (c *Config) baselineTrials() int {
	if c.follows() {
		return followingMemory
	}
	return baselineMemory
}

// floor is each arm's least probability when this many are on offer. Arms that joined
// later can make the setting impossible; the split is then even.
func (c *Config) floor(offered int) float64 {
	switch {
	case c.Floor != nil:
		return min(*c.Floor, 1/float64(offered))
	case c.Rule == Fixed:
		return 0
	}
	return defaultExploration / float64(offered)
}
