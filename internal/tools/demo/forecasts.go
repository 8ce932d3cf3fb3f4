package demo

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/weighvane/weighvane/experts"
	"github.com/weighvane/weighvane/internal/tools/table"
)

// unemployment counts thousands of unemployed persons by industry, from January 2000 to February
// 2010. It is the U.S. Bureau of Labor Statistics' work, in the public domain, as found in vega-datasets.
//
//go:embed us_unemployment.csv
var unemployment string

// shownKey is the industry that is followed on the screen, every so many months.
const (
	shownKey   = "construction"
	shownEvery = 4
)

type month struct {
	name   string
	events []event
}

func readMonths() (months []month, err error) {
	input, err := table.Open("-", strings.NewReader(unemployment))
	if err != nil {
		return nil, err
	}
	rows, err := table.NewForecasts(input, table.ForecastOptions{})
	if err != nil {
		return nil, err
	}
	for row := rows.Next(); row != nil; row = rows.Next() {
		if len(months) == 0 || months[len(months)-1].name != row.Time {
			months = append(months, month{name: row.Time})
		}
		last := &months[len(months)-1]
		last.events = append(last.events, event{Model: forecastModel, Key: row.Key, Value: new(row.Outcome)})
	}
	return months, rows.Err()
}

// scoreboard holds, by key, the squared errors of the published predictions and of each expert alone.
type scoreboard map[string]*contest

type contest struct {
	panel     []experts.Named
	published *prediction
	last      float64

	rounds      int
	ours, naive float64
	alone       []float64
}

// observe lets an expert that lacks history repeat the last value, so that all are judged on the same months.
func (c *contest) observe(outcome float64) {
	squared := func(forecast float64) float64 { return (forecast - outcome) * (forecast - outcome) }
	if c.published != nil {
		c.rounds++
		c.ours += squared(c.published.Value)
		c.naive += squared(c.last)
		for i, expert := range c.panel {
			forecast, awake := expert.Forecaster.Forecast()
			if !awake {
				forecast = c.last
			}
			c.alone[i] += squared(forecast)
		}
	}
	for _, expert := range c.panel {
		expert.Forecaster.Observe(outcome)
	}
	c.last = outcome
}

func (s *show) introduceForecasts(months []month) {
	s.printf("Forecasting US unemployment in %d industries, in thousands, one month ahead, from %s to %s\n",
		len(months[0].events), months[0].name, months[len(months)-1].name)
	s.printf("(data: U.S. Bureau of Labor Statistics). Here is %s, every %d months:\n\n", shownKey, shownEvery)
	s.printf("%-7s  %9s  %6s  %s\n", "Month", "Predicted", "Actual", "Largest weights")
}

func (s *show) forecast(ctx context.Context, board scoreboard, m month, final bool) error {
	for _, e := range m.events {
		c := board[e.Key]
		if c == nil {
			c = &contest{panel: experts.Standard()}
			c.alone, board[e.Key] = make([]float64, len(c.panel)), c
		}
		c.observe(*e.Value)
		if e.Key == shownKey && (c.rounds%shownEvery == 1 || final) {
			s.printf("%-7s  %9.0f  %6.0f  %s\n", m.name, c.published.Value, *e.Value, leaders(c.published.Weights))
		}
	}
	answers, err := s.exchange(ctx, m.events)
	for i := range answers {
		board[answers[i].Key].published = &answers[i]
	}
	return err
}

func leaders(weights map[string]float64) string {
	names := slices.SortedFunc(maps.Keys(weights), func(a, b string) int { return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b)) })
	var shown []string
	for _, name := range names[:min(3, len(names))] {
		shown = append(shown, fmt.Sprintf("%s %.2f", name, weights[name]))
	}
	return strings.Join(shown, ", ")
}

func (s *show) reportForecasts(board scoreboard) {
	s.printf("\nRoot mean squared error. The best single expert is known only in hindsight.\n\n")
	s.printf("%-28s  %9s  %10s  %s\n", "Industry", "weighvane", "Last value", "Best single expert")
	all := &contest{panel: experts.Standard()}
	all.alone = make([]float64, len(all.panel))
	for _, key := range slices.Sorted(maps.Keys(board)) {
		c := board[key]
		s.reportContest(key, c)
		all.rounds, all.ours, all.naive = all.rounds+c.rounds, all.ours+c.ours, all.naive+c.naive
		for i := range c.alone {
			all.alone[i] += c.alone[i]
		}
	}
	s.reportContest("all industries", all)
}

func (s *show) reportContest(name string, c *contest) {
	root := func(sum float64) float64 { return math.Sqrt(sum / float64(c.rounds)) }
	best := slices.Index(c.alone, slices.Min(c.alone))
	s.printf("%-28s  %9.1f  %10.1f  %6.1f %s\n", name, root(c.ours), root(c.naive), root(c.alone[best]), c.panel[best].Name)
}
