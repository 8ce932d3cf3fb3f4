package timeline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// placeForecasts works out when each row was made and came due, and sorts them.
func (s *schedule) placeForecasts() {
	source := s.source
	s.forecasts = slices.Grow(s.forecasts[:0], len(s.key.rows))
	for i, row := range s.key.rows {
		f := forecast{row: int32(i), horizon: row.horizon}
		switch {
		case s.Block > 0:
			f.made, f.due = float64(i/s.Block), float64(i/s.Block+1)
		case source.HasCutoff && source.HasTime:
			f.made, f.due = s.instants[row.cutoff].At, s.instants[row.time].At
		case source.HasCutoff:
			f.made = s.instants[row.cutoff].At
		case source.HasTime:
			f.made = s.instants[row.time].At
		}
		s.forecasts = append(s.forecasts, f)
	}
	s.sortForecasts()
	if !source.HasHorizon {
		s.rankHorizons()
	}
	if s.Block == 0 && (!source.HasCutoff || !source.HasTime) {
		s.countSteps()
		s.sortForecasts()
	}
	s.cutoffs = s.cutoffs[:0]
	for _, f := range s.forecasts {
		if len(s.cutoffs) == 0 || s.cutoffs[len(s.cutoffs)-1] != f.made {
			s.cutoffs = append(s.cutoffs, f.made)
		}
	}
}

func (s *schedule) sortForecasts() {
	slices.SortFunc(s.forecasts, func(a, b forecast) int {
		switch {
		case a.made != b.made:
			return cmp.Compare(a.made, b.made)
		case a.due != b.due:
			return cmp.Compare(a.due, b.due)
		}
		return cmp.Or(cmp.Compare(a.horizon, b.horizon), cmp.Compare(a.row, b.row))
	})
}

// rankHorizons numbers the forecasts of each cutoff from 1.
func (s *schedule) rankHorizons() {
	for i := range s.forecasts {
		s.forecasts[i].horizon = 1
		if i > 0 && s.forecasts[i-1].made == s.forecasts[i].made {
			s.forecasts[i].horizon += s.forecasts[i-1].horizon
		}
	}
}

// countSteps is for a table that lacks times or cutoffs. A step is then one of those that it has, or
// with neither a row of the same horizon, and a horizon is a number of steps.
func (s *schedule) countSteps() {
	source, step, last := s.source, 0.0, s.forecasts[0].made
	rowsAt := map[int32]float64{}
	for i := range s.forecasts {
		f := &s.forecasts[i]
		if f.made != last {
			step, last = step+1, f.made
		}
		if !source.HasCutoff && !source.HasTime {
			step = rowsAt[f.horizon]
			rowsAt[f.horizon]++
		}
		if source.HasTime {
			f.made, f.due = step-float64(f.horizon), step
		} else {
			f.made, f.due = step, step+float64(f.horizon)
		}
	}
}

// checkRepeats refuses two rows that nothing tells apart, and warns of forecasts of the past.
func (s *schedule) checkRepeats() error {
	if s.Block > 0 {
		return nil
	}
	for i := range s.forecasts {
		f, row := &s.forecasts[i], &s.key.rows[s.forecasts[i].row]
		if f.due < f.made && f.horizon >= 0 {
			s.rowWarnings.add(pastForecast, row.index, func() string {
				return fmt.Sprintf("%s has the time %.40q, before its cutoff %.40q, so its experts may have known the outcome: check --time-column and --cutoff-column",
					s.place(s.source, row), s.times.Texts[row.time], s.times.Texts[row.cutoff])
			})
		}
		if i == 0 {
			continue
		}
		before := &s.forecasts[i-1]
		if before.made != f.made || before.due != f.due || s.source.HasHorizon && before.horizon != f.horizon {
			continue
		}
		repeat := func() string {
			earlier := &s.key.rows[before.row]
			other := fmt.Sprint("line ", earlier.line)
			if earlier.file != row.file {
				other = s.place(s.source, earlier)
			}
			return fmt.Sprintf("%s repeats the forecast of %s: remove one, or name the column that tells them apart with --key-column or --where",
				s.place(s.source, row), other)
		}
		if s.source.HasCutoff {
			return errors.New(repeat())
		}
		s.rowWarnings.add(repeatedForecast, row.index, repeat)
	}
	return nil
}
