package bandit

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"
)

var rules = []string{Auto, Exp3IX, Thompson}

func probabilities(l *Learner, eligible []bool) []float64 {
	p := make([]float64, l.Arms())
	l.Probabilities(p, eligible, nil)
	return p
}

// play runs one trial with immediate feedback.
func play(l *Learner, random *rand.Rand, rates []float64, eligible []bool) {
	p := probabilities(l, eligible)
	trial := Trial{Arm: draw(random, p), Baseline: l.Baseline(), Offered: p}
	trial.P = p[trial.Arm]
	if random.Float64() < rates[trial.Arm] {
		trial.Reward = 1
	}
	l.Learn(trial)
}

func trained(config *Config, rates []float64, trials int) *Learner {
	l, random := New(config, len(rates), nil), rand.New(rand.NewPCG(1, 2))
	for range trials {
		play(l, random, rates, nil)
	}
	return l
}

func TestCheckNamesTheSetting(t *testing.T) {
	for want, config := range map[string]Config{
		`rule "hedge"`:                 {Rule: "hedge"},
		"floor 0.3 for each of 5 arms": {Floor: new(0.3)},
		"floor is NaN":                 {Floor: new(math.NaN())},
		"half_life is -1":              {HalfLife: -1},
	} {
		assert.ErrorContains(t, config.Check(5), want)
	}
	assert.ErrorContains(t, new(Config).Check(0), "arms")
	assert.NoError(t, (&Config{Floor: new(0.2)}).Check(5))
}

func TestFloorHoldsWhenOneArmAlwaysWins(t *testing.T) {
	for _, rule := range rules {
		p := probabilities(trained(&Config{Rule: rule, Floor: new(0.05)}, []float64{0, 0, 1, 0, 0}, 5000), nil)
		assert.GreaterOrEqual(t, slices.Min(p), 0.05, rule)
		assert.InDelta(t, 0.8, p[2], 0.003, rule)
	}
}

func TestPriorIsTheFirstSplit(t *testing.T) {
	for _, rule := range rules {
		l := New(&Config{Rule: rule, Floor: new(0.0)}, 3, []float64{3, 1, 0})
		assert.InDeltaSlice(t, []float64{0.75, 0.25, 0}, probabilities(l, nil), 1e-9, rule)
		assert.Equal(t, []float64{0, 0, 1}, probabilities(l, []bool{false, false, true}), rule)
	}
}

func TestExp3IXFollowsItsFormula(t *testing.T) {
	l := New(&Config{Rule: Exp3IX, Floor: new(0.0)}, 3, nil)
	random, losses := rand.New(rand.NewPCG(3, 4)), make([]float64, 3)
	for round := 1.0; round < 300; round++ {
		eta := math.Sqrt(math.Log(3) / (3 * round))
		p := probabilities(l, nil)
		require.InEpsilon(t, math.Exp(-eta*(losses[0]-losses[1])), p[0]/p[1], 1e-9)
		arm, reward := draw(random, p), random.Float64()
		losses[arm] += (1 - reward) / (p[arm] + eta/2)
		l.Learn(Trial{Arm: arm, P: p[arm], Reward: reward, Offered: p})
	}
}

func TestThompsonMatchesSampledBetaPosteriors(t *testing.T) {
	counts := [][2]int{{16, 1}, {160, 6}, {3200, 150}, {32000, 1600}, {320, 30}}
	l := New(&Config{Rule: Thompson, Floor: new(0.0)}, len(counts), nil)
	for arm, c := range counts {
		for i := range c[0] {
			l.Learn(Trial{Arm: arm, P: 0.2, Reward: float64(min(1, max(0, c[1]-i)))})
		}
	}
	const samples = 20_000
	source := rand.NewPCG(5, 6)
	for _, eligible := range [][]bool{nil, {false, true, true, true, false}, {false, false, true, true, false}} {
		want, drawn := make([]float64, len(counts)), make([]float64, len(counts))
		for range samples {
			for arm, c := range counts {
				if allows(eligible, arm) {
					drawn[arm] = distuv.Beta{Alpha: float64(1 + c[1]), Beta: float64(1 + c[0] - c[1]), Src: source}.Rand()
				}
			}
			want[slices.Index(drawn, slices.Max(drawn))] += 1.0 / samples
		}
		assert.InDeltaSlice(t, want, probabilities(l, eligible), 0.02)
	}
}

func TestSeldomEligibleBestArmWins(t *testing.T) {
	for _, rule := range []string{Auto, Thompson} {
		l, random := New(&Config{Rule: rule}, 4, nil), rand.New(rand.NewPCG(7, 8))
		for i := range 60_000 {
			play(l, random, []float64{0.01, 0.02, 0.2, 0.3}, []bool{true, true, i%2 == 0, i%20 == 0})
		}
		assert.Greater(t, probabilities(l, nil)[3], 0.8, rule)
	}
}

func TestJoinAndRemoveKeepRatios(t *testing.T) {
	l := trained(&Config{Floor: new(0.0)}, []float64{0.1, 0.12, 0.14}, 1000)
	before := probabilities(l, nil)
	l.Join()
	assert.InDeltaSlice(t, []float64{0.75 * before[0], 0.75 * before[1], 0.75 * before[2], 0.25}, probabilities(l, nil), 1e-9)
	l.Remove(0)
	after := probabilities(l, nil)
	assert.InEpsilon(t, before[1]/before[2], after[0]/after[1], 1e-9)
}

