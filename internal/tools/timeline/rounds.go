package timeline

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// formRounds joins the forecasts of each time, and puts the rounds in the order in which their outcomes arrive.
func (s *schedule) formRounds() {
	s.members, s.rounds = slices.Grow(s.members[:0], len(s.forecasts)), s.rounds[:0]
	for i := range s.forecasts {
		s.members = append(s.members, int32(i))
	}
	slices.SortFunc(s.members, func(a, b int32) int {
		if x, y := s.forecasts[a].due, s.forecasts[b].due; x != y {
			return cmp.Compare(x, y)
		}
		return int(a - b)
	})
	for start := 0; start < len(s.members); {
		end := start + 1
		for end < len(s.members) && s.forecasts[s.members[end]].due == s.forecasts[s.members[start]].due {
			end++
		}
		s.addRounds(start, end)
		start = end
	}
	if s.Block > 0 && s.source.HasTime {
		s.nameBlockRounds()
	}
	slices.SortFunc(s.rounds, func(a, b round) int { return cmp.Or(cmp.Compare(a.known, b.known), cmp.Compare(a.start, b.start)) })
	for i, r := range s.rounds {
		for _, member := range s.members[r.start:r.end] {
			s.forecasts[member].round = int32(i)
		}
	}
}

// addRounds takes members that come due together. Those of one time form one round, but a forecast that
// cannot join it has a round of its own.
func (s *schedule) addRounds(start, end int) {
	last := &s.forecasts[s.members[end-1]]
	reached, _ := slices.BinarySearch(s.cutoffs, last.due)
	lastMade, _ := slices.BinarySearch(s.cutoffs, last.made)
	known := int32(max(reached, lastMade+1) + s.Delay)
	alone := start
	if s.Block == 0 && s.source.HasTime {
		joined := round{start: int32(start), end: int32(start), known: known, named: true, outcome: math.NaN()}
		shortest := int32(math.MaxInt32)
		for i := start; i < end; i++ {
			f := &s.forecasts[s.members[i]]
			if (f.horizon < shortest || !s.hasHorizon(&joined, f.horizon)) && s.shareOutcome(&joined, f) {
				shortest = min(shortest, f.horizon)
				s.members[joined.end], s.members[i] = s.members[i], s.members[joined.end]
				joined.end++
			}
		}
		s.rounds, alone = append(s.rounds, joined), int(joined.end)
		slices.Sort(s.members[alone:end])
	}
	for i := alone; i < end; i++ {
		outcome := s.numbersOf(&s.forecasts[s.members[i]])[0]
		s.rounds = append(s.rounds, round{start: int32(i), end: int32(i + 1), known: known, outcome: outcome})
	}
}

func (s *schedule) hasHorizon(r *round, horizon int32) bool {
	return slices.ContainsFunc(s.members[r.start:r.end], func(member int32) bool { return s.forecasts[member].horizon == horizon })
}

// shareOutcome reports whether a forecast's outcome agrees with the round's, which it fills in if need be.
func (s *schedule) shareOutcome(r *round, f *forecast) bool {
	outcome := s.numbersOf(f)[0]
	if math.IsNaN(r.outcome) {
		r.outcome = outcome
	}
	if outcome == r.outcome || math.IsNaN(outcome) {
		return true
	}
	row := &s.key.rows[f.row]
	s.rowWarnings.add(otherOutcome, row.index, func() string {
		return fmt.Sprintf("%s has another outcome than an earlier forecast of the time %.40q, so each is scored on its own: "+
			"if that column says when forecasts were made, name it with --cutoff-column", s.place(s.source, row), s.times.Texts[row.time])
	})
	return false
}

// nameBlockRounds lets the first round of each time have it for an id. An hour comes twice when clocks go back.
func (s *schedule) nameBlockRounds() {
	seen := make(map[uint32]bool, len(s.rounds))
	for i := range s.rounds {
		r := &s.rounds[i]
		time := s.key.rows[s.forecasts[s.members[r.start]].row].time
		r.named = !seen[time] && s.times.Texts[time] != ""
		seen[time] = true
	}
}
