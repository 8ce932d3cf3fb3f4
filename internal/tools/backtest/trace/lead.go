package trace

import (
	"cmp"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
)

// NoLeader stands for an expert where several share the greatest weight.
const NoLeader = -1

// MaxSpells is how many spells of a key are kept.
const MaxSpells = 60

// Lead tells which expert had the greatest weight when.
type Lead struct {
	// Rounds counts those that each expert led.
	Rounds []int
	// Spells has the longest of Count spells, in order of time.
	Spells []Spell
	Count  int
}

// Spell is a run of rounds with one leader.
type Spell struct {
	Leader int
	// First and Last are rounds, and From and To their times.
	First, Last int
	From, To    string
}

// Length is the number of the spell's rounds.
func (s Spell) Length() int { return s.Last - s.First + 1 }

func leader(weights []float64) int {
	const rounding = 1e-9
	top := floats.MaxIdx(weights)
	for place, weight := range weights {
		if place != top && weights[top]-weight < rounding {
			return NoLeader
		}
	}
	return top
}

func (l *Lead) add(p *Point) {
	if p.Leader != NoLeader {
		l.Rounds[p.Leader]++
	}
	if n := len(l.Spells); n > 0 {
		current := &l.Spells[n-1]
		if current.Leader == p.Leader {
			current.Last, current.To = p.Round, p.Time
			return
		}
		current.To = strings.Clone(current.To)
	}
	if len(l.Spells) == 2*MaxSpells {
		l.finish()
	}
	l.Count++
	l.Spells = append(l.Spells, Spell{Leader: p.Leader, First: p.Round, Last: p.Round, From: strings.Clone(p.Time), To: p.Time})
}

func (l *Lead) finish() { l.Spells = l.Longest(MaxSpells) }

// Longest returns the longest spells in order of time. Of equal ones, the earlier are taken.
func (l *Lead) Longest(count int) []Spell {
	spells := slices.SortedStableFunc(slices.Values(l.Spells), func(a, b Spell) int { return cmp.Compare(b.Length(), a.Length()) })
	spells = spells[:min(len(spells), count)]
	slices.SortFunc(spells, func(a, b Spell) int { return cmp.Compare(a.First, b.First) })
	return spells
}
