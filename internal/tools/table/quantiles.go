package table

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const maxLevels = 1000

type level struct {
	Round
	tau float64
}

// quantiles gathers the rows of a round, reading one row ahead to see where it ends.
type quantiles struct {
	group []level
	ahead level
	more  bool // ahead holds a row
	ready bool // group has not been handed out
}

// levelNoise is how far apart two spellings of one level may be. It covers 32-bit floats.
const levelNoise = 6e-8

// SameLevels reports whether two lists of quantile levels differ only by rounding.
func SameLevels(a, b []float64) bool { return floats.EqualFunc(a, b, sameLevel) }

func sameLevel(a, b float64) bool { return math.Abs(a-b) <= levelNoise }

// readLevel returns the current row's quantile level. One computed as 0.30000000000000004 is 0.3.
func (r *rowReader) readLevel() (float64, error) {
	tau, err := r.table.Number(r.tau)
	if err != nil {
		return 0, err
	}
	if !(tau > 0 && tau < 1) {
		return 0, r.table.CellErrorf(r.tau, "a quantile level must lie between 0 and 1, such as 0.9")
	}
	rounded := math.Round(tau*1e4) / 1e4
	if rounded > 0 && rounded < 1 && sameLevel(tau, rounded) {
		return rounded, nil
	}
	return tau, nil
}

// startQuantiles reads the first round, whose levels every round must have.
func (f *Forecasts) startQuantiles() error {
	if err := cmp.Or(f.readAhead(), f.gather()); err != nil {
		return err
	}
	for _, row := range f.quantiles.group {
		f.Taus = append(f.Taus, row.tau)
	}
	return nil
}

func (f *Forecasts) readAhead() error {
	q := &f.quantiles
	q.ahead, q.more = level{}, false
	found, err := f.rows.read(&q.ahead.Round)
	if !found || err != nil {
		return err
	}
	q.ahead.tau, err = f.rows.readLevel()
	q.more = err == nil
	return err
}

func (f *Forecasts) gather() error {
	q := &f.quantiles
	q.group = q.group[:0]
	for time, key := q.ahead.Time, q.ahead.Key; q.more && q.ahead.Time == time && q.ahead.Key == key; {
		at, repeated := slices.BinarySearchFunc(q.group, q.ahead.tau, func(l level, tau float64) int { return cmp.Compare(l.tau, tau) })
		if repeated {
			return f.rows.table.CellErrorf(f.rows.tau, "line %d has the same time, key and level", q.group[at].Line)
		}
		if len(q.group) == maxLevels {
			return f.rows.table.CellErrorf(f.rows.tau, "the round has more levels than the limit of %d", maxLevels)
		}
		q.group = slices.Insert(q.group, at, q.ahead)
		if err := f.readAhead(); err != nil {
			return err
		}
	}
	q.ready = len(q.group) > 0
	return nil
}

func (f *Forecasts) nextQuantiles() (found bool, err error) {
	q := &f.quantiles
	if !q.ready {
		if err := f.gather(); err != nil || !q.ready {
			return false, err
		}
	}
	q.ready = false
	round := &f.round
	*round = Round{File: q.group[0].File, Line: math.MaxInt, Time: q.group[0].Time, Date: q.group[0].Date, Key: q.group[0].Key, Outcome: math.NaN(), Advice: round.Advice[:0], Lines: round.Lines[:0]}
	for _, row := range q.group {
		round.Line, round.Lines = min(round.Line, row.Line), append(round.Lines, row.Line)
		if math.IsNaN(round.Outcome) {
			round.Outcome = row.Outcome
		} else if row.Outcome != round.Outcome && !math.IsNaN(row.Outcome) {
			return false, f.rows.table.errorAt(row.Line, "the outcome is %v, but %v in another row of the same time and key", row.Outcome, round.Outcome)
		}
	}
	if !slices.EqualFunc(q.group, f.Taus, func(l level, tau float64) bool { return sameLevel(l.tau, tau) }) {
		return false, f.rows.table.errorAt(round.Line, "this round's levels differ from the first round's, %v: give every round the same, sort the rows by time and key, and spell those alike in each row of a round", f.Taus)
	}
	for expert, name := range f.Experts {
		for _, row := range q.group {
			if math.IsNaN(row.Advice[expert]) != math.IsNaN(q.group[0].Advice[expert]) {
				return false, f.rows.table.errorAt(row.Line, "column %s has only some of this round's levels: give all or none", name)
			}
			round.Advice = append(round.Advice, row.Advice[expert])
		}
	}
	return true, nil
}
