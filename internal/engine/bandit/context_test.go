package bandit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"
)

// The regression with shared effects is one large ridge regression, which gonum solves directly.
func TestRefitMatchesTheJointRidgeRegression(t *testing.T) {
	const arms, size, rows = 3, 5, 400
	random, fit := rand.New(rand.NewPCG(1, 2)), newRegression(arms, 2)
	for j := 1; j < size; j++ {
		fit.addColumn(1 + j%2)
	}
	design, rewards := mat.NewDense(rows, (arms+1)*size, nil), mat.NewVecDense(rows, nil)
	for row := range rows {
		arm, x := random.IntN(arms), []float64{1, random.NormFloat64(), random.NormFloat64(), float64(random.IntN(2)), random.Float64()}
		rewards.SetVec(row, x[3]*float64(arm)/4+random.Float64()/2)
		for j, v := range x {
			design.Set(row, j, v)
			design.Set(row, (arm+1)*size+j, v)
		}
		fit.learn(arm, x, rewards.AtVec(row))
	}
	fit.refit()

	var normal mat.Dense
	normal.Mul(design.T(), design)
	for j := range (arms + 1) * size {
		normal.Set(j, j, normal.At(j, j)+pick(j == 0, leastPenalty, pick(j < size, sharedPenalty, fit.penalty(j%size))))
	}
	var moments, want mat.VecDense
	moments.MulVec(design.T(), rewards)
	require.NoError(t, want.SolveVec(&normal, &moments))
	for arm := range arms {
		for j := range size {
			assert.InDelta(t, want.AtVec(j)+want.AtVec((arm+1)*size+j), fit.arms[arm].coefficients[j], 1e-9)
		}
	}
}

// bySize has two arms, of which the second is better for users whose number is over a half.
func bySize(spell func(n int, v float64) Value) population {
	return population{"by_size", 3000, 2, []string{"size"}, func(random *rand.Rand, n int) ([]Value, []float64) {
		v := random.Float64()
		return []Value{spell(n, v)}, []float64{0.5, pick(v > 0.5, 0.9, 0.1)}
	}}
}

func TestRawQuantitiesWillDo(t *testing.T) {
	plain := bySize(func(_ int, v float64) Value { return quantity(v) }).meanLost([]string{"size"}, 1)
	require.Less(t, plain, 0.3)
	for name, spell := range map[string]func(int, float64) Value{
		"timestamps": func(_ int, v float64) Value { return quantity(1.7e9 + 3600*v) },
		"tiny":       func(_ int, v float64) Value { return quantity(v * 1e-30) },
	} {
		assert.InDelta(t, plain, bySize(spell).meanLost([]string{"size"}, 1), 1e-3, name)
	}
	for name, spell := range map[string]func(int, float64) Value{
		"absurd at first and later": func(n int, v float64) Value { return quantity(pick(n%1000 == 1, 1e50, v)) },
		"sometimes missing or text": func(n int, v float64) Value {
			return []Value{{}, {Category: "unknown"}, quantity(v)}[min(n%50, 2)]
		},
	} {
		assert.Less(t, bySize(spell).meanLost([]string{"size"}, 1), 0.4, name)
	}
}

func TestACommonCategoryDisplacesRareOnes(t *testing.T) {
	p := population{"late", 12_000, 2, []string{"page"}, func(random *rand.Rand, n int) ([]Value, []float64) {
		if n > 4000 && n%4 == 0 {
			return []Value{{Category: "checkout"}}, []float64{0.1, 0.9}
		}
		return []Value{{Category: fmt.Sprint("session", random.Uint64())}}, []float64{0.6, 0.3}
	}}
	_, l := p.lost(&Config{Context: p.features}, 1)
	chances := make([]float64, 2)
	l.Probabilities(chances, nil, []Value{{Category: "checkout"}})
	assert.Greater(t, chances[1], 0.9)
	l.Probabilities(chances, nil, []Value{{Category: "never seen"}})
	assert.Greater(t, chances[0], 0.9)
}

func TestMemoryIsBoundedWhateverArrives(t *testing.T) {
	names := make([]string, 12)
	l, random := New(&Config{Context: names}, 2, nil), rand.New(rand.NewPCG(1, 2))
	for range 300 {
		values := make([]Value, len(names))
		for i := range values {
			values[i].Category = string(slices.Repeat([]byte(strconv.Itoa(random.Int())), 100))
		}
		l.Learn(decide(l, random, values))
	}
	assert.Equal(t, maxColumns, l.context.fit.size())
	for _, f := range l.context.features {
		assert.LessOrEqual(t, len(f.categories), maxCategories+maxCandidates)
		assert.Len(t, f.categories[0].text, MaxCategoryBytes)
	}
}

