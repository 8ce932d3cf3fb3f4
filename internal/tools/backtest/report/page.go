package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weighvane/weighvane/internal/tools/backtest"
)

// ChartedKeys is how many keys the page draws.
const ChartedKeys = 16

// colours is how many experts a chart tells apart.
const colours = 10

var (
	//go:embed page.html
	pageText string
	page     = template.Must(template.New("page").Parse(pageText))
)

// course is the charts of one key.
type course struct {
	Key, Verdict string
	Charts       []chart
}

// Page writes the result as an HTML page that needs no other file and runs no script.
func Page(out io.Writer, r *backtest.Result, source string) error {
	w := writer{r, 100}
	data := struct {
		Source, Heading, Verdict, Settings, Uncharted string
		Warnings                                      []string
		Sections                                      []section
		Courses                                       []course
	}{Source: source, Heading: w.heading(), Verdict: w.verdict(&r.Summary), Settings: r.Settings, Warnings: r.Warnings, Sections: w.sections()}
	for _, trace := range r.Traces {
		c := course{Charts: w.charts(trace)}
		if at := slices.IndexFunc(r.Keys, func(k backtest.KeyResult) bool { return k.Key == trace.Key }); len(r.Keys) > 1 {
			c.Key, c.Verdict = keyName(trace.Key), w.verdict(&r.Keys[at].Summary)
		}
		data.Courses = append(data.Courses, c)
	}
	if len(r.Keys) > len(r.Traces) {
		data.Uncharted = fmt.Sprintf("Charts cover the first %d of %s.", len(r.Traces), counted(len(r.Keys), "key"))
	}
	return page.Execute(out, data)
}

// key draws the charts of one key.
type key struct {
	writer
	*backtest.Trace
	end backtest.Point
	// best is the place of its best expert, and shown those of the experts with a colour.
	best  int
	shown []int
}

func (w writer) charts(t *backtest.Trace) []chart {
	k := key{writer: w, Trace: t, end: t.Points[len(t.Points)-1]}
	k.best = slices.Index(k.end.Experts, slices.Min(k.end.Experts))
	k.shown = featured(t, k.best)
	charts := []chart{k.weights(), k.gain(), k.total(), k.bound()}
	if w.Loss != "zero_one" && w.Loss != "log_wealth" {
		charts = slices.Insert(charts, 0, k.forecast())
	}
	for i := range charts {
		charts[i] = charts[i].draw(t)
	}
	return charts
}

type point = *backtest.Point

func (k *key) line(name, class string, value func(point) float64) series {
	s := series{Name: printable(name), Class: class}
	for i := range k.Points {
		s.values = append(s.values, value(&k.Points[i]))
	}
	return s
}

func (k *key) expert(place int, value func(point) float64) series {
	return k.line(k.Names[place], fmt.Sprint("c", slices.Index(k.shown, place)), value)
}

func (k *key) grain() string {
	if k.Stride == 1 {
		return "In each round."
	}
	return "In means of " + counted(k.Stride, "round") + "."
}

func (k *key) forecast() chart {
	c := chart{Title: "Prediction and outcome", Caption: k.grain(), Levels: true}
	c.Series = append(c.Series, k.line("outcome", "seen", func(p point) float64 { return p.Outcome }))
	last := len(k.end.Predictions) - 1
	for _, level := range slices.Compact([]int{0, last / 2, last}) {
		name, class := k.Rule, "rule thin"
		if k.Levels != nil {
			name = fmt.Sprint("quantile ", k.Levels[level])
		}
		if level != last/2 {
			class = "plain"
		}
		c.Series = append(c.Series, k.line(name, class, func(p point) float64 { return p.Predictions[level] }))
	}
	return c
}

func (k *key) weights() chart {
	c := chart{Title: "Weights", Caption: k.grain(), Stacked: !slices.ContainsFunc(k.Points, offSimplex)}
	for _, place := range k.shown {
		c.Series = append(c.Series, k.expert(place, func(p point) float64 { return p.Weights[place] }))
	}
	if others := len(k.Names) - len(k.shown); others > 0 {
		c.Series = append(c.Series, k.line(counted(others, "other"), "rest", func(p point) float64 {
			rest := floats.Sum(p.Weights)
			for _, place := range k.shown {
				rest -= p.Weights[place]
			}
			return rest
		}))
	}
	return c
}

func (k *key) gain() chart {
	c := chart{Title: "Cumulative loss, less the " + k.averageName() + "'s", Caption: "A falling line is beating the " + k.averageName() + "."}
	// An expert far behind would flatten every other line.
	reach := 4 * max(math.Abs(k.end.Loss-k.end.Average), math.Abs(k.end.Experts[k.best]-k.end.Average))
	for _, place := range k.shown {
		if k.end.Experts[place]-k.end.Average <= reach {
			c.Series = append(c.Series, k.expert(place, func(p point) float64 { return p.Experts[place] - p.Average }))
		}
	}
	if len(c.Series) < len(k.shown) {
		c.Caption += " Experts far behind are left out."
	}
	c.Series = append(c.Series, k.line(k.Rule, "rule", func(p point) float64 { return p.Loss - p.Average }))
	return c
}

func (k *key) total() chart {
	best := k.expert(k.best, func(p point) float64 { return p.Experts[k.best] })
	best.Name += " (best expert overall)"
	return chart{Title: "Cumulative loss", Caption: "The " + k.Loss + " loss, summed. Lower is better.", Series: []series{
		k.line(k.averageName(), "plain", func(p point) float64 { return p.Average }), best,
		k.line(k.Rule, "rule", func(p point) float64 { return p.Loss }),
	}}
}

func (k *key) bound() chart {
	c := chart{Title: "Regret and its bound", Caption: "Below 0, the rule is ahead of every expert."}
	if k.end.Regret.Bound == nil {
		c.Caption = noBound(&k.end.Regret)
	}
	if slices.ContainsFunc(k.Points, func(p backtest.Point) bool { return p.Regret.Bound != nil }) {
		c.Series = append(c.Series, k.line("bound plus measured terms", "plain", limit))
		if k.end.Regret.Measured == 0 && k.end.Regret.Drift == 0 {
			c.Series[0].Name = "bound"
		}
	}
	c.Series = append(c.Series, k.line("regret", "rule", func(p point) float64 { return p.Regret.Regret }))
	return c
}

func limit(p point) float64 {
	if p.Regret.Bound == nil {
		return math.NaN()
	}
	return *p.Regret.Bound + p.Regret.Measured + p.Regret.Drift
}

func offSimplex(p backtest.Point) bool {
	return slices.Min(p.Weights) < 0 || math.Abs(floats.Sum(p.Weights)-1) > 1e-6
}

// featured returns the experts that get a colour: the best, and those with the most weight over time.
// They are in order of name, so that where all fit each has the same colour for every key.
func featured(t *backtest.Trace, best int) []int {
	places, mass := make([]int, len(t.Points[0].Weights)), make([]float64, len(t.Points[0].Weights))
	for place := range places {
		places[place] = place
		for _, p := range t.Points {
			mass[place] += math.Abs(p.Weights[place])
		}
	}
	mass[best] = math.Inf(1)
	slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(mass[b], mass[a]) })
	return slices.Sorted(slices.Values(places[:min(len(places), colours)]))
}
