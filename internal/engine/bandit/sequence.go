package bandit

import (
	"math"

	"github.com/weighvane/weighvane/internal/base/vec"
)

const (
	// mixtureConversions is the weight of the confidence sequences' prior, in conversions.
	// They are tightest at about twelve times as many, and widen very slowly beyond.
	mixtureConversions = 10
	// unseenRewards is how many rewards of the largest possible size a variance allows for,
	// beyond those seen.
	unseenRewards = 4
)

// WeightedMean estimates a mean reward from importance-weighted trials.
type WeightedMean struct {
	Weight, Reward                         float64 // Σw, Σwr
	Squares, SquaresReward, SquaresReward2 float64 // Σw², Σw²r, Σw²r²
}

// Add takes a reward in [0, 1] with its weight.
func (m *WeightedMean) Add(weight, reward float64) {
	weighted := float64(weight * reward)
	m.Weight += weight
	m.Reward += weighted
	m.Squares += float64(weight * weight)
	m.SquaresReward += float64(weight * weighted)
	m.SquaresReward2 += float64(weighted * weighted)
}

// Mean is the self-normalized estimate, or 0 before any trial.
func (m *WeightedMean) Mean() float64 { return min(m.Reward/max(m.Weight, leastShare), 1) }

// EffectiveSize is the number of equally weighted trials that would tell as much.
func (m *WeightedMean) EffectiveSize() float64 {
	return m.Weight * m.Weight / max(m.Squares, leastShare)
}

// Residuals is Σw²(r − mean)², the variance of the weighted sum of rewards about the mean.
func (m *WeightedMean) Residuals() float64 {
	mean := m.Mean()
	return max(0, m.SquaresReward2-float64(2*mean*m.SquaresReward)+float64(mean*mean*m.Squares))
}

// Tosses is the number of equally weighted 0/1 trials whose mean would be as precise.
func (m *WeightedMean) Tosses() float64 {
	mean, typical := m.Mean(), m.Squares/max(m.Weight, leastShare)
	unseen := float64(unseenRewards * typical * typical)
	variance := float64(mean*(1-mean)*m.Squares) + unseen
	// Heavy trials that happened not to convert must not pass for a small variance: only
	// amounts may bring it below that of tosses.
	amounts := m.SquaresReward - m.SquaresReward2
	return m.EffectiveSize() * variance / max(m.Residuals()+unseen, variance-amounts, leastShare)
}

// sequence returns an interval that, however often it is looked at, ever misses the mean with
// probability alpha. With equal weights and 0/1 rewards it is the exact beta-binomial mixture
// sequence; otherwise it is that sequence for the equivalent tosses.
func (m *WeightedMean) sequence(alpha float64) (low, high float64) {
	mean, size := m.Mean(), m.Tosses()
	limit := -vec.Log(alpha)
	edge := func(inside, outside float64) float64 {
		for range 40 {
			middle := float64((inside + outside) / 2)
			if logEvidence(middle, mean, size) < limit {
				inside = middle
			} else {
				outside = middle
			}
		}
		return outside
	}
	return edge(mean, 0), edge(mean, 1)
}

// logEvidence is the log likelihood ratio of a Beta mixture centred on rate against rate
// itself, after size tosses with the given mean. The Beta functions are Stirling's series.
func logEvidence(rate, mean, size float64) float64 {
	a, b := mixtureConversions/(1-rate), mixtureConversions/rate
	wins, losses := a+float64(size*mean), b+float64(size*(1-mean))
	total := wins + losses
	return float64(wins*vec.Log(wins/total/rate)) + float64(losses*vec.Log(losses/total/(1-rate))) +
		float64(vec.Log(mixtureConversions*total/wins/losses)/2) +
		(1/wins+1/losses-1/total-1/a-1/b+1/(a+b))/12
}

// normalBoundary is the distance that a martingale with this variance so far ever strays, with
// probability alpha, by Robbins' normal mixture.
func normalBoundary(variance, alpha float64) float64 {
	total := variance + mixtureConversions
	return math.Sqrt(total * vec.Log(total/mixtureConversions/alpha/alpha))
}

// countsDisagree tests a count's excess over its expectation, given its variance. By Bennett's
// inequality each stake gives a supermartingale, so a false alarm ever has probability alpha.
func countsDisagree(excess, variance, alpha float64) bool {
	const stakes = 16
	limit := vec.Log(2 * stakes / alpha)
	stake := 4.0
	for range stakes {
		if float64(stake*math.Abs(excess))-float64((vec.Exp(stake)-1-stake)*variance) > limit {
			return true
		}
		stake = float64(stake / 2)
	}
	return false
}