func TestOneTinyProbabilityDoesNotTakeOver(t *testing.T) {
	l := trained(&Config{}, []float64{0.02, 0.1}, 20_000)
	l.Learn(Trial{Arm: 0, P: 1e-9, Baseline: l.Baseline(), Reward: 1})
	assert.Greater(t, probabilities(l, nil)[1], 0.9)
	assert.Less(t, l.Report().Arms[0].Low, 0.02)
}

func TestAutoIgnoresTheUnitOfReward(t *testing.T) {
	small, large := steady, steady
	small.amount, large.amount, small.users, large.users = 1.0/1024, 1, 10_000, 10_000
	assert.InDelta(t, large.run(&Config{}, 1, nil), small.run(&Config{}, 1, nil), 1e-9)
}

func requireSound(t require.TestingT, l *Learner, eligible []bool) {
	total := 0.0
	for arm, p := range probabilities(l, eligible) {
		require.Equal(t, allows(eligible, arm), p > 0)
		total += p
	}
	require.InDelta(t, 1, total, 1e-9)
	report := l.Report()
	require.True(t, report.GainLow <= report.Gain && report.Gain <= report.GainHigh, report)
	for _, arm := range report.Arms {
		require.True(t, 0 <= arm.Low && arm.Low <= arm.Rate && arm.Rate <= arm.High && arm.High <= 1, arm)
	}
}

func TestAnyHistoryIsSoundAndSurvivesRestores(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		config := &Config{
			Rule:     rapid.SampledFrom(rules).Draw(t, "rule"),
			Floor:    rapid.SampledFrom([]*float64{nil, new(0.0), new(0.3)}).Draw(t, "floor"),
			HalfLife: rapid.SampledFrom([]float64{0, 1e-3, 5}).Draw(t, "half-life"),
		}
		kept, restored := New(config, 3, []float64{1, 2, 0}), New(config, 3, []float64{1, 2, 0})
		for range 30 {
			arm, unit := rapid.IntRange(0, kept.Arms()-1).Draw(t, "arm"), rapid.Float64Range(0, 1)
			trial := Trial{Arm: arm, P: rapid.Float64Range(1e-9, 1).Draw(t, "p"), Baseline: kept.Baseline(), Reward: unit.Draw(t, "reward")}
			step := rapid.IntRange(0, 9).Draw(t, "step")
			for _, l := range []*Learner{kept, restored} {
				switch {
				case step == 5:
					l.Join()
				case step == 6 && l.Arms() > 1:
					l.Remove(arm)
				default:
					l.Learn(trial)
				}
			}
			data, err := restored.AppendBinary(nil)
			require.NoError(t, err)
			restored = New(config, 1, nil)
			require.NoError(t, restored.UnmarshalBinary(data))
			eligible := rapid.SliceOfN(rapid.Bool(), kept.Arms(), kept.Arms()).Draw(t, "eligible")
			eligible[0] = true
			requireSound(t, kept, eligible)
			require.Equal(t, probabilities(kept, eligible), probabilities(restored, eligible))
		}
		require.Equal(t, kept.Report(), restored.Report())
	})
}

func TestDamagedStateIsRefusedOrHarmless(t *testing.T) {
	for _, rule := range rules {
		config := &Config{Rule: rule}
		data, err := trained(config, []float64{0.1, 0.3}, 1100).AppendBinary(nil)
		require.NoError(t, err)
		for i := range data {
			l := New(config, 2, nil)
			require.Error(t, l.UnmarshalBinary(data[:i]))
			damaged := slices.Clone(data)
			damaged[i] ^= 0x5f
			if l.UnmarshalBinary(damaged) == nil {
				l.Learn(Trial{P: 0.5, Reward: 1})
				l.Report()
			}
			p := probabilities(l, nil)
			require.InDelta(t, 1, p[0]+p[1], 1e-9)
		}
	}
}

func TestRestoreUnderOtherSettings(t *testing.T) {
	data, err := trained(&Config{}, []float64{0, 1}, 2000).AppendBinary(nil)
	require.NoError(t, err)
	l := New(&Config{Floor: new(0.25), HalfLife: 100}, 2, nil)
	require.NoError(t, l.UnmarshalBinary(data))
	assert.InDeltaSlice(t, []float64{0.25, 0.75}, probabilities(l, nil), 1e-3)
	assert.ErrorContains(t, New(&Config{Rule: Thompson}, 2, nil).UnmarshalBinary(data), `rule "auto"`)
}

func TestDecidingAllocatesNothing(t *testing.T) {
	for _, rule := range rules {
		l, p, eligible := trained(&Config{Rule: rule}, fiveArms, 100), make([]float64, 5), []bool{true, false, true, true, true}
		assert.Zero(t, testing.AllocsPerRun(10, func() { l.Probabilities(p, nil, nil); l.Probabilities(p, eligible, nil) }), rule)
	}
}

func BenchmarkDecideAndLearn(b *testing.B) {
	for _, rule := range rules {
		b.Run(rule, func(b *testing.B) {
			l, random := New(&Config{Rule: rule, HalfLife: 20_000}, 5, nil), rand.New(rand.NewPCG(1, 2))
			for b.Loop() {
				play(l, random, fiveArms, nil)
			}
		})
	}
}

func TestArmsKeepTheirOrderBehindALeaderThatIsNotAlwaysOnOffer(t *testing.T) {
	l, random := New(&Config{}, 3, nil), rand.New(rand.NewPCG(7, 8))
	for i := range 60_000 {
		play(l, random, []float64{0.05, 0.1, 0.6}, []bool{true, true, i%5 != 0})
	}
	assert.Greater(t, probabilities(l, []bool{true, true, false})[1], 0.9)
}