func TestSegmentsNameTheirLeaders(t *testing.T) {
	p := population{"segments", 20_000, 3, []string{"device", "visits", "member"}, func(random *rand.Rand, _ int) ([]Value, []float64) {
		phone, visits, member := random.IntN(2), float64(random.IntN(20)), float64(random.IntN(2))
		return []Value{{Category: []string{"", "phone"}[phone]}, quantity(visits), quantity(member)},
			[]float64{0.2 + 0.4*float64(phone), 0.1 + 0.03*visits, 0.1 + 0.5*member}
	}}
	_, l := p.lost(&Config{Context: p.features}, 1)
	report, found := l.Report().Context, map[string]Segment{}
	for _, s := range report.Segments {
		found[s.Feature+" "+s.Label] = s
	}
	for name, want := range map[string]Segment{
		"device phone": {Share: 0.5, Leader: 0, Rate: 0.6}, "visits over 13.0": {Share: 0.33, Leader: 1, Rate: 0.59},
		"member 1": {Share: 0.5, Leader: 2, Rate: 0.6},
	} {
		require.Contains(t, found, name)
		assert.Equal(t, want.Leader, found[name].Leader, name)
		assert.InDeltaSlice(t, []float64{want.Share, want.Rate}, []float64{found[name].Share, found[name].Rate}, 0.04, name)
	}
	assert.Contains(t, found, "device (missing)")
	assert.Positive(t, report.Gain.Low)
}

func TestAnyContextIsSoundAndSurvivesRestores(t *testing.T) {
	value := rapid.OneOf(
		rapid.Map(rapid.SampledFrom([]string{"", "a", "b", "c"}), func(text string) Value { return Value{Category: text} }),
		rapid.Map(rapid.Float64Range(-1e50, 1e50), quantity))
	rapid.Check(t, func(t *rapid.T) {
		config := &Config{Context: []string{"x", "y"}, Floor: new(0.02), HalfLife: rapid.SampledFrom([]float64{0, 1e-3, 5}).Draw(t, "half-life")}
		kept, restored := New(config, 3, nil), New(config, 3, nil)
		for range 45 {
			values := rapid.SliceOfN(value, 0, 2).Draw(t, "values")
			eligible := rapid.SliceOfN(rapid.Bool(), kept.Arms(), kept.Arms()).Draw(t, "eligible")
			arm, step := rapid.IntRange(0, kept.Arms()-1).Draw(t, "arm"), rapid.IntRange(0, 19).Draw(t, "step")
			eligible[arm] = true
			want, got := make([]float64, kept.Arms()), make([]float64, kept.Arms())
			kept.Probabilities(want, eligible, values)
			restored.Probabilities(got, eligible, values)
			require.Equal(t, want, got)
			total := 0.0
			for i, p := range want {
				require.True(t, pick(eligible[i], 0.02, 0) <= p && p <= pick(eligible[i], 1, 0), want)
				total += p
			}
			require.InDelta(t, 1, total, 1e-9)

			trial := Trial{Arm: arm, P: want[arm], Offered: want, Context: values, Reward: rapid.Float64Range(0, 1).Draw(t, "reward")}
			for _, l := range []*Learner{kept, restored} {
				switch {
				case step == 11:
					l.Join()
				case step == 12 && l.Arms() > 1:
					l.Retire(arm)
				case step == 13 && l.Retired() > 0:
					l.Restore(l.Arms())
				default:
					l.Learn(trial)
				}
			}
			data, err := restored.AppendBinary(nil)
			require.NoError(t, err)
			restored = New(config, 1, nil)
			require.NoError(t, restored.UnmarshalBinary(data))
		}
		require.Equal(t, kept.Report(), restored.Report())
	})
}

func TestOtherFeaturesKeepTheResults(t *testing.T) {
	p := bySize(func(_ int, v float64) Value { return quantity(v) })
	_, l := p.lost(&Config{Context: p.features}, 1)
	data, err := l.AppendBinary(nil)
	require.NoError(t, err)
	for _, context := range [][]string{nil, {"weight", "size"}} {
		other := New(&Config{Context: context}, 2, nil)
		require.NoError(t, other.UnmarshalBinary(data))
		assert.Equal(t, l.Report().Arms, other.Report().Arms)
		requireSound(t, other, nil)
	}
}

func TestWithContextAnArmThatJoinsWaitsForResults(t *testing.T) {
	l := New(&Config{Context: []string{"device"}, Floor: new(0.0)}, 2, nil)
	for i := range 4000 {
		l.Learn(Trial{Arm: i % 2, P: 0.5, Reward: pick(i%40 < 2, 1.0, 0)})
	}
	l.Join()
	assert.InDelta(t, 1.0/3, probabilities(l, nil)[2], 1e-9)
	for range newcomerTrials {
		l.Learn(Trial{Arm: 2, P: 1.0 / 3, Reward: 1})
	}
	assert.Greater(t, probabilities(l, nil)[2], 0.9)

	l.Retire(2)
	l.Learn(Trial{Arm: 0, P: 0.5})
	l.Restore(2)
	assert.LessOrEqual(t, probabilities(l, nil)[2], 1.0/3+1e-9)
}
