package report

import (
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/weighvane/weighvane/internal/tools/backtest/trace"
	"github.com/weighvane/weighvane/internal/tools/table"
)

var (
	compactDate = regexp.MustCompile(`^(19|20)\d{6}$`)
	zoneOffset  = regexp.MustCompile(`(:\d\d(?:[.,]\d+)?)\s*(?:UTC|GMT)?[-+]\d\d(?::?\d\d)?$`)
)

// times are those of a key's points, as numbers that never fall.
type times struct {
	at []float64
	// Dates are in seconds since 1970, by the clock of the first one's zone.
	dates bool
}

// readTimes reports false unless every time can be read and they are in order. Where 01/02/2025 may
// be January or February, it takes the reading that spaces the rounds more evenly.
func readTimes(points []trace.Point) (times, bool) {
	monthFirst, ok := parseTimes(points, false)
	if ok && monthFirst.spread() <= float64(len(points)) {
		return monthFirst, true
	}
	if dayFirst, also := parseTimes(points, true); also && (!ok || dayFirst.spread() < monthFirst.spread()) {
		return dayFirst, true
	}
	return monthFirst, ok
}

func parseTimes(points []trace.Point, dayFirst bool) (times, bool) {
	var t times
	for i, p := range points {
		cell := p.Time
		if compactDate.MatchString(cell) {
			cell += " 00:00" // without a time of day it would be read as a number
		}
		instant, ok := table.ParseInstant(cell, dayFirst)
		if !ok || math.Abs(instant.At) > 1e50 || i > 0 && (instant.IsDate != t.dates || instant.At < t.at[i-1]) {
			return times{}, false
		}
		t.at, t.dates = append(t.at, instant.At), instant.IsDate
	}
	if first := points[0].Time; zoneOffset.MatchString(first) {
		local, _ := table.ParseInstant(zoneOffset.ReplaceAllString(first, "$1"), dayFirst)
		offset := local.At - t.at[0]
		for i := range t.at {
			t.at[i] += offset
		}
	}
	return t, true
}

// step returns the median step between distinct times.
func (t times) step() float64 {
	var steps []float64
	for i := 1; i < len(t.at); i++ {
		if t.at[i] > t.at[i-1] {
			steps = append(steps, t.at[i]-t.at[i-1])
		}
	}
	switch {
	case len(steps) > 0:
		slices.Sort(steps)
		return steps[(len(steps)-1)/2]
	case t.dates:
		return day
	}
	return 1
}

// spread returns how many usual steps lie between the first time and the last.
func (t times) spread() float64 { return (t.at[len(t.at)-1] - t.at[0]) / t.step() }

func dateAt(seconds float64) time.Time { return time.Unix(int64(seconds), 0).UTC() }
