package bandit

import (
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var fiveAgainstSix = scenario{name: "5_against_6", rates: []float64{0.05, 0.06}, users: 40_000, batch: 200}

// firstShip looks after every update, and returns the first arm shipped and after how many users.
func (s scenario) firstShip(config *Config, seed int) (arm int, users float64) {
	arm, users = -1, math.Inf(1)
	s.run(config, uint64(seed), func(l *Learner, known truth) {
		if arm >= 0 {
			return
		}
		if v := l.Report().Verdict; v.Finding == Ship {
			arm, users = v.Leader, known.users
		}
	})
	return arm, users
}

func (s scenario) shareShipped(config *Config, runs int, counts func(arm int) bool) float64 {
	shipped := 0
	for seed := range runs {
		if arm, _ := s.firstShip(config, seed); counts(arm) {
			shipped++
		}
	}
	return float64(shipped) / float64(runs)
}

func anyArm(arm int) bool { return arm >= 0 }

func TestTheBetterArmIsShipped(t *testing.T) {
	const runs = 200
	shipped := 0
	for seed := range runs {
		// Half of the runs have the better arm as the control.
		s, better := fiveAgainstSix, seed%2
		if better == 0 {
			s.rates = []float64{0.06, 0.05}
		}
		s.batch = s.users
		if arm, _ := s.firstShip(&Config{Rule: Fixed}, seed); arm == better {
			shipped++
		}
	}
	assert.GreaterOrEqual(t, float64(shipped)/runs, 0.8)
}

// equalArms are A/A tests with 200 looks each.
var equalArms = []scenario{
	{name: "2_arms", rates: []float64{0.05, 0.05}, users: 40_000, batch: 200},
	{name: "2_arms_swing", rates: []float64{0.05, 0.05}, swing: 0.4, users: 100_000, batch: 500},
	{name: "5_arms_swing", rates: slices.Repeat([]float64{0.05}, 5), swing: 0.4, users: 100_000, batch: 500},
	{name: "rare", rates: []float64{0.002, 0.002}, users: 100_000, batch: 500},
	{name: "half", rates: []float64{0.5, 0.5}, users: 40_000, batch: 200},
	{name: "amounts", rates: []float64{0.05, 0.05}, amount: 1, users: 40_000, batch: 200},
}

func TestEqualArmsAreSeldomShipped(t *testing.T) {
	s := scenario{rates: []float64{0.05, 0.05}, swing: 0.4, users: 40_000, batch: 1000}
	for _, rule := range []string{Fixed, Auto, Thompson} {
		assert.LessOrEqual(t, s.shareShipped(&Config{Rule: rule}, 40, anyArm), 0.05, rule)
	}
}

// BenchmarkVerdict makes the verdict's tables in docs/allocation-methods.md. Its iterations are runs.
func BenchmarkVerdict(b *testing.B) {
	for _, rule := range []string{Fixed, Auto, Thompson} {
		for _, s := range equalArms {
			b.Run("AA/"+rule+"/"+s.name, func(b *testing.B) {
				b.ReportMetric(100*s.shareShipped(&Config{Rule: rule}, b.N, anyArm), "%shipped")
			})
		}
	}
	for name, config := range map[string]*Config{
		"fixed": {Rule: Fixed}, "auto": {}, "auto_floor_0.1": {Floor: new(0.1)}, "auto_floor_0.2": {Floor: new(0.2)}, "thompson": {Rule: Thompson},
	} {
		b.Run("AB/"+name, func(b *testing.B) {
			long := fiveAgainstSix
			long.users, long.batch = 100_000, 200
			if config.Floor == nil && config.Rule != Fixed {
				long.users, long.batch = 600_000, 1000
			} else if config.Rule != Fixed {
				long.users, long.batch = 200_000, 500
			}
			needed, early := make([]float64, b.N), 0
			for seed := range needed {
				arm, users := long.firstShip(config, seed)
				if arm != 1 {
					users = math.Inf(1)
				}
				if users <= float64(fiveAgainstSix.users) {
					early++
				}
				needed[seed] = users
			}
			slices.Sort(needed)
			b.ReportMetric(100*float64(early)/float64(b.N), "%by40000")
			b.ReportMetric(needed[b.N/2], "median_users")
			b.ReportMetric(needed[b.N*4/5], "users_for_80%")
		})
	}
}

// feed gives each arm so many trials at these probabilities, with exactly its rate of conversions.
func feed(l *Learner, trials int, offered, rates []float64) {
	for arm, p := range offered {
		n := int(math.Round(p * float64(trials)))
		for i := range n {
			l.Learn(Trial{Arm: arm, P: p, Offered: offered, Reward: clamp(math.Round(rates[arm]*float64(n))-float64(i), 0)})
		}
	}
}

func TestLiftMatchesTheNormalMixture(t *testing.T) {
	l := New(&Config{Rule: Fixed}, 2, nil)
	feed(l, 200_000, []float64{0.5, 0.5}, []float64{0.05, 0.06})
	report := l.Report()
	lift := report.Arms[1].Lift
	assert.InDelta(t, report.Arms[1].Rate-report.Arms[0].Rate, lift.Value, 1e-15)
	// Robbins' boundary for a mean of n trials, mixed over effects with variance σ²/400.
	n, variance := 50_000.0, (0.05*0.95+0.06*0.94)/2
	radius := math.Sqrt(variance * (n + 400) / (n * n) * math.Log((n+400)/400/(0.05*0.05)))
	assert.InEpsilon(t, radius, lift.High-lift.Value, 0.01)
	assert.InEpsilon(t, radius, lift.Value-lift.Low, 0.01)
}

func TestAnArmThatJoinsDuringASaleHasNoLift(t *testing.T) {
	l := New(&Config{Rule: Fixed}, 2, nil)
	feed(l, 40_000, []float64{0.5, 0.5}, []float64{0.05, 0.05})
	l.Join()
	feed(l, 20_000, []float64{0.4, 0.4, 0.2}, []float64{0.15, 0.15, 0.15})
	report := l.Report()
	assert.Greater(t, report.Arms[2].Low, report.Arms[0].High, "the rates cover different times")
	assert.InDelta(t, 0, report.Arms[2].Lift.Value, 1e-9)
	assert.NotEqual(t, Ship, report.Verdict.Finding)
}

func TestAnArmThatIsNoLongerDrawnLosesNoLiftToASale(t *testing.T) {
	for _, p := range []float64{1e-9, 0.0006} {
		l := New(&Config{Rule: Fixed}, 2, nil)
		feed(l, 4000, []float64{0.5, 0.5}, []float64{0.05, 0.05})
		for i := range 4000 {
			l.Learn(Trial{P: 1 - p, Offered: []float64{1 - p, p}, Reward: float64(i % 2)})
		}
		assert.Equal(t, Undecided, l.Report().Verdict.Finding, p)
	}
}

func TestRetiredArmsKeepTheirResults(t *testing.T) {
	l := New(&Config{}, 3, nil)
	feed(l, 60_000, []float64{0.25, 0.25, 0.5}, []float64{0.05, 0.03, 0.07})
	before := l.Report().Arms
	l.Retire(0)
	report := l.Report()
	assert.Equal(t, []int{2, 1, 2}, []int{l.Arms(), l.Retired(), report.Control})
	assert.Equal(t, []any{before[0].Trials, before[0].Rate, before[2].Lift}, []any{report.Arms[2].Trials, report.Arms[2].Rate, report.Arms[1].Lift})

	// Another control for a while, and back.
	l.SetControl(0)
	assert.InDelta(t, 0.04, l.Report().Arms[1].Lift.Value, 1e-9)
	l.Learn(Trial{P: 0.5, Offered: []float64{0.5, 0.5}})
	l.Restore(2)
	l.SetControl(2)
	assert.Equal(t, before[2].Lift, l.Report().Arms[1].Lift)
}

func TestSentences(t *testing.T) {
	even := []float64{0.5, 0.5}
	for _, c := range []struct {
		trials  int
		rates   []float64
		wording Wording
		want    string
	}{
		{0, even, Wording{}, "Keep going: nothing is proved, and there are too few results to say how long it will take."},
		{40_000, []float64{0.05, 0.06}, Wording{}, "Ship b: it beats a by 1 percentage point (0.29 to 1.7)."},
		{40_000, []float64{0.05, 0.06}, Wording{Span: 200}, "Ship b: it beats a by 2 per trial (0.59 to 3.4)."},
		{40_000, []float64{0.06, 0.05}, Wording{}, "Ship a: it beats every other arm by at least 0.29 percentage points."},
		{100_000, []float64{0.05, 0.05}, Wording{}, "The arms are within 0.44 percentage points of each other: keep either, unless a smaller difference matters."},
		{10_000, []float64{0.05, 0.06}, Wording{SecondsPerTrial: 60}, "Keep going for about 9,300 more trials (6 days at this pace): b leads, but nothing is proved."},
	} {
		l := New(&Config{Rule: Fixed}, 2, nil)
		feed(l, c.trials, even, c.rates)
		report := l.Report()
		c.wording.Names = []string{"a", "b"}
		assert.Equal(t, c.want, report.Sentence(c.wording))
	}
}

func TestTheForecastIsWhenTheVerdictComes(t *testing.T) {
	rates, offered := []float64{0.05, 0.06}, []float64{0.8, 0.2}
	for share, want := range map[float64]Finding{0.85: Undecided, 1.15: Ship} {
		l := New(&Config{Rule: Fixed}, 2, offered)
		feed(l, 10_000, []float64{0.5, 0.5}, rates)
		feed(l, int(share*l.Report().Verdict.MoreTrials), offered, rates)
		assert.Equal(t, want, l.Report().Verdict.Finding, share)
	}
}

func TestLostTrialsStopAShipment(t *testing.T) {
	for graded, want := range map[bool]Finding{false: Untrusted, true: Ship} {
		l := New(&Config{Rule: Fixed, Graded: graded}, 2, nil)
		feed(l, 40_000, []float64{0.5, 0.5}, []float64{0.05, 0.08})
		for range 2000 {
			l.Learn(Trial{P: 0.5, Offered: []float64{0.5, 0.5}})
		}
		assert.Equal(t, want, l.Report().Verdict.Finding)
	}
}

func TestFixedKeepsItsSplit(t *testing.T) {
	l, random := New(&Config{Rule: Fixed}, 2, []float64{0.9, 0.1}), rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		play(l, random, []float64{0, 1}, nil)
	}
	assert.InDeltaSlice(t, []float64{0.9, 0.1}, probabilities(l, nil), 1e-15)
}

