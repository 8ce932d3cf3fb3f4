package table

import (
	"cmp"
	"fmt"
	"slices"
)

// Instants are the times of one table, all read in the same way.
type Instants struct {
	All []Instant
	// orders lists the values of dayFirst under which every cell so far can be read.
	orders []bool
}

// TimeError says why a cell cannot be placed in time. Cell is its place among those given.
type TimeError struct {
	Cell   int
	Reason string
}

func (e *TimeError) Error() string { return e.Reason }

// ReadInstants reads cells whose order matters. Its error is a [*TimeError].
func ReadInstants(cells []string) (*Instants, error) {
	in := &Instants{orders: []bool{false, true}}
	return in, in.Extend(cells)
}

// Extend reads the cells that have been appended since the last call. Where days and months can be
// swapped, the two readings must put the cells in the same order.
func (in *Instants) Extend(cells []string) error {
	var readings [][]Instant
	var orders []bool
	known, furthest := len(in.All), 0
	for _, dayFirst := range in.orders {
		reading := make([]Instant, 0, len(cells)-known)
		for _, cell := range cells[known:] {
			instant, ok := ParseInstant(cell, dayFirst)
			if !ok {
				break
			}
			reading = append(reading, instant)
		}
		furthest = max(furthest, known+len(reading))
		if known+len(reading) == len(cells) {
			readings, orders = append(readings, reading), append(orders, dayFirst)
		}
	}
	if readings == nil && cells[furthest] == "" {
		return &TimeError{furthest, "the row's time or cutoff is empty, so it cannot be put in order: fill it in, or remove the row"}
	}
	if readings == nil {
		return &TimeError{furthest, fmt.Sprintf("%s cannot be read as a time like the others: write dates as 2026-01-31, or as numbers", quote(cells[furthest]))}
	}
	if len(readings) == 2 && !slices.Equal(readings[0], readings[1]) {
		if swapped := firstSwapped(readings[0], readings[1]); swapped >= 0 {
			return &TimeError{known + swapped, fmt.Sprintf("%s could have the day or the month first, and the order of the rows depends on which: write dates as 2026-01-31", quote(cells[known+swapped]))}
		}
		orders = orders[:1]
	}
	in.All, in.orders = append(in.All, readings[0]...), orders
	for i := known; i < len(cells); i++ {
		if in.All[i].IsDate != in.All[0].IsDate {
			return &TimeError{i, fmt.Sprintf("%s cannot be compared with %s: write all times and cutoffs as dates, or all as numbers", quote(cells[i]), quote(cells[0]))}
		}
	}
	return nil
}

// firstSwapped returns a cell that two readings put in different orders, or -1.
func firstSwapped(one, other []Instant) int {
	places := make([]int, len(one))
	for i := range places {
		places[i] = i
	}
	slices.SortFunc(places, func(a, b int) int { return cmp.Compare(one[a].At, one[b].At) })
	for i := 1; i < len(places); i++ {
		a, b := places[i-1], places[i]
		if cmp.Compare(one[a].At, one[b].At) == cmp.Compare(other[a].At, other[b].At) {
			continue
		}
		if one[a] != other[a] {
			return a
		}
		return b
	}
	return -1
}
