package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/weighvane/weighvane/internal/tools/backtest"
)

// Shapes are drawn in a square of this side and stretched to fit. Text is placed by percentages,
// so it keeps its size on any screen.
const side = 1000

// hoverBands is how many strips of a chart show its values under the pointer.
const hoverBands = 32

type chart struct {
	Title, Caption string
	// Levels marks values whose distance from 0 means nothing, which get the page's whole width.
	Stacked, Levels bool
	Series          []series
	XTicks, YTicks  []tick
	Bands           []band
}

// series is one line or area. Its values are NaN where it has none.
type series struct {
	Name, Class, Path string
	values            []float64
}

type tick struct {
	At    float64 // percent of the width or height
	Label string
	Class string
}

type band struct {
	At, Width float64
	Text      string
}

// draw lays out a chart whose series have a value for each of the points.
func (c chart) draw(trace *backtest.Trace) chart {
	points := trace.Points
	last := float64(points[len(points)-1].Round)
	across := func(round int) float64 { return side * float64(round) / last }
	if !c.Stacked && last > 1 { // a round is a point on a line, but a strip of an area
		across = func(round int) float64 { return side * float64(round-1) / (last - 1) }
	}
	low, high := c.span()
	step := niceStep((high - low) / 5)
	low, high = step*math.Floor(low/step+1e-3), step*math.Ceil(high/step-1e-3)
	down := func(value float64) float64 { return side * (high - value) / (high - low) }
	for n := math.Round(low / step); n <= math.Round(high/step); n++ {
		t := tick{At: math.Round(down(n*step)) / 10, Label: short(n*step, max(3, 2+int(math.Log10(max(high, -low)/step))))}
		if n == 0 {
			t.Class = "zero"
		}
		c.YTicks = append(c.YTicks, t)
	}
	if c.Stacked {
		c.stack(points, across, down)
	} else {
		c.trace(points, across, down)
	}
	c.label(trace, across)
	return c
}

// span returns the least and greatest value to be drawn.
func (c *chart) span() (low, high float64) {
	if c.Levels {
		low, high = math.Inf(1), math.Inf(-1)
	}
	for _, s := range c.Series {
		for _, value := range s.values {
			if !math.IsNaN(value) {
				low, high = min(low, value), max(high, value)
			}
		}
	}
	if c.Stacked {
		return 0, 1
	}
	if size := max(high, -low); high-low <= 1e-9*size+1e-300 {
		return low, high + max(size/100, 1)
	}
	return low, high
}

func (c *chart) trace(points []backtest.Point, across func(int) float64, down func(float64) float64) {
	for i := range c.Series {
		var path strings.Builder
		pen := 'M'
		for p, value := range c.Series[i].values {
			if math.IsNaN(value) {
				pen = 'M'
				continue
			}
			if fmt.Fprintf(&path, "%c%.0f %.0f", pen, across(points[p].Round), down(value)); pen == 'M' {
				path.WriteString("h0") // a lone point shows as a dot
			}
			pen = 'L'
		}
		c.Series[i].Path = path.String()
	}
}

// stack draws each area from the floor up to the sum of itself and those after it, which cover the rest.
func (c *chart) stack(points []backtest.Point, across func(int) float64, down func(float64) float64) {
	tops := make([]float64, len(points))
	for i := range slices.Backward(c.Series) {
		var path strings.Builder
		fmt.Fprintf(&path, "M0 %d", side)
		for p, value := range c.Series[i].values {
			tops[p] += value
			fmt.Fprintf(&path, "V%.0fH%.0f", down(tops[p]), across(points[p].Round))
		}
		c.Series[i].Path = fmt.Sprintf("%sV%dZ", &path, side)
	}
}

func (c *chart) label(trace *backtest.Trace, across func(int) float64) {
	points := trace.Points
	when := func(p backtest.Point) string { return printable(cmp.Or(p.Time, "round "+grouped(p.Round))) }
	last := len(points) - 1
	c.XTicks = []tick{{100, when(points[last]), "end"}}
	if last > 0 {
		c.XTicks = append(c.XTicks, tick{0, when(backtest.Point{Round: 1, Time: trace.Start}), "start"})
	}
	if middle := points[last/2]; last > 3 && len(when(middle)) <= 20 {
		c.XTicks = append(c.XTicks, tick{math.Round(across(middle.Round)) / 10, when(middle), "middle"})
	}
	bands, from := min(hoverBands, len(points)), 0.0
	for b := 1; b <= bands; b++ {
		p := b*len(points)/bands - 1
		text := when(points[p])
		for _, s := range c.Series {
			if value := s.values[p]; !math.IsNaN(value) {
				text += "\n" + s.Name + ": " + short(value, 4)
			}
		}
		to := math.Round(side * float64(points[p].Round) / float64(points[last].Round))
		c.Bands, from = append(c.Bands, band{from, to - from, text}), to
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
