package bandit

import (
	"math/rand/v2"
	"slices"
)

// scenario is a simulated experiment with known rates.
type scenario struct {
	name         string
	rates, later []float64 // later, if set, holds from halfway
	users        int
	batch, delay int     // users between updates, and how late their rewards come
	drifts       bool    // the rates move steadily toward later instead
	swing        float64 // every swingEvery users, all rates go this share up or down
	amount       float64 // if set, a conversion is worth a random amount up to this
}

const swingEvery = 20_000

func (s scenario) ratesAt(user int) []float64 {
	rates := slices.Clone(s.rates)
	for arm := range rates {
		if s.drifts {
			rates[arm] += (s.later[arm] - rates[arm]) * float64(user) / float64(s.users)
		} else if s.later != nil && user >= s.users/2 {
			rates[arm] = s.later[arm]
		}
		rates[arm] *= 1 + s.swing*float64(1-2*(user/swingEvery%2))
	}
	return rates
}

var (
	fiveArms = []float64{0.03, 0.04, 0.045, 0.05, 0.06}
	swapped  = []float64{0.06, 0.04, 0.045, 0.05, 0.03}

	steady        = scenario{name: "steady", rates: fiveArms, users: 200_000, batch: 100}
	swap          = scenario{name: "swap", rates: fiveArms, later: swapped, users: 200_000, batch: 100}
	steadyDelayed = scenario{name: "steady_delayed", rates: fiveArms, users: 200_000, batch: 1000, delay: 10_000}
	swapDelayed   = scenario{name: "swap_delayed", rates: fiveArms, later: swapped, users: 200_000, batch: 1000, delay: 10_000}
	allHalve      = scenario{name: "all_halve", rates: []float64{0.04, 0.05, 0.06}, later: []float64{0.02, 0.025, 0.03}, users: 100_000, batch: 100}
)

// changing holds the five arms under each kind of change, and the most that auto may lose there.
var changing = []struct {
	scenario
	target float64
}{
	{steady, 0.085},
	{swap, 0.20},
	{scenario{name: "worst_rises", rates: fiveArms, later: []float64{0.09, 0.04, 0.045, 0.05, 0.06}, users: 200_000, batch: 100}, 0.22},
	{scenario{name: "five_halve", rates: fiveArms, later: []float64{0.015, 0.02, 0.0225, 0.025, 0.03}, users: 200_000, batch: 100}, 0.10},
	{scenario{name: "all_swing", rates: fiveArms, swing: 0.4, users: 200_000, batch: 100}, 0.11},
	{scenario{name: "drift", rates: fiveArms, later: swapped, drifts: true, users: 200_000, batch: 100}, 0.33},
}

func draw(random *rand.Rand, probabilities []float64) int {
	u := random.Float64()
	for arm, p := range probabilities {
		u -= p
		if u < 0 {
			return arm
		}
	}
	return slices.Index(probabilities, slices.Max(probabilities))
}

// truth is what a report should cover: the expected rewards, summed over the users so far.
type truth struct {
	users float64
	arms  []float64
	gain  float64
}

// run returns the expected conversions lost to the best arm, as a share of an even split's.
// watch, if set, is called after each update.
func (s scenario) run(config *Config, seed uint64, watch func(*Learner, truth)) float64 {
	random := rand.New(rand.NewPCG(seed, 1))
	arms := len(s.rates)
	learner := New(config, arms, nil)
	known := truth{arms: make([]float64, arms)}
	ring := make([]Trial, s.delay+s.batch)
	var lost, evenLost float64
	for user := 0; user < s.users; user += s.batch {
		rates := s.ratesAt(user)
		offered := make([]float64, arms)
		learner.Probabilities(offered, nil, nil)
		for i := range s.batch {
			trial := Trial{Arm: draw(random, offered), Baseline: learner.Baseline(), Offered: offered}
			trial.P = offered[trial.Arm]
			if random.Float64() < rates[trial.Arm] {
				trial.Reward = 1
				if s.amount > 0 {
					trial.Reward = s.amount * random.Float64() * random.Float64()
				}
			}
			ring[(user+i)%len(ring)] = trial
		}
		best, batch, worth := slices.Max(rates), float64(s.batch), 1.0
		if s.amount > 0 {
			worth = s.amount / 4
		}
		known.users += batch
		for arm, rate := range rates {
			lost += offered[arm] * (best - rate)
			evenLost += (best - rate) / float64(arms)
			known.arms[arm] += batch * worth * rate
			known.gain += batch * worth * rate * (offered[arm] - 1/float64(arms))
		}
		for i := user - s.delay; i >= 0 && i < user-s.delay+s.batch; i++ {
			learner.Learn(ring[i%len(ring)])
		}
		if watch != nil {
			watch(learner, known)
		}
	}
	return lost / evenLost
}

func (s scenario) meanLost(config *Config, seeds int) float64 {
	total := 0.0
	for seed := range seeds {
		total += s.run(config, uint64(seed), nil)
	}
	return total / float64(seeds)
}

// missRate is the share of runs in which any interval missed at any look.
func (s scenario) missRate(config *Config, runs, usersPerLook int) float64 {
	misses := 0
	for seed := range runs {
		missed := false
		s.run(config, uint64(seed), func(l *Learner, known truth) {
			// Looks are densest early, where intervals move most.
			if users := int(known.users); missed || users > 10*usersPerLook && users%usersPerLook != 0 {
				return
			}
			outside := func(sum, low, high float64) bool { return sum/known.users < low || sum/known.users > high }
			report := l.Report()
			missed = report.SampleRatioWarning || outside(known.gain, report.GainLow, report.GainHigh)
			for i, arm := range report.Arms {
				missed = missed || outside(known.arms[i], arm.Low, arm.High)
			}
		})
		if missed {
			misses++
		}
	}
	return float64(misses) / float64(runs)
}

// Scenarios unlike the first four, so that no constant suits those alone.
var varied = []scenario{
	{name: "two_arms", rates: []float64{0.02, 0.024}, users: 100_000, batch: 100},
	{name: "short", rates: []float64{0.05, 0.08, 0.1}, users: 5000, batch: 10},
	{name: "clear_winner", rates: []float64{0.02, 0.1}, users: 3000, batch: 1},
	{name: "rare", rates: []float64{0.002, 0.003, 0.005}, users: 100_000, batch: 100},
	{name: "high_rates", rates: []float64{0.6, 0.65, 0.7, 0.72}, users: 20_000, batch: 20},
	{name: "twenty_arms", rates: append(slices.Repeat([]float64{0.02, 0.03, 0.035}, 6), 0.04, 0.05), users: 100_000, batch: 100},
	{name: "amounts", rates: fiveArms, amount: 0.02, users: 100_000, batch: 100},
	allHalve,
}
