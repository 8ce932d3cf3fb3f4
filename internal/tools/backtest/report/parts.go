package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/tools/backtest"
)

// summaries starts a table whose rows are parts of the result.
func (w writer) summaries(first string) [][]string {
	return [][]string{{first, "vs " + w.averageName(), w.Rule, capital(w.averageName()), "Best expert", "Rounds"}}
}

func summaryRow(label string, s *backtest.Summary) []string {
	_, own := measure(s.Score)
	_, average := measure(s.PlainAverage)
	_, best := measure(s.BestExpert.Score)
	return []string{
		label, differ(s.Score, s.PlainAverage).cell(), figure(own, average), figure(average, average), figure(best, average), grouped(s.Rounds),
	}
}

// horizons is the table of horizons. Past the limit it has evenly spaced ones, and the last.
func (w writer) horizons() section {
	if len(w.Horizons) < 2 {
		return section{}
	}
	name, _ := measure(w.PlainAverage)
	s := section{ID: "horizons", Label: "Horizons", Title: "Horizons", Table: w.summaries("Horizon")}
	ahead := 0
	// A day's hours are worth a few more rows.
	every := 1 + (len(w.Horizons)-1)/max(w.limit, 24)
	for i := range w.Horizons {
		h := &w.Horizons[i]
		if d := differ(h.Score, h.PlainAverage); d.better && !d.level {
			ahead++
		}
		if i%every == 0 || i == len(w.Horizons)-1 {
			s.Table = append(s.Table, summaryRow(grouped(h.Horizon), &h.Summary))
		}
	}
	s.Notes = []string{fmt.Sprintf("%s beat the %s at %s of %s. The figures are each horizon's %s.",
		w.Rule, w.averageName(), grouped(ahead), counted(len(w.Horizons), "horizon"), name)}
	if every > 1 {
		s.Notes = append(s.Notes, fmt.Sprintf("This table has one horizon in %d. --json lists them all.", every))
	}
	return s
}

// keys is the table of keys. Past the limit it has both ends of the order, and every key that is charted.
func (w writer) keys() section {
	if len(w.Keys) < 2 {
		return section{}
	}
	name, _ := measure(w.PlainAverage)
	s := section{ID: "keys", Label: "Keys", Title: "Keys, greatest gain first", Links: w.anchors, Table: w.summaries("Key")}
	ahead := 0
	for rank, k := range w.keysByGain() {
		d := differ(k.Score, k.PlainAverage)
		if d.better && !d.level {
			ahead++
		}
		label := keyName(k.Key)
		if min(rank, len(w.Keys)-1-rank) >= w.limit/2 && w.anchors[label] == "" {
			continue
		}
		s.Table = append(s.Table, summaryRow(label, &k.Summary))
	}
	s.Notes = []string{fmt.Sprintf("%s beat the %s on %s of %s. The figures are each key's %s.",
		w.Rule, w.averageName(), grouped(ahead), counted(len(w.Keys), "key"), name)}
	if others := len(w.Keys) - (len(s.Table) - 1); others > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("This table has the best %[1]s and the worst %[1]s, and leaves out %s between them. --json lists every key.",
			grouped(w.limit/2), counted(others, "key")))
	}
	return s
}

// keysByGain has first the key where the rule did best against the plain average.
func (w writer) keysByGain() []*backtest.KeyResult {
	keys := make([]*backtest.KeyResult, len(w.Keys))
	for i := range keys {
		keys[i] = &w.Keys[i]
	}
	slices.SortStableFunc(keys, func(a, b *backtest.KeyResult) int { return cmp.Compare(gain(b), gain(a)) })
	return keys
}

// gain is the share by which the rule did better than the plain average.
func gain(k *backtest.KeyResult) float64 {
	_, own := measure(k.Score)
	_, average := measure(k.PlainAverage)
	if own == average {
		return 0
	}
	return math.Copysign(own/average-1, k.PlainAverage.MeanLoss-k.MeanLoss)
}
