package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weighvane/weighvane/internal/tools/backtest/trace"
)

const (
	// colours is how many experts the style sheet tells apart. All go to leaders if need be.
	colours = 16
	// usualColours is how many are used where fewer experts have led.
	usualColours = 10
	// rivals is how many single experts are drawn beside the rule.
	rivals = 4
)

type point = *trace.Point

// course draws one key over time.
type course struct {
	writer
	key  *trace.Key
	axis *timeline
	end  point
	// coloured has the places of the experts with a colour, in order of name.
	coloured []int
}

func newCourse(w writer, k *trace.Key) *course {
	c := &course{writer: w, key: k, axis: newTimeline(k), end: &k.Points[len(k.Points)-1]}
	c.coloured = c.featured()
	return c
}

// featured chooses the experts that get a colour: those that led longest, and then those with the most weight.
func (c *course) featured() []int {
	mass, led := make([]float64, len(c.Names)), c.key.Lead.Rounds
	for _, p := range c.key.Points {
		for place, weight := range p.Weights {
			mass[place] += math.Abs(weight)
		}
	}
	places := c.places(func(a, b int) int { return cmp.Or(cmp.Compare(led[b], led[a]), cmp.Compare(mass[b], mass[a])) })
	count := min(max(len(c.leaders()), usualColours), colours, len(places))
	if count == len(places)-1 && count < colours {
		count++ // one expert alone is not worth calling "others"
	}
	return slices.Sorted(slices.Values(places[:count]))
}

// places returns those of all the experts, sorted.
func (c *course) places(order func(a, b int) int) []int {
	places := make([]int, len(c.Names))
	for place := range places {
		places[place] = place
	}
	slices.SortStableFunc(places, order)
	return places
}

func (c *course) colour(place int) string {
	if i := slices.Index(c.coloured, place); i >= 0 {
		return fmt.Sprint("c", i)
	}
	return "rest"
}

func (c *course) charts() []chart {
	var charts []chart
	switch {
	case c.Wealth != nil:
		charts = []chart{c.weights(), c.wealth(), c.bound()}
	case math.IsNaN(c.end.Outcome) || c.binary():
		charts = []chart{c.weights(), c.gain(), c.bound()}
	default:
		charts = []chart{c.weights(), c.forecast(), c.gain(), c.bound()}
		if len(c.IntervalLevels) > 0 {
			charts = slices.Insert(charts, 2, c.bands())
		}
	}
	for i := range charts {
		charts[i] = charts[i].draw(c.axis)
	}
	return charts
}

func (c *course) line(name, class string, value func(point) float64) series {
	s := series{Name: name, Class: class, digits: 5}
	for i := range c.key.Points {
		s.values = append(s.values, value(&c.key.Points[i]))
	}
	return s
}

func (c *course) expert(place int, value func(point) float64) series {
	return c.line(escaped(c.Names[place]), c.colour(place), value)
}

// shownLevels returns the lowest, middle and highest of the predictions, or the only one.
func (c *course) shownLevels() []int {
	last := len(c.end.Predictions) - 1
	return slices.Compact([]int{0, last / 2, last})
}

func (c *course) predictionName(level int) string {
	if c.Levels == nil {
		return "prediction"
	}
	return fmt.Sprint("quantile ", c.Levels[level])
}

func (c *course) forecast() chart {
	ch := chart{Name: "forecast", Title: "Prediction and outcome", levels: true}
	if c.key.Horizons > 1 {
		ch.Caption = "The predictions of all horizons are drawn, at the time that they are for."
	}
	outcome := c.line("outcome", "seen", func(p point) float64 { return p.Outcome })
	outcome.digits = exactDigits
	ch.Series = []series{outcome}
	for _, level := range c.shownLevels() {
		class := "rule thin"
		if level != (len(c.end.Predictions)-1)/2 {
			class = "plain"
		}
		s := c.line(c.predictionName(level), class, func(p point) float64 { return p.Predictions[level] })
		s.digits, s.reach = exactDigits, 2
		if c.Levels != nil {
			s.reach = 5
		}
		ch.Series = append(ch.Series, s)
	}
	return ch
}

// weightsAre says what the weights of a key are a mean of, if they are one.
func (c *course) weightsAre() string {
	if each := c.separately(1, c.key.Horizons); each != "" {
		return " Each " + each + " has weights of its own, and their mean is used here."
	}
	return ""
}

