package bandit

import (
	"encoding/csv"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv"
)

// population is a simulated experiment in which rates may depend on who the user is.
type population struct {
	name        string
	users, arms int
	features    []string
	// user returns the features of the nth user, and each arm's rate for them.
	user func(random *rand.Rand, n int) ([]Value, []float64)
}

func quantity(v float64) Value { return Value{IsNumber: true, Number: v} }

func pick(choice bool, yes, no float64) float64 {
	if choice {
		return yes
	}
	return no
}

// shoppers convert at about 4%, times what lifts gives for their device and visits.
func shoppers(name string, lifts func(device string, visits float64, n int) []float64) population {
	return population{name, 100_000, 4, []string{"device", "country", "browser", "visits", "hour"}, func(random *rand.Rand, n int) ([]Value, []float64) {
		device := []string{"phone", "desktop", "tablet"}[draw(random, []float64{0.55, 0.35, 0.1})]
		country, visits := random.IntN(8), math.Floor(6*random.ExpFloat64())
		rates := lifts(device, visits, n)
		for arm := range rates {
			rates[arm] *= 0.04 * pick(device == "desktop", 1.4, 1) * pick(country < 2, 1.2, 0.9)
		}
		return []Value{
			{Category: device}, {Category: strconv.Itoa(country)}, {Category: strconv.Itoa(random.IntN(4))},
			quantity(visits), quantity(float64(random.IntN(24))),
		}, rates
	}}
}

var (
	featuresMatter = shoppers("features_matter", func(device string, visits float64, _ int) []float64 {
		return []float64{1, pick(device == "phone", 1.5, 0.8), pick(device == "desktop", 1.6, 0.8), pick(visits > 10, 1.8, 0.9)}
	})
	featuresIdle = shoppers("features_idle", func(string, float64, int) []float64 { return []float64{1, 1.1, 0.95, 1.3} })
	devicesSwap  = shoppers("devices_swap", func(device string, _ float64, n int) []float64 {
		first := (device == "phone") == (n < 50_000)
		return []float64{1, pick(first, 1.5, 0.8), pick(first, 0.8, 1.6), 0.9}
	})
)

// lost returns the expected conversions lost to each user's best arm, as a share of an even
// split's. Rewards are learned after every 100 users.
func (p population) lost(config *Config, seed int) (float64, *Learner) {
	random, l := rand.New(rand.NewPCG(uint64(seed), 2)), New(config, p.arms, nil)
	var lost, evenLost float64
	var batch []Trial
	for n := range p.users {
		values, rates := p.user(random, n)
		trial := decide(l, random, values)
		trial.Reward = pick(random.Float64() < rates[trial.Arm], 1, 0)
		for arm, rate := range rates {
			lost += trial.Offered[arm] * (slices.Max(rates) - rate)
			evenLost += (slices.Max(rates) - rate) / float64(p.arms)
		}
		batch = learnWhenFull(l, append(batch, trial), 100)
	}
	return lost / evenLost, l
}

func decide(l *Learner, random *rand.Rand, values []Value) Trial {
	offered := make([]float64, l.Arms())
	l.Probabilities(offered, nil, values)
	arm := draw(random, offered)
	return Trial{Arm: arm, P: offered[arm], Baseline: l.Baseline(), Offered: offered, Context: values}
}

func learnWhenFull(l *Learner, batch []Trial, size int) []Trial {
	if len(batch) < size {
		return batch
	}
	for _, trial := range batch {
		l.Learn(trial)
	}
	return batch[:0]
}

func (p population) meanLost(context []string, seeds int) float64 {
	total := 0.0
	for seed := range seeds {
		lost, _ := p.lost(&Config{Context: context}, seed)
		total += lost
	}
	return total / float64(seeds)
}

func readCSV(t testing.TB, name string) [][]string {
	file, err := os.Open(testenv.Shared(t, name))
	require.NoError(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	require.NoError(t, err)
	return rows
}

// rewarded plays a classification table, whose first column is the one arm that earns 1, and
// returns the share of rows rewarded. Rewards are learned after every 10 rows.
func rewarded(rows [][]string, seed int) float64 {
	var arms []string
	for _, row := range rows[1:] {
		arms = append(arms, row[0])
	}
	slices.Sort(arms)
	arms = slices.Compact(arms)
	random, l := rand.New(rand.NewPCG(uint64(seed), 3)), New(&Config{Context: rows[0][1:]}, len(arms), nil)
	total := 0.0
	var batch []Trial
	for _, row := range rows[1:] {
		var values []Value
		for _, cell := range row[1:] {
			if number, err := strconv.ParseFloat(cell, 64); err == nil {
				values = append(values, quantity(number))
			} else {
				values = append(values, Value{Category: cell})
			}
		}
		trial := decide(l, random, values)
		trial.Reward = pick(arms[trial.Arm] == row[0], 1, 0)
		total += trial.Reward
		batch = learnWhenFull(l, append(batch, trial), 10)
	}
	return total / float64(len(rows)-1)
}

func TestContextPaysWhereFeaturesMatter(t *testing.T) {
	assert.LessOrEqual(t, featuresMatter.meanLost(featuresMatter.features, 2), 0.28)
	assert.LessOrEqual(t, featuresIdle.meanLost(featuresIdle.features, 3), 0.25)
}

// BenchmarkContext makes the tables of docs/context.md. Its iterations are seeds.
func BenchmarkContext(b *testing.B) {
	for _, p := range []population{featuresMatter, featuresIdle, devicesSwap} {
		b.Run(p.name, func(b *testing.B) {
			b.ReportMetric(100*p.meanLost(p.features, b.N), "%lost")
			b.ReportMetric(100*p.meanLost(nil, b.N), "%lost_without")
		})
	}
	b.Run("tables", func(b *testing.B) {
		references, logRatios := readCSV(b, "reference/contextual.csv"), 0.0
		column := slices.Index(references[0], "vw_best_of_ten")
		for _, reference := range references[1:] {
			rows, share := readCSV(b, "data/context/"+reference[0]+".csv"), 0.0
			for seed := range b.N {
				share += rewarded(rows, seed) / float64(b.N)
			}
			peer, err := strconv.ParseFloat(reference[column], 64)
			require.NoError(b, err)
			b.ReportMetric(share, reference[0])
			logRatios += math.Log(share/peer) / float64(len(references)-1)
		}
		b.ReportMetric(math.Exp(logRatios), "times_vw")
	})
}
