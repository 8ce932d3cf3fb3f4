package model

import (
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/engine/bandit"
	"github.com/weighvane/weighvane/internal/engine/input"
)

func (m *Model) checkArms() *SettingError {
	arms := m.Settings.Arms
	if len(arms) < 2 {
		return settingf("arms", "a bandit needs at least two arms")
	}
	for i, arm := range arms {
		if f := input.CheckName("arms", []byte(arm)); f != nil {
			return settingf("arms", "%s", f.Detail)
		}
		if slices.Index(arms, arm) != i {
			return settingf("arms", "%q is listed twice", arm)
		}
	}
	if f := input.CheckRosterSize(arms, 1); f != nil {
		return settingf("arms", "%s", f.Detail)
	}
	if output := m.Settings.Output; output != "" && output != "sample" {
		return settingf("output", "a bandit always samples")
	}
	return nil
}

func (m *Model) compileRewards() *SettingError {
	if rewards := m.Settings.Rewards; rewards != "" && rewards != "first" && rewards != "sum" {
		return settingf("rewards", "%q is not first or sum", rewards)
	}
	if !m.Ranged {
		m.Low, m.High = 0, 1
	}
	if reward := m.DefaultReward(); reward < m.Low || reward > m.High {
		return settingf("default_reward", "%g is outside range [%g, %g]", reward, m.Low, m.High)
	}
	return nil
}

func (m *Model) compileAllocation() *SettingError {
	s := &m.Settings
	if s.HalfLife != nil && *s.HalfLife <= 0 {
		return settingf("half_life", "must be above 0")
	}
	// Adding one setting at a time tells which of them a complaint is about.
	m.Allocation = bandit.Config{Rule: string(s.RuleName())}
	if err := m.Allocation.Check(len(s.Arms)); err != nil {
		return settingf("rule", "%v", err)
	}
	m.Allocation.HalfLife = valueOr(s.HalfLife, 0)
	if err := m.Allocation.Check(len(s.Arms)); err != nil {
		return settingf("half_life", "%v", err)
	}
	m.Allocation.Floor = s.Floor
	if err := m.Allocation.Check(len(s.Arms)); err != nil {
		return settingf("floor", "%v", err)
	}
	return nil
}

// DefaultReward is the reward of a decision that gets none within its window.
func (m *Model) DefaultReward() float64 { return valueOr(m.Settings.DefaultReward, 0) }

// SumsRewards reports whether a decision takes any number of rewards, and not just the first.
func (m *Model) SumsRewards() bool { return m.Settings.Rewards == "sum" }

// ScaleReward maps a reward in the model's range to [0, 1], where bandits learn.
func (m *Model) ScaleReward(reward float64) float64 { return min((reward-m.Low)/(m.High-m.Low), 1) }

// UnscaleReward undoes ScaleReward.
func (m *Model) UnscaleReward(scaled float64) float64 { return m.Low + float64(scaled*(m.High-m.Low)) }

// CheckReward says whether an event's value can be a reward.
func (m *Model) CheckReward(d *input.Datum) *input.Fault {
	switch {
	case d.Shape == input.Absent:
		return input.Faultf(input.NoValue, "value: a reward needs one; a missing value is never read as 0")
	case d.Shape != input.Number || math.IsNaN(d.Number) || math.IsInf(d.Number, 0):
		return input.Faultf(input.InvalidField, "value: must be a finite number")
	case !m.Ranged && (d.Number < 0 || d.Number > 1):
		return input.Faultf(input.OutOfRange, "value: %g is outside [0, 1]; set range for rewards that are amounts", d.Number)
	}
	return nil
}
