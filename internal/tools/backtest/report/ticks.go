package report

import (
	"math"
	"strconv"
	"time"
)

// Shapes are drawn in a square of this side and stretched to fit. Labels are placed by percentages,
// so they keep their size on any screen.
const side = 1000

// labelRoom is the width in pixels that a label under an axis needs.
const labelRoom = 56

// screens has the least width in pixels of a plot on each kind of screen. The style sheet hides
// the labels of a class on narrower ones.
var screens = []struct {
	class string
	width float64
}{{"", 240}, {"medium", 560}, {"large", 960}}

// mostTicks is how many labels fit on the widest screen.
var mostTicks = screens[len(screens)-1].width / labelRoom

// scale maps values from low to high onto the side.
type scale struct{ low, high float64 }

func (s scale) place(value float64) float64 { return side * (value - s.low) / (s.high - s.low) }

type tick struct {
	// At is a percentage of the width or height.
	At           float64
	Label, Class string
}

func (s scale) tick(value float64, label string) tick {
	return tick{At: math.Round(s.place(value)) * 100 / side, Label: label}
}

// spaced classes evenly spaced ticks, so that each screen shows as many as fit.
func spaced(ticks []tick) []tick {
	if len(ticks) < 2 {
		return ticks
	}
	apart := (ticks[len(ticks)-1].At - ticks[0].At) / float64(len(ticks)-1) / 100
	for i := range ticks {
		ticks[i].Class = screens[len(screens)-1].class
		for _, screen := range screens {
			every := 1
			for float64(every)*apart*screen.width < labelRoom && every < len(ticks) {
				every *= 2
			}
			if i%every == 0 {
				ticks[i].Class = screen.class
				break
			}
		}
	}
	return ticks
}

// numberTicks are no closer than the data's step.
func numberTicks(s scale, step float64) []tick {
	var ticks []tick
	least := max((s.high-s.low)/mostTicks, step)
	every := niceStep(least)
	if every == 2.5 {
		every = 5 // there is no round 2.5
	}
	for i := range int(mostTicks) + 1 {
		n := math.Ceil(s.low/every) + float64(i)
		if n*every > s.high {
			break
		}
		label := strconv.FormatFloat(n*every, 'g', 6, 64)
		if n == 0 || s.high >= 1e6 {
			label = short(n*every, 4)
		}
		ticks = append(ticks, s.tick(n*every, label))
	}
	return spaced(ticks)
}

// roundValues returns about six evenly spaced values that enclose a scale, and the digits that tell them apart.
func roundValues(s scale) (values []float64, digits int) {
	const slack = 1e-3 // a rounding error is not worth another step
	step := niceStep((s.high - s.low) / 5)
	for n := math.Floor(s.low/step + slack); n <= math.Ceil(s.high/step-slack); n++ {
		values = append(values, n*step)
	}
	return values, max(3, 2+int(math.Log10(max(s.high, -s.low)/step)))
}

// roundPowers returns round values whose logarithms enclose a scale.
func roundPowers(s scale) []float64 {
	step, factors := math.Ceil((s.high-s.low)/5), []float64{1}
	if s.high-s.low < 2.5 {
		factors = []float64{1, 2, 5}
	}
	var values []float64
	for power := step * math.Floor(s.low/step); ; power += step {
		for _, factor := range factors {
			height := power + math.Log10(factor)
			if height <= s.low {
				values = nil
			}
			values = append(values, factor*math.Pow(10, power))
			if height >= s.high {
				return values
			}
		}
	}
}

// niceStep rounds up to 1, 2, 2.5 or 5 times a power of ten.
func niceStep(least float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{1, 2, 2.5, 5} {
		if factor*power >= least {
			return factor * power
		}
	}
	return 10 * power
}

const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour
	month  = 365.25 * day / 12
	year   = 12 * month
)

// calendar has the spacings of a time axis. A label has two short lines, and makes sense without its neighbours.
var calendar = []struct {
	seconds float64
	counts  []int
	layout  string
}{
	{1, []int{1, 5, 15, 30}, "15:04\n:05"},
	{minute, []int{1, 5, 15, 30}, "15:04\nJan 2"},
	{hour, []int{1, 3, 6, 12}, "15:04\nJan 2"},
	{day, []int{1, 2, 7, 14}, "Jan 2\n2006"},
	{month, []int{1, 2, 3, 6}, "Jan\n2006"},
	{year, []int{1, 2, 5, 10, 20, 50, 100, 1000}, "2006"},
}

// dateTicks takes a scale in seconds since 1970.
func dateTicks(s scale, step float64) []tick {
	// A short month is a step too.
	least := max((s.high-s.low)/mostTicks, 0.9*step)
	for _, unit := range calendar {
		for _, count := range unit.counts {
			if float64(count)*unit.seconds < least {
				continue
			}
			var ticks []tick
			for n := 0; ; n++ {
				date := nthTick(dateAt(s.low+step/2), unit.seconds, count, n)
				at := float64(date.Unix())
				if at > s.high {
					return spaced(ticks)
				}
				if at >= s.low {
					ticks = append(ticks, s.tick(at, date.Format(unit.layout)))
				}
			}
		}
	}
	return nil
}

// nthTick counts in steps of so many units, from a round date at or before first.
func nthTick(first time.Time, unit float64, count, n int) time.Time {
	y, m, d := first.Date()
	switch unit {
	case year:
		return time.Date(y-y%count+n*count, time.January, 1, 0, 0, 0, 0, time.UTC)
	case month:
		return time.Date(y, m-(m-1)%time.Month(count)+time.Month(n*count), 1, 0, 0, 0, 0, time.UTC)
	case day:
		return time.Date(y, m, d+n*count, 0, 0, 0, 0, time.UTC)
	}
	every := count * int(unit)
	since := first.Hour()*hour + first.Minute()*minute + first.Second()
	return time.Date(y, m, d, 0, 0, since-since%every+n*every, 0, time.UTC)
}

// short writes a number of digits, with a letter for thousands.
func short(x float64, digits int) string {
	for i, suffix := range []string{"k", "M", "B", "T"} {
		if unit := math.Pow(1000, float64(i+1)); math.Abs(x) >= 0.9995*unit && math.Abs(x) < 999.5*unit {
			return strconv.FormatFloat(x/unit, 'g', digits, 64) + suffix
		}
	}
	if x == 0 {
		return "0"
	}
	return strconv.FormatFloat(x, 'g', digits, 64)
}
