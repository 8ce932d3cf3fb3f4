// Package report shows a backtest's result as text, as JSON or as one HTML page.
package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/internal/tools/backtest"
)

// section is a part of the report, which the text and the page share.
type section struct {
	Title string
	// Table starts with its header. The first column holds names, and the others figures.
	Table [][]string
	Notes []string
}

// writer words a result. Its tables stop after limit rows.
type writer struct {
	*backtest.Result
	limit int
}

func (w writer) heading() string {
	text := fmt.Sprintf("Rule %s, %s loss: %s, %s", w.Rule, w.Loss, counted(w.Rounds, "round"), counted(len(w.Names), "expert"))
	if len(w.Keys) > 0 {
		text += ", " + counted(len(w.Keys), "key")
	}
	if len(w.Levels) > 1 {
		text += ", " + counted(len(w.Levels), "quantile")
	} else if len(w.Levels) == 1 {
		text += fmt.Sprintf(", quantile %g", w.Levels[0])
	}
	if w.Delay > 0 {
		text += ", outcomes " + counted(w.Delay, "round") + " late"
	}
	if w.Skipped.Count > 0 {
		text += "; " + grouped(w.Skipped.Count) + " not scored"
	}
	return text
}

// averageName names what even weights give.
func (w writer) averageName() string {
	switch {
	case w.Sampled:
		return "even draw"
	case w.Loss == "zero_one":
		return "plain vote"
	}
	return "plain average"
}

func (w writer) verdict(s *backtest.Summary) string {
	name, own := measure(s.Score)
	_, average := measure(s.PlainAverage)
	_, best := measure(s.BestExpert.Score)
	return fmt.Sprintf("With %s, %s is %s the %s's and %s the best expert's.",
		w.Rule, name, relation(own, average), w.averageName(), relation(own, best))
}

func (w writer) sections() []section {
	all := []section{w.comparison(), w.ranking(), w.experts(), w.regret(), w.keys(), w.skipped()}
	return slices.DeleteFunc(all, func(s section) bool { return s.Title == "" })
}

// scores starts a table of scores, and returns the function that makes its rows.
func (w writer) scores(first string) ([][]string, func(string, backtest.Score) []string) {
	name, average := measure(w.PlainAverage)
	header := []string{first, "Mean loss", "vs " + w.averageName()}
	if name != meanLoss {
		header = slices.Insert(header, 2, capital(name))
	}
	return [][]string{header}, func(label string, s backtest.Score) []string {
		_, value := measure(s)
		row := []string{label, figure(s.MeanLoss, w.PlainAverage.MeanLoss), change(value, average)}
		if name != meanLoss {
			row = slices.Insert(row, 2, figure(value, average))
		}
		return row
	}
}

func (w writer) comparison() section {
	table, row := w.scores("")
	best := "Best expert"
	if w.BestExpert.Name != "" {
		best += " (" + printable(w.BestExpert.Name) + ")"
	}
	table = append(table, row(w.Rule, w.Score), row(capital(w.averageName()), w.PlainAverage), row(best, w.BestExpert.Score))
	chosen, notes := "The best expert is", []string{}
	if w.BestMix != nil {
		chosen, table = "The best expert and mix are", append(table, row("Best fixed mix", w.BestMix.Score))
	}
	chosen += " chosen in hindsight"
	switch keyed, levelled := len(w.Keys) > 1, len(w.Levels) > 1; {
	case keyed && levelled:
		chosen += ", for each key and quantile"
	case keyed:
		chosen += ", for each key"
	case levelled:
		chosen += ", for each quantile"
	}
	notes = append(notes, chosen+".")
	if w.Sleepers {
		notes = append(notes, "In that choice, an expert with no forecast is given the mean of the others'.")
	}
	if w.BestMix == nil {
		notes = append(notes, "No best fixed mix is given: "+w.NoBestMix+".")
	}
	if w.Clamps > 0 {
		notes = append(notes, fmt.Sprintf("Losses are those after clamping to the range, which changed %s.", counted(int(w.Clamps), "value")))
	}
	return section{"Comparison", table, notes}
}

