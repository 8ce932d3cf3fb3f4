package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/backtest"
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
		Sections                                      []section
		Courses                                       []course
	}{Source: source, Heading: w.heading(), Verdict: w.verdict(&r.Summary), Settings: r.Settings, Sections: w.sections()}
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

func (w writer) charts(t *backtest.Trace) []chart {
	line := func(name, class string, value func(*backtest.Point) float64) series {
		s := series{Name: printable(name), Class: class}
		for i := range t.Points {
			s.values = append(s.values, value(&t.Points[i]))
		}
		return s
	}
	end := t.Points[len(t.Points)-1]
	best := slices.Index(end.Experts, slices.Min(end.Experts))
	weights := chart{Title: "Weights", Caption: "As played in each round.", Stacked: true}
	if t.Stride > 1 {
		weights.Caption = fmt.Sprintf("As played, in means of %s.", counted(t.Stride, "round"))
	}
	gain := chart{Title: "Cumulative loss, less the " + w.averageName() + "'s", Caption: "Lower is better. A falling line is beating the " + w.averageName() + "."}
	total := chart{Title: "Cumulative loss", Series: []series{line(w.averageName(), "plain", func(p *backtest.Point) float64 { return p.Average })}}
	shown := featured(t, best)
	for colour, place := range shown {
		name, class := w.Names[place], fmt.Sprint("c", colour)
		weights.Series = append(weights.Series, line(name, class, func(p *backtest.Point) float64 { return p.Weights[place] }))
		if place == best {
			total.Series = append(total.Series, line(name+" (best expert)", class, func(p *backtest.Point) float64 { return p.Experts[place] }))
		}
		// An expert far behind would flatten every other line.
		if reach := 3 * max(math.Abs(end.Loss-end.Average), math.Abs(end.Experts[best]-end.Average)); end.Experts[place]-end.Average <= reach {
			gain.Series = append(gain.Series, line(name, class, func(p *backtest.Point) float64 { return p.Experts[place] - p.Average }))
		}
	}
	if len(gain.Series) < len(shown) {
		gain.Caption += " Experts far behind are left out."
	}
	if others := len(w.Names) - len(shown); others > 0 {
		weights.Series = append(weights.Series, line(counted(others, "other"), "rest", func(p *backtest.Point) (sum float64) {
			for place, weight := range p.Weights {
				if !slices.Contains(shown, place) {
					sum += weight
				}
			}
			return sum
		}))
	}
	weights.Stacked = !slices.ContainsFunc(t.Points, offSimplex)
	gain.Series = append(gain.Series, line(w.Rule, "rule", func(p *backtest.Point) float64 { return p.Loss - p.Average }))
	total.Series = append(total.Series, line(w.Rule, "rule", func(p *backtest.Point) float64 { return p.Loss }))

	regret := chart{Title: "Regret and its bound", Caption: "Regret is the total lost beyond the expert that has done best against the rule so far."}
	if end.Regret.Bound == nil {
		regret.Caption = noBound(&end.Regret)
	}
	if slices.ContainsFunc(t.Points, func(p backtest.Point) bool { return p.Regret.Bound != nil }) {
		regret.Series = append(regret.Series, line("bound", "plain", limit))
	}
	regret.Series = append(regret.Series, line("regret", "rule", func(p *backtest.Point) float64 { return p.Regret.Regret }))
	return []chart{weights.draw(t.Points), gain.draw(t.Points), total.draw(t.Points), regret.draw(t.Points)}
}

func limit(p *backtest.Point) float64 {
	if p.Regret.Bound == nil {
		return math.NaN()
	}
	return *p.Regret.Bound + p.Regret.Measured + p.Regret.Drift
}

func offSimplex(p backtest.Point) bool {
	sum := 0.0
	for _, weight := range p.Weights {
		sum += weight
	}
	return slices.Min(p.Weights) < 0 || math.Abs(sum-1) > 1e-6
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
