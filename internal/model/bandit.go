package model

import (
	"cmp"
	"hash/crc32"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/weighvane/weighvane/internal/engine/bandit"
	"github.com/weighvane/weighvane/internal/engine/input"
)

// maxValueBytes limits all of a model's values together. Every checkpoint stores the settings.
const maxValueBytes = 128 << 10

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
	if !slices.Contains(arms, m.Baseline()) {
		return settingf("baseline", "%q is not one of arms", m.Baseline())
	}
	return nil
}

func (m *Model) checkValues() *SettingError {
	total := 0
	for _, arm := range slices.Sorted(maps.Keys(m.Settings.Values)) {
		if !m.Knows(arm) {
			return settingf(arm, "is not one of arms").under("values")
		}
		total += len(m.Settings.Values[arm])
	}
	if total > maxValueBytes {
		return settingf("values", "have %d bytes of JSON together; the limit is %d", total, maxValueBytes)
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
	switch learn := m.Settings.Learn; {
	case learn != "" && learn != "on_close" && !m.LearnsOnReward():
		return settingf("learn", "%q is not on_close or on_reward", learn)
	case m.LearnsOnReward() && m.SumsRewards():
		return settingf("learn", "on_reward contradicts rewards: sum, whose total is known only when the window closes")
	case m.SkipsUnrewarded():
		return nil
	}
	m.DefaultReward, _ = strconv.ParseFloat(string(m.Settings.DefaultReward), 64) // 0 if it is not set
	if m.DefaultReward < m.Low || m.DefaultReward > m.High {
		return settingf("default_reward", "%g is outside range [%g, %g]", m.DefaultReward, m.Low, m.High)
	}
	return nil
}

func (m *Model) compileAllocation() *SettingError {
	s := &m.Settings
	if s.HalfLife != nil && *s.HalfLife <= 0 {
		return settingf("half_life", "must be above 0")
	}
	// Adding one setting at a time tells which of them a complaint is about.
	m.Allocation = bandit.Config{Rule: string(s.RuleName()), Graded: m.SkipsUnrewarded()}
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

func (m *Model) compileContext() *SettingError {
	m.Allocation.Context = m.Settings.Context
	if err := m.Allocation.Check(len(m.Settings.Arms)); err != nil {
		return settingf("context", "%v", err)
	}
	m.ContextPlaces = map[string]int{}
	for place, name := range m.Settings.Context {
		if f := input.CheckName("context", []byte(name)); f != nil {
			return settingf("context", "%s", f.Detail)
		}
		if _, listed := m.ContextPlaces[name]; listed {
			return settingf("context", "%q is listed twice", name)
		}
		m.ContextPlaces[name] = place
	}
	m.ContextFingerprint = crc32.ChecksumIEEE([]byte(strings.Join(m.Settings.Context, "\n")))
	return nil
}

// Baseline returns the arm that lifts are measured against.
func (m *Model) Baseline() string { return cmp.Or(m.Settings.Baseline, m.Settings.Arms[0]) }

// SkipsUnrewarded reports whether a decision that gets no reward is no trial.
func (m *Model) SkipsUnrewarded() bool { return m.Settings.DefaultReward == SkipUnrewarded }

// LearnsOnReward reports whether a decision is learned when its reward comes, and not when its window closes.
func (m *Model) LearnsOnReward() bool { return m.Settings.Learn == "on_reward" }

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
