package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/tools/backtest"
)

// experts is the table of experts. Where some sleep, each is judged on its own rounds alone.
func (w writer) experts() section {
	name, like := measure(w.PlainAverage)
	header := []string{"Expert", "Final weight", capital(name)}
	if w.Sleepers {
		header = []string{"Expert", "Final weight", capital(name) + " when awake", w.Rule + " then", "Awake", "Last seen"}
	}
	if w.BestMix != nil {
		header = append(header, "Best mix")
	}
	s := section{ID: "experts", Label: "Experts", Title: "Experts", Table: [][]string{header}}
	present, gone := w.byPresence()
	for _, x := range slices.Concat(present, gone)[:min(len(w.Experts), w.limit)] {
		_, value := measure(x.Score)
		row := []string{escaped(x.Name), weight(x.Weight), figure(value, like)}
		if w.Sleepers {
			row = w.sleeperRow(x)
		}
		if w.BestMix != nil {
			row = append(row, weight(w.BestMix.Weights[x.Name]))
		}
		s.Table = append(s.Table, row)
	}
	if others := len(w.Experts) - w.limit; others > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("This table stops at %s rows. --json lists the other %s too.", grouped(w.limit), counted(others, "expert")))
	}
	if each := w.separately(len(w.Keys), len(w.Horizons)); each != "" {
		s.Notes = append(s.Notes, "Each "+each+" has weights of its own; these are their means.")
	}
	if w.Sleepers {
		s.Notes = append(s.Notes,
			fmt.Sprintf("Each expert is scored on the rounds in which it was awake, so compare it with %s on those rounds, in the next column.", w.Rule),
			"Final weights are those with every expert awake.")
	}
	if len(gone) > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf(
			"Listed last, with weights in brackets: %s with no forecast at the end. Such a weight counts only if the expert returns.", counted(len(gone), "expert")))
	}
	return s
}

func (w writer) record(expert string) backtest.Record {
	place, _ := slices.BinarySearch(w.Names, expert)
	return w.Trace.Records[place]
}

// byPresence splits the experts into those that were awake at the end and the rest.
func (w writer) byPresence() (present, gone []backtest.Expert) {
	for _, x := range w.Experts {
		if w.record(x.Name).AtEnd {
			present = append(present, x)
		} else {
			gone = append(gone, x)
		}
	}
	return present, gone
}

func (w writer) sleeperRow(x backtest.Expert) []string {
	record := w.record(x.Name)
	final, seen := weight(x.Weight), "at the end"
	if !record.AtEnd {
		final, seen = "("+final+")", cmp.Or(timeText(record.Time), "earlier")
	}
	if x.Awake == 0 {
		return []string{escaped(x.Name), final, "", "", "0", "never"}
	}
	return []string{
		escaped(x.Name), final, w.measured(record.Loss, x.Awake), w.measured(record.RuleLoss, x.Awake), grouped(x.Awake), seen,
	}
}

// measured states a total loss over some rounds in the measure of the whole result.
func (w writer) measured(loss float64, rounds int) string {
	value := loss / float64(rounds)
	switch {
	case w.RMSE != nil:
		value = math.Sqrt(max(value, 0))
	case w.Wealth != nil:
		value = wealth(loss / float64(max(len(w.Keys), 1)))
	}
	_, like := measure(w.PlainAverage)
	return figure(value, like)
}

// wealth is what 1 has grown to after a total log_wealth loss, kept where its logarithm is finite.
func wealth(loss float64) float64 { return min(max(math.Exp(-loss), 1e-200), 1e200) }
