package table

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"
)

const (
	// maxPivotBytes limits what is held of a long table, whose rows may come in any order.
	maxPivotBytes = 1 << 30
	// What a forecast and a round take, with the room that slices and maps keep spare.
	cellBytes, roundBytes = 24, 320
)

// pivot gathers rounds whose experts or quantile levels each have a row, wherever those rows are.
type pivot struct {
	*rowReader
	kinds  hubKinds
	rounds []pivotRound
	places map[roundName]int
	// Experts, labels and levels are numbered in the order they are met.
	expertIDs, labelIDs Numbering
	levels              []float64
	others              otherColumns
	spellings           spellings
	// lines counts on through the files of a folder, and starts has the count at which each began.
	lines  int
	starts []fileStart
	bytes  int
}

type fileStart struct {
	name  string
	lines int
}

type roundName struct {
	key, time, cutoff string
	horizon           int
}

type pivotRound struct {
	roundName
	file string
	line int
	// outcomeLine, like the line of a cell, is counted through all files.
	outcomeLine uint32
	outcome     outcome
	cells       []pivotCell
}

// pivotCell is one forecast. The value of a label is its number.
type pivotCell struct {
	expert, level uint16
	line          uint32
	value         float64
}

// startPivot reads the whole table.
func (f *Forecasts) startPivot() error {
	p := &pivot{rowReader: f.rows, places: map[roundName]int{}}
	for _, name := range f.Experts {
		p.expertIDs.Number(name)
	}
	var row Round
	for {
		found, err := p.advance()
		if err != nil {
			return err
		}
		if !found {
			break
		}
		if err := p.add(&row); err != nil {
			return err
		}
	}
	if err := cmp.Or(p.checkFound(), p.others.checkTarget(p.first.table), p.checkRepeats()); err != nil {
		return err
	}
	if !f.HasCutoff {
		p.sortByTime()
	}
	f.warnings = append(f.warnings, TwinKeys(p.keys))
	if p.isLong() {
		f.warnings = append(f.warnings, twins("experts", "are weighed apart", slices.Values(p.expertIDs.Texts)))
	}
	f.warnings = append(f.warnings, p.kinds.unknown, p.kinds.lacking(p.expertIDs.Texts))
	f.next = p.spread(f).next
	return nil
}

// keeps reports whether the current row is of a kind and an expert that are wanted.
func (p *pivot) keeps(expert string) bool {
	chosen := p.options.Experts
	if p.isLong() && chosen != nil && countNames([]string{expert}, chosen) == 0 {
		return false
	}
	if p.kind < 0 {
		return true
	}
	kept, supersedes := p.kinds.see(p.roles, expert)
	if supersedes {
		*p = pivot{rowReader: p.rowReader, kinds: p.kinds, places: map[roundName]int{}}
	}
	return kept
}

func (p *pivot) hasLevels() bool { return p.tau >= 0 && (p.kind < 0 || p.kinds.used() == "quantile") }

func (p *pivot) add(row *Round) error {
	expert, err := p.text(p.expert)
	expert = cmp.Or(p.folder, expert)
	if err != nil || !p.keeps(expert) {
		return err
	}
	if p.isLong() && expert == "" {
		return p.table.CellErrorf(p.expert, "the row names no expert")
	}
	if err := p.fill(row); err != nil {
		return err
	}
	level, err := p.levelNumber()
	if err != nil {
		return err
	}
	p.others.note(p.roles)
	line := p.countLine(row)
	row.Time, row.Cutoff = p.spellings.of(p.roles, row.Time), p.spellings.of(p.roles, row.Cutoff)
	round, told := p.roundOf(row), outcome{row.Outcome, row.OutcomeLabel}
	if round.outcome.differs(told) {
		return p.repeatError(round, p.bothLines(round.outcomeLine, line)+" give different outcomes")
	}
	if !round.outcome.known() {
		round.outcome, round.outcomeLine = outcome{told.number, strings.Clone(told.label)}, line
	}
	for _, label := range row.Labels {
		row.Advice = append(row.Advice, p.labelIDs.LabelNumber(label))
	}
	for id, value := range row.Advice {
		if p.isLong() {
			id = p.expertIDs.Number(expert)
		}
		if !math.IsNaN(value) {
			round.cells = append(round.cells, pivotCell{uint16(id), uint16(level), line, value})
			p.bytes += cellBytes
		}
	}
	switch {
	case len(p.expertIDs.Texts) > maxColumns:
		return p.table.CellErrorf(p.expert, "the table has more experts than the limit of %d: is this the column that names them?", maxColumns)
	case p.bytes > maxPivotBytes:
		return p.table.Errorf("a long table is held in memory, and this one is over the limit of %d GiB: choose a part of it with --where or --experts", maxPivotBytes>>30)
	}
	return nil
}

