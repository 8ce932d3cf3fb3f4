// Package hindsight finds the expert and the fixed mix that would have lost least over a whole table.
//
// A sleeper is given the mean forecast of the experts that are awake. Every expert and mix is then
// scored on the same rounds, and the search for the best mix stays convex.
package hindsight

import (
	"fmt"
	"slices"

	"github.com/weighvane/weighvane/internal/base/vec"
)

// Past these limits the best mix is not sought.
const (
	maxNumbers = 32 << 20
	maxExperts = 500
)

// Book holds what the ledgers of all keys share.
type Book struct {
	// NoMix says why no best mix can be given. It is empty while one can.
	NoMix string

	experts int
	losses  []loss // one for each quantile level, or just one
	sheets  []*sheet
	room    int
	row     []float64
}

// NewBook takes a loss by its name in the settings, with its levels if it is pinball.
// Under zero_one the forecasts given to Add are the experts' losses.
func NewBook(lossName string, levels []float64, experts int) *Book {
	b := &Book{experts: experts, losses: lossesNamed(lossName, levels), room: maxNumbers, row: make([]float64, experts)}
	switch {
	case lossName == "zero_one":
		b.NoMix = "the loss of a vote is not convex"
	case experts > maxExperts:
		b.NoMix = fmt.Sprintf("there are more than %d experts", maxExperts)
	}
	return b
}

// spend takes room for more numbers. When there is none, all that was kept for mixes is dropped.
func (b *Book) spend(numbers int) bool {
	if b.NoMix != "" {
		return false
	}
	if b.room -= numbers; b.room >= 0 {
		return true
	}
	b.NoMix = fmt.Sprintf("finding it would hold more than %d MiB of this table in memory", maxNumbers*8>>20)
	for _, s := range b.sheets {
		s.gram, s.rows = nil, nil
	}
	return false
}

// Ledger is the record of one key.
type Ledger struct {
	book   *Book
	sheets []sheet
}

// sheet is the record of one key at one level.
type sheet struct {
	totals []float64 // each expert's loss
	gram   *gram     // for squared loss
	rows   *rows     // for the others
}

// Open starts the ledger of a key.
func (b *Book) Open() *Ledger {
	l := &Ledger{book: b, sheets: make([]sheet, len(b.losses))}
	for level := range l.sheets {
		s := &l.sheets[level]
		s.totals, b.sheets = make([]float64, b.experts), append(b.sheets, s)
		if loss := &b.losses[level]; !loss.squared {
			s.rows = &rows{loss: loss, experts: b.experts}
		} else if b.spend(gramSize(b.experts)) {
			s.gram = newGram(b.experts)
		}
	}
	return l
}

// Add records a round. The forecasts come level after level, each with a number for every expert.
func (l *Ledger) Add(forecasts []float64, awake []bool, outcome float64) {
	b := l.book
	for level := range l.sheets {
		s, loss, row := &l.sheets[level], &b.losses[level], b.row
		copy(row, forecasts[level*b.experts:])
		if slices.Contains(awake, false) {
			standIn(row, awake)
		}
		target := loss.restate(row, outcome)
		if loss.squared {
			totals := s.totals[:len(row)]
			for i, miss := range row {
				totals[i] += miss * miss
			}
			if s.gram != nil {
				s.gram.add(row)
			}
			continue
		}
		for i, x := range row {
			s.totals[i] += loss.exact(x, target)
		}
		if b.NoMix == "" {
			s.rows.add(b, row, target)
		}
	}
}

func standIn(row []float64, awake []bool) {
	sum, count := 0.0, 0.0
	for i, x := range row {
		if awake[i] {
			sum, count = sum+x, count+1
		}
	}
	for i := range row {
		if !awake[i] {
			row[i] = sum / count
		}
	}
}

// ExpertLosses returns each expert's total loss so far; for quantiles, the mean over the levels.
func (l *Ledger) ExpertLosses() []float64 {
	losses := make([]float64, l.book.experts)
	for _, s := range l.sheets {
		for i, total := range s.totals {
			losses[i] += total / float64(len(l.sheets))
		}
	}
	return losses
}

// Choice is a fixed mix with its total loss. For quantiles each level has its own mix, and both
// figures are means over the levels.
type Choice struct {
	Weights []float64
	Loss    float64
}

// BestExpert returns the single expert with the least loss, as a mix.
func (l *Ledger) BestExpert() Choice { return l.choose((*sheet).bestExpert) }

// BestMix returns the mix with the least loss. The book's NoMix must be empty.
func (l *Ledger) BestMix() Choice { return l.choose((*sheet).bestMix) }

func (l *Ledger) choose(best func(*sheet) Choice) Choice {
	mean, levels := Choice{Weights: make([]float64, l.book.experts)}, float64(len(l.sheets))
	for level := range l.sheets {
		choice := best(&l.sheets[level])
		mean.Loss += choice.Loss / levels
		for i, weight := range choice.Weights {
			mean.Weights[i] += weight
		}
	}
	vec.Scale(mean.Weights, mean.Weights, 1/levels)
	return mean
}

func (s *sheet) bestExpert() Choice {
	best := Choice{Weights: make([]float64, len(s.totals)), Loss: slices.Min(s.totals)}
	best.Weights[slices.Index(s.totals, best.Loss)] = 1
	return best
}

func (s *sheet) bestMix() Choice {
	var f objective = s.rows
	if s.gram != nil {
		f = s.gram
	}
	single := s.bestExpert()
	weights := minimize(f, len(s.totals), single.Loss)
	mix := Choice{Weights: weights, Loss: f.value(weights, 0)}
	if !(mix.Loss < single.Loss) {
		return single
	}
	// The search stays inside the simplex, so it leaves a trace of weight on unused experts.
	for i, weight := range weights {
		if weight < 1e-7 {
			weights[i] = 0
		}
	}
	vec.Scale(weights, weights, 1/vec.Sum(weights))
	return mix
}
