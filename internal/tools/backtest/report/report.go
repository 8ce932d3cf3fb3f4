// Package report shows a backtest's result as text, as JSON or as one HTML page.
package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/tools/backtest"
)

// section is a part of the report, which the text and the page share.
type section struct {
	// ID is its anchor and Label its link on the page.
	ID, Label string
	Title     string
	// Table starts with its header. The first column holds names, and the others figures.
	Table [][]string
	// Links has the anchors that some of the names lead to.
	Links map[string]string
	Notes []string
}

// writer words a result. Its tables stop after limit rows.
type writer struct {
	*backtest.Result
	limit int
	// anchors has those of the keys that are charted, by name.
	anchors map[string]string
}

func (w writer) heading() string {
	text := fmt.Sprintf("Rule %s, %s loss: %s, %s", w.Rule, w.Loss, counted(w.Rounds, "round"), counted(len(w.Names), "expert"))
	if len(w.Keys) > 0 {
		text += ", " + counted(len(w.Keys), "key")
	}
	if len(w.Horizons) > 1 {
		text += ", " + counted(len(w.Horizons), "horizon")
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
	case w.Loss == model.ZeroOne:
		return "plain vote"
	}
	return "plain average"
}

func (w writer) verdict(s *backtest.Summary) string {
	name, _ := measure(s.Score)
	return fmt.Sprintf("%s did %s, and %s.", w.Rule,
		differ(s.Score, s.PlainAverage).phrase(w.averageName(), name), differ(s.Score, s.BestExpert.Score).phrase("best expert", name))
}

func (w writer) sections() []section {
	all := []section{w.comparison(), w.correction(), w.intervals(), w.ranking(), w.horizons(), w.keys(), w.experts(), w.regret(), w.skipped()}
	return slices.DeleteFunc(all, func(s section) bool { return s.Title == "" })
}

// scores starts a table of scores, and returns the function that makes its rows.
func (w writer) scores(first string) ([][]string, func(string, backtest.Score) []string) {
	name, average := measure(w.PlainAverage)
	header := []string{first, "vs " + w.averageName(), capital(name)}
	if name != meanLoss {
		header = append(header, "Mean loss")
	}
	return [][]string{header}, func(label string, s backtest.Score) []string {
		_, value := measure(s)
		row := []string{label, differ(s, w.PlainAverage).cell(), figure(value, average)}
		if name != meanLoss {
			row = append(row, figure(s.MeanLoss, w.PlainAverage.MeanLoss))
		}
		return row
	}
}

// separately names what has a best expert and weights of its own, such as "key and quantile".
func (w writer) separately(keys, horizons int) string {
	var parts []string
	if keys > 1 {
		parts = append(parts, "key")
	}
	if horizons > 1 {
		parts = append(parts, "horizon")
	}
	if len(w.Levels) > 1 {
		parts = append(parts, "quantile")
	}
	return listed(parts)
}

func (w writer) comparison() section {
	table, row := w.scores("")
	best := "Best expert"
	if w.BestExpert.Name != "" {
		best += " (" + escaped(w.BestExpert.Name) + ")"
	}
	average := row(capital(w.averageName()), w.PlainAverage)
	average[1] = ""
	table = append(table, row(w.Rule, w.Score), average, row(best, w.BestExpert.Score))
	chosen, notes := "The best expert is", []string{}
	if w.BestMix != nil {
		chosen, table = "The best expert and mix are", append(table, row("Best fixed mix", w.BestMix.Score))
	}
	chosen += " chosen in hindsight"
	if each := w.separately(len(w.Keys), len(w.Horizons)); each != "" {
		chosen += ", for each " + each
	}
	notes = append(notes, chosen+".")
	if w.Sleepers {
		notes = append(notes, "So that every row covers the same rounds, an expert with no forecast is given the mean of the others' here.")
	}
	if w.BestMix == nil {
		notes = append(notes, "No best fixed mix is given: "+w.NoBestMix+".")
	}
	if w.Clamps > 0 {
		notes = append(notes, fmt.Sprintf("Losses are those after clamping to the range, which changed %s.", counted(int(w.Clamps), "value")))
	}
	return section{ID: "comparison", Label: "Comparison", Title: "Comparison", Table: table, Notes: notes}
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
			table = append(table, row(escaped(r.Rule), *r.Score))
		} else {
			unranked[r.Unranked] = append(unranked[r.Unranked], escaped(r.Rule))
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
	return section{ID: "rules", Label: "Rules", Title: "Rules, best first", Table: table, Notes: notes}
}

func (w writer) regret() section {
	r := &w.Regret
	against, meaning := "Regret against "+escaped(r.Expert), "Regret is the rule's total loss less an expert's"
	if w.Sampled {
		meaning = "Regret is the rule's expected total loss less an expert's"
	}
	if w.Sleepers {
		meaning += ", while that expert is awake"
	}
	meaning += ". The largest is shown"
	switch {
	case len(w.Keys) > 1 && len(w.Horizons) > 1:
		against, meaning = "Regret", meaning+", summed over keys and horizons"
	case len(w.Horizons) > 1:
		against, meaning = "Regret", meaning+", summed over horizons"
	case len(w.Keys) > 1:
		against, meaning = "Regret", meaning+", summed over keys"
	}
	s := section{ID: "regret", Label: "Regret", Title: "Regret", Table: [][]string{{"", "Total"}}, Notes: []string{meaning + "."}}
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
	if r.Correction != 0 {
		row("Plus the correction's own loss", r.Correction)
	}
	return s
}

func noBound(r *backtest.Regret) string {
	return "No bound holds: " + strings.TrimPrefix(r.NoBound, aggregator.ErrNoBound.Error()+": ") + "."
}

func (w writer) skipped() section {
	if w.Skipped.Count == 0 {
		return section{}
	}
	s := section{ID: "skipped", Label: "Not scored", Title: "Not scored: " + counted(w.Skipped.Count, "round")}
	for _, reason := range slices.Sorted(maps.Keys(w.Skipped.Reasons)) {
		// Lines with the same words are listed together.
		var details []string
		lines, shown := map[string][]string{}, 0
		for _, row := range w.Skipped.Rows {
			if row.Reason == reason && shown < w.limit/2 {
				shown++
				if lines[row.Detail] == nil {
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
