package table

import (
	"fmt"
	"iter"
	"math"
	"slices"
)

// spreader hands out a pivot's rounds with a place for every expert and level.
type spreader struct {
	*pivot
	to *Forecasts
	// expertPlaces and levelPlaces give the place of each number. That of a level left out is -1.
	expertPlaces, levelPlaces []int
	width                     int
}

// spread settles the experts, in the order of their names, and the levels.
func (p *pivot) spread(f *Forecasts) *spreader {
	p.places = nil
	s := &spreader{pivot: p, to: f, levelPlaces: []int{0}, width: 1}
	if p.isLong() {
		f.Experts = slices.Sorted(slices.Values(p.expertIDs.Texts))
	}
	for _, name := range p.expertIDs.Texts {
		s.expertPlaces = append(s.expertPlaces, slices.Index(f.Experts, name))
	}
	if p.hasLevels() {
		s.chooseLevels()
		s.warnOfPartialForecasts()
	}
	return s
}

// forecasts yields the cells of each expert that has some in a round.
func (r *pivotRound) forecasts() iter.Seq[[]pivotCell] {
	return func(yield func([]pivotCell) bool) {
		for rest := r.cells; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n].expert == rest[0].expert {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// chooseLevels keeps those that are given over half as often as the commonest, so that one team's
// extra level does not put all the others to sleep.
func (s *spreader) chooseLevels() {
	given := make([]int, len(s.levels))
	for i := range s.rounds {
		for _, cell := range s.rounds[i].cells {
			given[cell.level]++
		}
	}
	most := slices.Max(given)
	var rare []float64
	for number, level := range s.levels {
		if 2*given[number] > most || most == 0 {
			s.to.Taus = append(s.to.Taus, level)
		} else {
			rare = append(rare, level)
		}
	}
	slices.Sort(s.to.Taus)
	slices.Sort(rare)
	s.levelPlaces, s.width = nil, len(s.to.Taus)
	for _, level := range s.levels {
		s.levelPlaces = append(s.levelPlaces, slices.Index(s.to.Taus, level))
	}
	if rare != nil {
		s.to.warnings = append(s.to.warnings, fmt.Sprintf("the levels %v are left out, since at most half of the forecasts have them", rare))
	}
}

func (s *spreader) isWhole(forecast []pivotCell) bool {
	kept := 0
	for _, cell := range forecast {
		if s.levelPlaces[cell.level] >= 0 {
			kept++
		}
	}
	return kept == s.width
}

func (s *spreader) warnOfPartialForecasts() {
	count, example := 0, ""
	for i := range s.rounds {
		for forecast := range s.rounds[i].forecasts() {
			if s.isWhole(forecast) {
				continue
			}
			count++
			if example == "" {
				example = fmt.Sprintf("that of %s on %s", s.expertIDs.Texts[forecast[0].expert], s.lineName(forecast[0].line))
			}
		}
	}
	if count > 0 {
		s.to.warnings = append(s.to.warnings, fmt.Sprintf("a forecast that lacks some of the levels counts as none: there are %d, such as %s", count, example))
	}
}

func (s *spreader) next() (found bool, err error) {
	if len(s.rounds) == 0 {
		return false, nil
	}
	from, round := &s.rounds[0], &s.to.round
	s.rounds = s.rounds[1:]
	*round = Round{
		File: from.file, Line: from.line, Time: from.time, Date: from.time, Key: from.key, Cutoff: from.cutoff, Horizon: from.horizon,
		Outcome: from.outcome.number, OutcomeLabel: from.outcome.label, Advice: round.Advice[:0], Labels: round.Labels[:0],
	}
	for range len(s.to.Experts) * s.width {
		round.Advice = append(round.Advice, math.NaN())
	}
	for forecast := range from.forecasts() {
		if !s.isWhole(forecast) {
			continue
		}
		for _, cell := range forecast {
			level := s.levelPlaces[cell.level]
			if level >= 0 {
				round.Advice[s.expertPlaces[cell.expert]*s.width+level] = cell.value
			}
		}
	}
	from.cells = nil
	if s.to.Labels {
		for _, number := range round.Advice {
			round.Labels = append(round.Labels, s.labelIDs.Label(number))
		}
		round.Advice = round.Advice[:0]
	}
	return true, nil
}
