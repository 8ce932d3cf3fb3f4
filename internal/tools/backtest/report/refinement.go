package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/engine/forecast"
)

func (w writer) correction() section {
	c := w.Correction
	if c == nil {
		return section{}
	}
	name, without := measure(c.Without)
	_, with := measure(c.With)
	s := section{ID: "correction", Label: "Correction", Title: "Correction of the error that all experts share", Table: [][]string{
		{"", "vs the mix alone", capital(name)},
		{"Without correct", "", figure(without, without)},
		{"With correct", differ(c.With, c.Without).cell(), figure(with, without)},
	}}
	switch {
	case c.Applied && c.Clear:
		s.Notes = []string{"The gain is clear. The rest of this report includes the correction."}
	case c.Applied:
		s.Notes = []string{"There is no clear gain, so you could leave it out. The rest of this report includes the correction."}
	case c.Clear:
		s.Notes = []string{"The gain is clear, so the settings below have correct: true. The rest of this report is without it; add --correct to include it."}
	default:
		s.Notes = []string{"There is no clear gain, so the settings below leave it out."}
	}
	if c.Applied && len(w.Ranking) > 0 {
		s.Notes = append(s.Notes, "Rules are ranked without it.")
	}
	return s
}

func (w writer) intervals() section {
	if len(w.IntervalLevels) == 0 {
		return section{}
	}
	s := section{ID: "intervals", Label: "Intervals", Title: "Intervals", Table: [][]string{{"Level", "Coverage", "Score", "Rounds"}}}
	like := w.Intervals[forecast.LevelName(w.IntervalLevels[0])].Score
	for _, level := range w.IntervalLevels {
		view := w.Intervals[forecast.LevelName(level)]
		row := []string{forecast.LevelPercent(level) + "%", "", "", grouped(int(view.Rounds))}
		if view.Rounds > 0 {
			row[1], row[2] = fmt.Sprintf("%.1f%%", 100*view.Coverage), figure(view.Score, like)
		}
		s.Table = append(s.Table, row)
	}
	s.Notes = []string{
		"Coverage is the share of outcomes within their interval. The first rounds have none, for lack of history.",
		"The score is the mean width, plus 2/(1 - level) times any miss. Lower is better.",
	}
	return s
}

// bands draws the narrowest and the widest interval around the outcomes.
func (c *course) bands() chart {
	ch := chart{Name: "intervals", Title: "Intervals and outcome", levels: true}
	if c.key.Horizons > 1 {
		ch.Caption = "The intervals of all horizons are drawn, at the time that they are for."
	}
	outcome := c.line("outcome", "seen", func(p point) float64 { return p.Outcome })
	outcome.digits = exactDigits
	ch.Series = []series{outcome}
	for i, place := range slices.Compact([]int{0, len(c.IntervalLevels) - 1}) {
		at := func(p point) forecast.Interval {
			if len(p.Intervals) == 0 {
				return forecast.Interval{Low: math.NaN(), High: math.NaN()}
			}
			return p.Intervals[place]
		}
		name, class := forecast.LevelPercent(c.IntervalLevels[place])+"% ", []string{"rule thin", "plain"}[i]
		for _, end := range []series{
			c.line(name+"low", class, func(p point) float64 { return at(p).Low }),
			c.line(name+"high", class, func(p point) float64 { return at(p).High }),
		} {
			end.digits, end.reach = exactDigits, 5
			ch.Series = append(ch.Series, end)
		}
	}
	return ch
}