func (w writer) ranking() section {
	if len(w.Ranking) == 0 {
		return section{}
	}
	table, row := w.scores("Rule")
	var notes []string
	unranked := map[string][]string{}
	for _, r := range w.Ranking {
		if r.Score != nil {
			table = append(table, row(printable(r.Rule), *r.Score))
		} else {
			unranked[r.Unranked] = append(unranked[r.Unranked], printable(r.Rule))
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(unranked)) {
		notes = append(notes, fmt.Sprintf("Not ranked: %s (%s).", strings.Join(unranked[reason], ", "), reason))
	}
	if w.Sampled {
		notes = append(notes, "Rules are ranked on their expected loss, not on the luck of their draws.")
	}
	if w.Ranking[0].Rule != w.Rule {
		notes = append(notes, "The winner is chosen in hindsight too, so a small lead may not last. The rest of this report is about "+w.Rule+".")
	}
	return section{"Rules, best first", table, notes}
}

func (w writer) experts() section {
	name, average := measure(w.PlainAverage)
	header := []string{"Expert", "Final weight", capital(name)}
	if w.BestMix != nil {
		header = slices.Insert(header, 2, "Best mix")
	}
	if w.Sleepers {
		header = append(header, "Awake")
	}
	s := section{Title: "Experts", Table: [][]string{header}}
	for _, x := range w.Experts[:min(len(w.Experts), w.limit)] {
		_, value := measure(x.Score)
		row := []string{printable(x.Name), weight(x.Weight), figure(value, average)}
		if w.BestMix != nil {
			row = slices.Insert(row, 2, weight(w.BestMix.Weights[x.Name]))
		}
		if w.Sleepers {
			row = append(row, grouped(x.Awake))
		}
		s.Table = append(s.Table, row)
	}
	s.Notes = w.more(len(w.Experts), "expert")
	if len(w.Keys) > 1 || len(w.Levels) > 1 {
		s.Notes = append(s.Notes, "Each key or quantile has weights of its own; these are their means.")
	}
	if w.Sleepers {
		s.Notes = append(s.Notes, "Final weights are those with every expert awake.")
	}
	return s
}

func (w writer) more(rows int, noun string) []string {
	if rows <= w.limit {
		return nil
	}
	return []string{fmt.Sprintf("--json lists the other %s too.", counted(rows-w.limit, noun))}
}

func (w writer) regret() section {
	r := &w.Regret
	against, meaning := "Regret against "+printable(r.Expert), "Regret is the rule's total loss less an expert's"
	if w.Sampled {
		meaning = "Regret is the rule's expected total loss less an expert's"
	}
	if w.Sleepers {
		meaning += ", while that expert is awake"
	}
	if meaning += ". The largest is shown"; len(w.Keys) > 1 {
		against, meaning = "Regret", meaning+", summed over keys"
	}
	s := section{"Regret", [][]string{{"", "Total"}}, []string{meaning + "."}}
	like := r.Regret
	row := func(name string, value float64) { s.Table = append(s.Table, []string{name, figure(value, like)}) }
	if r.Bound == nil {
		row(against, r.Regret)
		s.Notes = append(s.Notes, noBound(r))
		return s
	}
	like = *r.Bound
	row(against, r.Regret)
	row("Bound proved on this data", *r.Bound)
	if math.Abs(r.Measured) > 1e-4*math.Abs(like) {
		row("Plus what was not learned from", r.Measured)
	}
	if math.Abs(r.Drift) > 1e-4*math.Abs(like) {
		row("Plus drift from late outcomes", r.Drift)
	}
	return s
}

func noBound(r *backtest.Regret) string {
	return "No bound holds: " + strings.TrimPrefix(r.NoBound, aggregator.ErrNoBound.Error()+": ") + "."
}

func (w writer) keys() section {
	if len(w.Keys) < 2 {
		return section{}
	}
	name, like := measure(w.PlainAverage)
	s := section{
		Title: "Keys, by " + name,
		Table: [][]string{{"Key", "Rounds", w.Rule, capital(w.averageName()), "Best expert", "vs " + w.averageName()}},
	}
	ahead := 0
	for _, k := range w.Keys {
		if k.PlainAverage.MeanLoss-k.MeanLoss > 1e-9*math.Abs(k.MeanLoss) {
			ahead++
		}
	}
	keys := slices.SortedStableFunc(slices.Values(w.Keys), func(a, b backtest.KeyResult) int { return cmp.Compare(b.MeanLoss, a.MeanLoss) })
	for _, k := range keys[:min(len(keys), w.limit)] {
		_, own := measure(k.Score)
		_, average := measure(k.PlainAverage)
		_, best := measure(k.BestExpert.Score)
		s.Table = append(s.Table, []string{
			keyName(k.Key), grouped(k.Rounds), figure(own, like), figure(average, like), figure(best, like), change(own, average),
		})
	}
	s.Notes = append(w.more(len(keys), "key"), fmt.Sprintf("%s beat the %s on %s of %s.", w.Rule, w.averageName(), grouped(ahead), counted(len(keys), "key")))
	return s
}

func (w writer) skipped() section {
	if w.Skipped.Count == 0 {
		return section{}
	}
	s := section{Title: "Not scored: " + counted(w.Skipped.Count, "round")}
	for _, reason := range slices.Sorted(maps.Keys(w.Skipped.Reasons)) {
		// Lines with the same words are listed together.
		var details []string
		lines, shown := map[string][]string{}, 0
		for _, row := range w.Skipped.Rows {
			if row.Reason == reason && shown < w.limit/2 {
				if shown++; lines[row.Detail] == nil {
					details = append(details, row.Detail)
				}
				lines[row.Detail] = append(lines[row.Detail], fmt.Sprint(row.Line))
			}
		}
		for _, detail := range details {
			s.Notes = append(s.Notes, fmt.Sprintf("%s %s: %s.", plural(len(lines[detail]), "Line"), strings.Join(lines[detail], ", "), escaped(detail)))
		}
		if rest := w.Skipped.Reasons[reason] - shown; rest > 0 {
			s.Notes[len(s.Notes)-1] += fmt.Sprintf(" And %s more like it; --out marks each.", grouped(rest))
		}
	}
	return s
}