func TestThompsonHoldsBackANewArm(t *testing.T) {
	l, random := trained(&Config{Rule: Thompson}, []float64{0.03, 0.06}, 20_000), rand.New(rand.NewPCG(1, 2))
	l.Join()
	assert.InDelta(t, 1.0/3, probabilities(l, nil)[2], 1e-9)
	assert.InDelta(t, 0.5, probabilities(l, []bool{false, true, true})[2], 1e-9)
	assert.Greater(t, probabilities(l, nil)[1], 0.6)
	for range 1000 {
		play(l, random, []float64{0.03, 0.06, 0.3}, nil)
	}
	assert.Greater(t, probabilities(l, nil)[2], 0.9)
}

// The files hold three arms after 20,000 trials, with what the release that wrote them reported.
func TestFirstVersionOpensWithLifts(t *testing.T) {
	for rule, want := range map[string][]float64{ // the second arm's probability and rate, and the first arm's rate
		Auto:     {0.9665367024732178, 0.19885124476380214, 0.10949210024558498},
		Exp3IX:   {0.9073921689709799, 0.19928719164308423, 0.09846861180566985},
		Thompson: {0.9666083475257997, 0.19859537086910423, 0.10448048992325323},
	} {
		data, err := os.ReadFile("testdata/v1-" + rule + ".bin")
		require.NoError(t, err)
		l := New(&Config{Rule: rule}, 3, nil)
		require.NoError(t, l.UnmarshalBinary(data))
		report := l.Report()
		assert.Equal(t, want, []float64{probabilities(l, nil)[1], report.Arms[1].Rate, report.Arms[0].Rate}, rule)
		assert.InDelta(t, want[1]-want[2], report.Arms[1].Lift.Value, 1e-15, rule)
	}
}
