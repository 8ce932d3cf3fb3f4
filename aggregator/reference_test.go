package aggregator_test

import (
	"encoding/csv"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/internal/testing/testenv"
)

type pinballLoss float64

func (tau pinballLoss) Value(p, y float64) float64 { return tau.Slope(p, y) * (p - y) }

func (tau pinballLoss) Slope(p, y float64) float64 {
	if y < p {
		return 1 - float64(tau)
	}
	return -float64(tau)
}

type wealthLoss struct{}

func (wealthLoss) Value(p, _ float64) float64 { return -math.Log(p) }
func (wealthLoss) Slope(p, _ float64) float64 { return -1 / p }

func sharedCells(t *testing.T, name string) (header []string, rows [][]string) {
	t.Helper()
	file, err := os.Open(testenv.Shared(t, name))
	require.NoError(t, err)
	defer file.Close()
	rows, err = csv.NewReader(file).ReadAll()
	require.NoError(t, err)
	return rows[0], rows[1:]
}

// cellValues reads numbers. An empty cell is 0 and not present.
func cellValues(t *testing.T, cells ...string) (values []float64, present []bool) {
	for _, cell := range cells {
		value, err := strconv.ParseFloat(cell, 64)
		if cell != "" && err != nil {
			t.Fatal(err)
		}
		values, present = append(values, value), append(present, cell != "")
	}
	return values, present
}

func TestOperaReferenceCases(t *testing.T) {
	names := map[string]aggregator.Name{
		"EWA": aggregator.Hedge, "FS": aggregator.FixedShare, "MLpol": aggregator.MLPol, "BOA": aggregator.BOA,
		"MLprod": aggregator.MLProd, "OGD": aggregator.OGD, "Ridge": aggregator.Ridge,
	}
	_, cases := sharedCells(t, "reference/cases.csv")
	require.Len(t, cases, 32)
	for _, c := range cases {
		t.Run(c[0], func(t *testing.T) {
			options := []aggregator.Option{aggregator.WithGradient(c[6] == "true")}
			values, given := cellValues(t, c[7], c[8], c[9], c[5])
			for i, option := range []func(float64) aggregator.Option{aggregator.WithEta, aggregator.WithAlpha, aggregator.WithLambda} {
				if given[i] {
					options = append(options, option(values[i]))
				}
			}
			var loss aggregator.Loss = squareLoss{}
			if c[4] == "pinball" {
				loss = pinballLoss(values[3])
			}
			header, data := sharedCells(t, "data/"+c[1])
			_, want := sharedCells(t, "reference/"+c[0])
			t.Run("made whole", func(t *testing.T) {
				followReference(t, newLearner(t, names[c[3]], len(header)-2, options...), loss, data, want)
			})
			if grown := newLearner(t, names[c[3]], 1, options...); grown.elastic() {
				for range len(header) - 3 {
					grown.join()
				}
				t.Run("made by joining", func(t *testing.T) { followReference(t, grown, loss, data, want) })
			}
		})
	}
}

func followReference(t *testing.T, l *learner, loss aggregator.Loss, data, want [][]string) {
	l.loss = loss
	for round, cells := range want {
		expected, _ := cellValues(t, cells[1:]...)
		row, awake := cellValues(t, data[round][1:]...)
		prediction := l.mix(row[1:], awake[1:], row[0])
		if math.Abs(prediction-expected[0]) > 1e-9*math.Abs(expected[0]) || farthest(l.weights, expected[1:]) > 1e-9 {
			t.Fatalf("round %d: got %v from %v, want %v", round+1, prediction, l.weights, expected)
		}
	}
}

func TestEGWealthOnStocks(t *testing.T) {
	header, days := sharedCells(t, "data/nyse_o.csv")
	_, portfolios := sharedCells(t, "reference/nyse_wealth.csv")
	for _, portfolio := range portfolios {
		stocks := strings.Split(portfolio[0], "+")
		if portfolio[0] == "all" {
			stocks = header[1:]
		}
		l := newLearner(t, aggregator.EG, len(stocks), aggregator.WithEta(0.05))
		l.loss = wealthLoss{}
		wealth := 1.0
		for _, day := range days {
			var cells []string
			for _, stock := range stocks {
				cells = append(cells, day[slices.Index(header, stock)])
			}
			growth, _ := cellValues(t, cells...)
			wealth *= l.mix(growth, nil, 0)
		}
		want, _ := cellValues(t, portfolio[4])
		require.InEpsilon(t, want[0], wealth, 1e-9, portfolio[0])
	}
}

func TestHedgeFollowsItsFormulaWhereProductsUnderflow(t *testing.T) {
	const experts, eta = 7, 0.5
	random := rand.New(rand.NewPCG(1, 2))
	l := newLearner(t, aggregator.Hedge, experts, aggregator.WithEta(eta))
	totals, want := make([]float64, experts), make([]float64, experts)
	for range 5000 {
		sum := 0.0
		for i, total := range totals {
			want[i] = math.Exp(-eta * (total - slices.Min(totals)))
			sum += want[i]
		}
		losses := make([]float64, experts)
		for i := range losses {
			want[i] /= sum
			losses[i] = 0.8 + 0.2*random.Float64()
			totals[i] += losses[i]
		}
		l.suffer(losses, nil)
		require.Less(t, farthest(l.weights, want), 1e-9)
	}
	require.Zero(t, math.Exp(-eta*slices.Min(totals)), "raw products must underflow for this test to mean anything")
}

func TestAdaHedgeFollowsItsFormula(t *testing.T) {
	const experts = 5
	for _, name := range []aggregator.Name{aggregator.AdaHedge, aggregator.Hedge} {
		random := rand.New(rand.NewPCG(3, 4))
		l := newLearner(t, name, experts)
		totals, gap := make([]float64, experts), 0.0
		for round := range 2000 {
			losses := randomVector(random, experts, 1)
			eta := math.Log(experts) / gap
			want, sum := make([]float64, experts), 0.0
			for i, total := range totals {
				want[i] = 1
				if round > 0 {
					want[i] = math.Exp(-eta * (total - slices.Min(totals)))
				}
				sum += want[i]
			}
			mean, mixture := 0.0, 0.0
			for i, loss := range losses {
				want[i] /= sum
				mean += want[i] * loss
				mixture += want[i] * math.Exp(-eta*loss)
				totals[i] += loss
			}
			if round == 0 {
				gap = mean - slices.Min(losses)
			} else {
				gap += mean + math.Log(mixture)/eta
			}
			l.suffer(losses, nil)
			require.Less(t, farthest(l.weights, want), 1e-9)
		}
		bound, err := l.rule.Bound(0)
		require.NoError(t, err)
		require.InEpsilon(t, 2*gap, bound.Proved, 1e-9)
	}
}
