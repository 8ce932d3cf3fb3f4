package bandit

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/mathext"
)

func TestSequenceEndsWhereTheBetaMixtureRejects(t *testing.T) {
	for _, c := range [][2]float64{{20, 1}, {1000, 30}, {100_000, 5000}, {500, 480}} {
		var m WeightedMean
		for i := range int(c[0]) {
			m.Add(4, clamp(c[1]-float64(i), 0))
		}
		_, rate := m.sequence(0.05)
		a, b, wins, losses := 10/(1-rate), 10/rate, c[1], c[0]-c[1]
		ratio := mathext.Lbeta(a+wins, b+losses) - mathext.Lbeta(a, b) - wins*math.Log(rate) - losses*math.Log(1-rate)
		assert.InDelta(t, math.Log(20), ratio, 1e-4, c)
	}
}

func TestRatesAllowForEverythingDipping(t *testing.T) {
	const seeds = 20
	rates, finalShare := make([]float64, 3), 0.0
	for seed := range seeds {
		var learner *Learner
		allHalve.run(&Config{}, uint64(seed), func(l *Learner, _ truth) { learner = l })
		for i, arm := range learner.Report().Arms {
			rates[i] += arm.Rate / seeds
		}
		finalShare += probabilities(learner, nil)[2] / seeds
	}
	assert.InDeltaSlice(t, []float64{0.03, 0.0375, 0.045}, rates, 0.002)
	assert.Greater(t, finalShare, 0.9)
}

func TestEvenSplitRewardIsUnbiased(t *testing.T) {
	l, offered, rewards := New(&Config{}, 4, nil), []float64{0.7, 0, 0.2, 0.1}, []float64{0.9, 1, 0.3, 0}
	expected := 0.0
	for _, arm := range []int{0, 2, 3} {
		expected += offered[arm] * l.EvenSplitReward(Trial{Arm: arm, P: offered[arm], Baseline: 0.25, Reward: rewards[arm], Offered: offered})
	}
	assert.InDelta(t, (0.9+0.3+0)/3, expected, 1e-12)
}

func TestGainIsFoundAndCovered(t *testing.T) {
	var report Report
	var gain float64
	steady.run(&Config{}, 1, func(l *Learner, known truth) {
		if int(known.users) == steady.users {
			report, gain = l.Report(), known.gain/known.users
		}
	})
	assert.Positive(t, report.GainLow)
	assert.True(t, report.GainLow < gain && gain < report.GainHigh, report)
}

func TestSampleRatioWarningSeesLostTrials(t *testing.T) {
	for lost, want := range map[float64]bool{0: false, 0.1: true} {
		l, random, offered := New(&Config{}, 2, nil), rand.New(rand.NewPCG(1, 1)), []float64{0.7, 0.3}
		for range 30_000 {
			if arm := draw(random, offered); arm == 0 || random.Float64() >= lost {
				l.Learn(Trial{Arm: arm, P: offered[arm], Offered: offered})
			}
		}
		assert.Equal(t, want, l.Report().SampleRatioWarning, lost)
	}
}
