package bandit

import "math"

// GainSums is what it takes to judge the gain over an even split. A trial's gain is its surprise
// times a lever, 1 − 1/(arms·p). The sums of several learners can be added.
type GainSums struct {
	Trials       int64   `json:"trials"`
	Reward       float64 `json:"reward"`
	Squares      float64 `json:"squares"`
	Gain         float64 `json:"gain"`
	GainSquares  float64 `json:"gain_squares"`
	LeverSquares float64 `json:"lever_squares"`
	LongestLever float64 `json:"longest_lever"`
}

func gainOf(t *Trial, lever float64) GainSums {
	gain := float64(lever * (t.Reward - t.Baseline))
	return GainSums{1, t.Reward, float64(t.Reward * t.Reward), gain, float64(gain * gain), float64(lever * lever), math.Abs(lever)}
}

// Add includes other trials.
func (s *GainSums) Add(other GainSums) {
	s.Trials += other.Trials
	s.Reward += other.Reward
	s.Squares += other.Squares
	s.Gain += other.Gain
	s.GainSquares += other.GainSquares
	s.LeverSquares += other.LeverSquares
	s.LongestLever = max(s.LongestLever, other.LongestLever)
}

// Proved reports whether the gain is known to differ from 0, however often that has been asked.
func (s *GainSums) Proved() bool {
	_, low, high := s.sequence(missChance)
	return low > 0 || high < 0
}

func (s *GainSums) sequence(alpha float64) (gain, low, high float64) {
	if s.Trials <= 0 {
		return 0, -1, 1
	}
	trials := float64(s.Trials)
	mean := s.Reward / trials
	// Conversions on seldom-drawn arms carry most of the variance, and there may have been
	// none yet: take the larger of what was seen and what the levers imply, plus one more.
	implied := s.LeverSquares * (s.Squares/trials - float64(mean*mean))
	variance := max(s.GainSquares, implied) + float64(s.LongestLever*s.LongestLever)
	radius := normalBoundary(variance, alpha)
	perTrial := func(sum float64) float64 { return clamp(sum/trials, -1) }
	return perTrial(s.Gain), perTrial(s.Gain - radius), perTrial(s.Gain + radius)
}