func (c *course) weights() chart {
	ch := chart{Name: "weights", Title: "Weights", Stacked: !slices.ContainsFunc(c.key.Points, offSimplex)}
	ch.Caption = "As played in each round." + c.weightsAre()
	for _, place := range c.coloured {
		ch.Series = append(ch.Series, c.expert(place, func(p point) float64 { return roundWeight(p.Weights[place]) }))
	}
	others := len(c.Names) - len(c.coloured)
	switch {
	case !ch.Stacked:
		// Free weights swing widely until there are some rounds to fit, and a sum of many is no weight.
		ch.warmUp = len(c.key.Points) / 10
		if others > 0 {
			ch.Caption += " Not drawn: " + counted(others, "other expert") + "."
		}
	case others > 0:
		name := counted(others, "other")
		if len(c.leaders()) <= colours {
			name += " that never led"
		}
		ch.Series = append(ch.Series, c.line(name, "rest", func(p point) float64 {
			rest := floats.Sum(p.Weights)
			for _, place := range c.coloured {
				rest -= p.Weights[place]
			}
			return roundWeight(rest)
		}))
	}
	return ch
}

func offSimplex(p trace.Point) bool {
	return slices.Min(p.Weights) < -1e-9 || math.Abs(floats.Sum(p.Weights)-1) > 1e-6
}

// totals returns lines for the best experts and the rule, from their total losses. The best expert is the verdict's.
func (c *course) totals(show func(p point, loss float64) float64) []series {
	best := c.line("best expert for each "+c.separately(1, c.key.Horizons), "best", func(p point) float64 { return show(p, p.Total.Best) })
	if len(c.key.Best) == 1 {
		best.Name = escaped(c.Names[c.key.Best[0]]) + " (best expert)"
	}
	var lines []series
	losses := c.end.Total.Experts
	for _, place := range c.places(func(a, b int) int { return cmp.Compare(losses[a], losses[b]) }) {
		if len(lines) < rivals && slices.Contains(c.coloured, place) && !slices.Equal(c.key.Best, []int{place}) {
			s := c.expert(place, func(p point) float64 { return show(p, p.Total.Experts[place]) })
			s.reach, s.optional = 2.5, true
			lines = append(lines, s)
		}
	}
	return append(lines, best, c.line(c.Rule, "rule", func(p point) float64 { return show(p, p.Total.Rule) }))
}

func (c *course) standIn() string {
	if c.Sleepers {
		return " An expert with no forecast is given the mean of the others'."
	}
	return ""
}

func (c *course) gain() chart {
	return chart{
		Name: "gain", Title: "Cumulative loss, less the " + c.averageName() + "'s",
		Caption: "Lower is better: a falling line is beating the " + c.averageName() + "." + c.standIn(),
		Series:  c.totals(func(p point, loss float64) float64 { return loss - p.Total.Average }),
	}
}

func (c *course) wealth() chart {
	ch := chart{Name: "wealth", Title: "Wealth", Caption: "What 1 has grown to. Higher is better." + c.standIn(), levels: true, logarithmic: true}
	ch.Series = append(c.totals(func(_ point, loss float64) float64 { return wealth(loss) }),
		c.line(c.averageName(), "plain", func(p point) float64 { return wealth(p.Total.Average) }))
	return ch
}

func (c *course) bound() chart {
	ch := chart{Name: "regret", Title: "Regret and its bound", Caption: "Below 0, the rule is ahead of every expert."}
	if c.key.Horizons > 1 {
		ch.Caption = "Both are sums over the horizons."
	}
	if math.IsNaN(c.end.Total.Limit) {
		ch.Caption += " No bound holds."
	} else {
		ch.Caption += " The bound, with its measured terms, ends at " + figure(c.end.Total.Limit, 0) + "."
	}
	if slices.ContainsFunc(c.key.Points, func(p trace.Point) bool { return !math.IsNaN(p.Total.Limit) }) {
		bound := c.line("bound", "plain", func(p point) float64 { return p.Total.Limit })
		bound.reach = 6
		ch.Series = append(ch.Series, bound)
	}
	ch.Series = append(ch.Series, c.line("regret", "rule", func(p point) float64 { return p.Total.Regret }))
	return ch
}
