package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weighvane/weighvane/internal/tools/backtest/trace"
)

// longestSpells is how many spells are listed where there are too many to list all.
const longestSpells = 20

// lead tells who led when, both as bars on the time axis and as a list of dates.
type lead struct {
	Caption string
	Axis    *timeline
	Rows    []leadRow
	Spells  section
}

type leadRow struct {
	Name, Rounds, Class, Path string
}

// leaders returns the places of the experts that ever led, with the longest in the lead first.
func (c *course) leaders() []int {
	led := c.key.Lead.Rounds
	places := c.places(func(a, b int) int { return cmp.Compare(led[b], led[a]) })
	return slices.DeleteFunc(places, func(place int) bool { return led[place] == 0 })
}

func (c *course) leaderName(place int) string {
	if place == trace.NoLeader {
		return "(a tie)"
	}
	return escaped(c.Names[place])
}

// lead lists at most so many spells.
func (c *course) lead(spells int) lead {
	l := lead{Caption: "The leader is the expert with the greatest weight in a round." + c.weightsAre(), Axis: c.axis, Spells: c.spells(spells)}
	var others []int
	for _, place := range c.leaders() {
		if slices.Contains(c.coloured, place) {
			l.Rows = append(l.Rows, c.leadRow(c.leaderName(place), place))
		} else {
			others = append(others, place)
		}
	}
	if len(others) > 0 {
		l.Rows = append(l.Rows, c.leadRow(counted(len(others), "other"), others...))
		l.Caption += fmt.Sprintf(" The %d that led longest have a bar each; the list of rounds below names the others.", colours)
	}
	return l
}

func (c *course) spells(most int) section {
	s := section{Title: "Every spell in the lead", Table: [][]string{{"From", "To", "Leader", "Rounds"}}}
	if count := c.key.Lead.Count; count > min(most, trace.MaxSpells) {
		most = min(most, longestSpells)
		s.Title = fmt.Sprintf("The longest %d of %s in the lead", most, counted(count, "spell"))
	}
	for _, spell := range c.key.Lead.Longest(most) {
		s.Table = append(s.Table, []string{when(spell.From, spell.First), when(spell.To, spell.Last), c.leaderName(spell.Leader), grouped(spell.Length())})
	}
	return s
}

// leadRow draws a bar wherever one of some experts led. Even one round of thousands gets a column.
func (c *course) leadRow(name string, places ...int) leadRow {
	var filled [side + 1]bool
	for i, p := range c.key.Points {
		if slices.Contains(places, p.Leader) {
			s := c.axis.strips[i]
			left := min(int(math.Round(s.left)), side-1)
			for x := left; x < max(int(math.Round(s.right)), left+1); x++ {
				filled[x] = true
			}
		}
	}
	var path strings.Builder
	for x := range side {
		if filled[x] && (x == 0 || !filled[x-1]) {
			fmt.Fprintf(&path, "M%d 0V1", x)
		}
		if filled[x] && !filled[x+1] {
			fmt.Fprintf(&path, "H%dV0z", x+1)
		}
	}
	rounds := 0
	for _, place := range places {
		rounds += c.key.Lead.Rounds[place]
	}
	return leadRow{name, counted(rounds, "round"), c.colour(places[0]), path.String()}
}
