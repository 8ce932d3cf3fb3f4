package engine

import (
	"cmp"
	"slices"

	"github.com/weighvane/weighvane/internal/engine/bandit"
)

func (m *model) compileBandit() *SettingError {
	s := &m.settings
	if len(s.Arms) < 2 {
		return settingf("arms", "a bandit needs at least two arms")
	}
	for i, arm := range s.Arms {
		if f := checkName("arms", []byte(arm)); f != nil {
			return settingf("arms", "%s", f.Detail)
		}
		if slices.Index(s.Arms, arm) != i {
			return settingf("arms", "%q is listed twice", arm)
		}
	}
	if f := checkRosterSize(s.Arms, 1); f != nil {
		return settingf("arms", "%s", f.Detail)
	}
	if s.Output != "" && s.Output != "sample" {
		return settingf("output", "a bandit always samples")
	}
	if s.Rewards != "" && s.Rewards != "first" && s.Rewards != "sum" {
		return settingf("rewards", "%q is not first or sum", s.Rewards)
	}
	if !m.ranged {
		m.low, m.high = 0, 1
	}
	if reward := valueOr(s.DefaultReward, 0); reward < m.low || reward > m.high {
		return settingf("default_reward", "%g is outside range [%g, %g]", reward, m.low, m.high)
	}
	if s.HalfLife != nil && *s.HalfLife <= 0 {
		return settingf("half_life", "must be above 0")
	}
	// Adding one setting at a time tells which of them a complaint is about.
	m.allocation = bandit.Config{Rule: cmp.Or(s.Rule, "auto")}
	if err := m.allocation.Check(len(s.Arms)); err != nil {
		return settingf("rule", "%v", err)
	}
	m.allocation.HalfLife = valueOr(s.HalfLife, 0)
	if err := m.allocation.Check(len(s.Arms)); err != nil {
		return settingf("half_life", "%v", err)
	}
	m.allocation.Floor = s.Floor
	if err := m.allocation.Check(len(s.Arms)); err != nil {
		return settingf("floor", "%v", err)
	}
	return m.checkPriorIsKnown()
}
