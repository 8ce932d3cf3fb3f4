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
)

// defaultExploration is the traffic that the arms share evenly when no floor is set.
const defaultExploration = 0.05

// Config holds the settings that all of a model's learners share.
type Config struct {
	Rule     string   // Auto (also when empty), Exp3IX or Thompson
	Floor    *float64 // least probability of each eligible arm; nil shares 5% evenly
	HalfLife float64  // trials after which one counts half; 0 forgets nothing
}

// Check reports the first setting that cannot work with this many arms.
func (c *Config) Check(arms int) error {
	switch {
	case c.rule() != Auto && c.Rule != Exp3IX && c.Rule != Thompson:
		return fmt.Errorf("rule %q is not for bandits: use %s, %s or %s", c.Rule, Auto, Exp3IX, Thompson)
	case arms < 1:
		return errors.New("arms is empty: a bandit needs arms to choose from")
	case !(c.HalfLife >= 0) || math.IsInf(c.HalfLife, 0):
		return fmt.Errorf("half_life is %v: it must be a positive number of rounds", c.HalfLife)
	case c.Floor != nil && !(*c.Floor >= 0):
		return fmt.Errorf("floor is %v: it must be a probability, such as 0.01", *c.Floor)
	case c.Floor != nil && *c.Floor > 1/float64(arms):
		return fmt.Errorf("floor %v for each of %d arms is more than all the traffic: use at most 1/%d", *c.Floor, arms, arms)
	}
	return nil
}

func (c *Config) rule() string {
	if c.Rule == "" {
		return Auto
	}
	return c.Rule
}

// floor is each arm's least probability when this many are on offer. Arms that joined
// later can make the setting impossible; the split is then even.
func (c *Config) floor(offered int) float64 {
	if c.Floor == nil {
		return defaultExploration / float64(offered)
	}
	return min(*c.Floor, 1/float64(offered))
}