// countLine gives a row a number that tells both its file and its line.
func (p *pivot) countLine(row *Round) uint32 {
	if len(p.starts) == 0 || p.starts[len(p.starts)-1].name != row.File {
		p.starts = append(p.starts, fileStart{row.File, p.lines})
	}
	p.lines = p.starts[len(p.starts)-1].lines + row.Line
	return uint32(p.lines)
}

// lineName undoes countLine.
func (p *pivot) lineName(counted uint32) string {
	start := p.starts[sort.Search(len(p.starts), func(i int) bool { return p.starts[i].lines >= int(counted) })-1]
	name := fmt.Sprint("line ", int(counted)-start.lines)
	if start.name != "" {
		name += " of " + start.name
	}
	return name
}

func (p *pivot) bothLines(a, b uint32) string { return p.lineName(a) + " and " + p.lineName(b) }

func (p *pivot) keys(yield func(string) bool) {
	for i := range p.rounds {
		if !yield(p.rounds[i].key) {
			return
		}
	}
}

func (p *pivot) levelNumber() (int, error) {
	if !p.hasLevels() {
		return 0, nil
	}
	tau, err := p.readLevel()
	if err != nil {
		return 0, err
	}
	number := slices.IndexFunc(p.levels, func(level float64) bool { return sameLevel(level, tau) })
	if number >= 0 {
		return number, nil
	}
	if len(p.levels) == maxLevels {
		return 0, p.table.CellErrorf(p.tau, "the table has more levels than the limit of %d", maxLevels)
	}
	p.levels = append(p.levels, tau)
	return len(p.levels) - 1, nil
}

func (p *pivot) roundOf(row *Round) *pivotRound {
	name := roundName{row.Key, row.Time, row.Cutoff, row.Horizon}
	place, seen := p.places[name]
	if !seen {
		// A cell shares its memory with its whole line.
		name = roundName{strings.Clone(row.Key), strings.Clone(row.Time), strings.Clone(row.Cutoff), row.Horizon}
		place = len(p.rounds)
		p.places[name] = place
		p.rounds = append(p.rounds, pivotRound{roundName: name, file: row.File, line: row.Line, outcome: outcome{number: math.NaN()}})
		p.bytes += roundBytes
	}
	return &p.rounds[place]
}

func (p *pivot) checkFound() error {
	for _, name := range p.options.Experts {
		if countNames([]string{name}, p.expertIDs.Texts) == 0 {
			return fmt.Errorf("%s has no forecast by %q: check --experts", p.input.Name, name)
		}
	}
	switch {
	case len(p.rounds) > 0:
		return nil
	case p.kind >= 0:
		return fmt.Errorf("%s has no row whose output_type can be mixed: those are %s", p.input.Name, strings.Join(mixedKinds, ", "))
	}
	return fmt.Errorf("%s has a header but no rows", p.input.Name)
}

// checkRepeats puts each round's cells in order, and fails if an expert has two forecasts of one thing.
func (p *pivot) checkRepeats() error {
	order := func(a, b pivotCell) int {
		return cmp.Or(cmp.Compare(a.expert, b.expert), cmp.Compare(a.level, b.level))
	}
	for i := range p.rounds {
		round := &p.rounds[i]
		slices.SortStableFunc(round.cells, order)
		for j := 1; j < len(round.cells); j++ {
			a, b := round.cells[j-1], round.cells[j]
			if order(a, b) == 0 {
				return p.repeatError(round, p.bothLines(a.line, b.line)+" both hold the forecast of "+p.expertIDs.Texts[a.expert])
			}
		}
	}
	return nil
}

// repeatError suggests the flags that would tell apart two rows that disagree.
func (p *pivot) repeatError(round *pivotRound, problem string) error {
	problem = fmt.Sprintf("%s: %s for the time %s", p.input.Name, problem, quote(round.time))
	if p.key >= 0 {
		problem += ", key " + quote(round.key)
	}
	if p.cutoff >= 0 {
		problem += ", cutoff " + quote(round.cutoff)
	}
	flags := p.others.separatingFlags(p.roles)
	if flags == nil {
		return fmt.Errorf("%s: remove one of the rows", problem)
	}
	return &FlagsError{Problem: problem, Flags: flags}
}

// sortByTime is for a table that has one expert's rows after another's, where the order in which
// rounds are first met means nothing. Times that cannot be read stay in that order.
func (p *pivot) sortByTime() {
	var times Numbering
	for i := range p.rounds {
		times.Number(p.rounds[i].time)
	}
	instants, err := ReadInstants(times.Texts)
	if err != nil {
		return
	}
	slices.SortStableFunc(p.rounds, func(a, b pivotRound) int {
		return cmp.Compare(instants.All[times.numbers[a.time]].At, instants.All[times.numbers[b.time]].At)
	})
}
