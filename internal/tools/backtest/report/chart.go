package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
)

// chart is a figure over time. It becomes SVG in the page itself, so that it prints and needs no script.
type chart struct {
	// Name tells it from a key's other charts.
	Name, Title, Caption string
	Series               []series
	Stacked              bool
	Axis                 *timeline
	YTicks               []tick
	// Grid is the path of the lines across, and Zero that of the one at 0.
	Grid, Zero string

	// levels marks values whose distance from 0 means nothing, and which do not carry over a gap in time.
	levels      bool
	logarithmic bool
	// warmUp is how many of the first points have no say in the scale.
	warmUp int
}

// series is one line or area. It has a value for each point, which is NaN where there is none.
type series struct {
	Name, Class, Path string
	values            []float64
	// digits is how many significant ones its values are given with.
	digits int
	// reach, if set, lets a series run off the chart sooner than stretch the scale by more than so many times.
	reach float64
	// optional marks an expert that is left out if it would run off the chart.
	optional bool
}

// draw lays out the chart along an axis.
func (c chart) draw(axis *timeline) chart {
	c.Axis = axis
	s := c.fitScale()
	if c.Stacked {
		c.stack(s)
		return c
	}
	offChart := func(line series) bool {
		own := c.extent(line.values)
		return s.place(own.low) < -side/100 || s.place(own.high) > side+side/100
	}
	drawn := slices.DeleteFunc(slices.Clone(c.Series), func(line series) bool { return line.optional && offChart(line) })
	if len(drawn) < len(c.Series) {
		c.Caption += " Experts far from these are left out."
	}
	c.Series = drawn
	var cut []string
	for i, line := range c.Series {
		c.Series[i].Path = c.linePath(line.values, s)
		if offChart(line) {
			cut = append(cut, line.Name)
		}
	}
	if len(cut) > 0 {
		c.Caption += " So that the rest can be read, these run off the chart: " + listed(cut) + "."
	}
	return c
}

func (c *chart) height(value float64) float64 {
	if c.logarithmic {
		return math.Log10(value)
	}
	return value
}

// extent returns the least and greatest height of some values. It is inside out if there are none.
func (c *chart) extent(values []float64) scale {
	s := scale{math.Inf(1), math.Inf(-1)}
	for _, value := range values {
		if !math.IsNaN(value) {
			s = s.with(scale{c.height(value), c.height(value)})
		}
	}
	return s
}

func (s scale) with(other scale) scale { return scale{min(s.low, other.low), max(s.high, other.high)} }

// span returns the heights that the chart must hold.
func (c *chart) span() scale {
	if c.Stacked {
		return scale{0, 1}
	}
	firm := scale{}
	if c.levels {
		firm = c.extent(nil)
	}
	for _, line := range c.Series {
		if line.reach == 0 {
			firm = firm.with(c.extent(line.values[c.warmUp:]))
		}
	}
	all := firm
	for _, line := range c.Series {
		wider := firm.with(c.extent(line.values[c.warmUp:]))
		if firm.low == firm.high || wider.high-wider.low <= line.reach*(firm.high-firm.low) {
			all = all.with(wider)
		}
	}
	if size := max(all.high, -all.low); all.high-all.low <= 1e-9*size+1e-300 {
		all.high += max(size/100, 1)
	}
	return all
}

// fitScale widens the span to round values, and labels those.
func (c *chart) fitScale() scale {
	s := c.span()
	if c.logarithmic && s.high-s.low < 1 {
		c.logarithmic = false
		s = c.span()
	}
	values, digits := roundValues(s)
	if c.logarithmic {
		values, digits = roundPowers(s), 3
		c.Caption += " The scale is logarithmic."
	}
	s = c.extent(values)
	for _, value := range values {
		c.YTicks = append(c.YTicks, s.tick(c.height(value), short(value, digits)))
		across := fmt.Sprintf("M0 %.0fH%d", side-s.place(c.height(value)), side)
		if c.height(value) == 0 {
			c.Zero = across
		} else {
			c.Grid += across
		}
	}
	return s
}

// linePath joins a line's points. Of those that share a column of the square it draws the highest
// and lowest, so a path has a bounded length and still shows every spike.
func (c *chart) linePath(values []float64, s scale) string {
	var p pen
	strips := c.Axis.strips
	for from := 0; from < len(values); {
		x, to := math.Round(strips[from].middle), from+1
		for to < len(values) && math.Round(strips[to].middle) == x {
			to++
		}
		column := c.extent(values[from:to])
		if column.low > column.high || c.levels && strips[from].afterGap {
			p.lift()
		}
		if column.low <= column.high {
			ends := []float64{column.low, column.high}
			if values[from] > values[to-1] {
				slices.Reverse(ends)
			}
			for _, height := range ends {
				p.to(x, side-min(max(s.place(height), -side), 2*side))
			}
		}
		from = to
	}
	return p.String()
}

// stack draws each area from the floor up to the sum of itself and those after it, which cover the rest.
// Points that are too close to draw apart share a step, at their mean.
func (c *chart) stack(s scale) {
	tops, narrowest := make([]float64, len(c.Axis.strips)), 1.0
	if len(tops) > side {
		narrowest = 4
		c.Caption += " Rounds that are too close to tell apart are drawn as their mean."
	}
	for i := range slices.Backward(c.Series) {
		floats.Add(tops, c.Series[i].values)
		var p pen
		p.to(0, side)
		from := 0
		for to := 1; to <= len(tops); to++ {
			right := float64(side)
			if to < len(tops) {
				right = math.Round(c.Axis.strips[to].left)
			}
			if right-p.x >= narrowest || to == len(tops) {
				top := side - s.place(floats.Sum(tops[from:to])/float64(to-from))
				p.to(p.x, top)
				p.to(right, top)
				from = to
			}
		}
		p.to(side, side)
		c.Series[i].Path = p.String()
	}
}

// pen writes an SVG path in whole, relative steps, which are the shortest to write.
type pen struct {
	strings.Builder
	x, y float64
	down bool
}

func (p *pen) lift() { p.down = false }

func (p *pen) to(x, y float64) {
	x, y = math.Round(x), math.Round(y)
	dx, dy := int(x-p.x), int(y-p.y)
	switch {
	case !p.down:
		fmt.Fprintf(p, "M%d %dh0", int(x), int(y)) // a lone point shows as a dot
	case dx != 0 && dy != 0:
		fmt.Fprintf(p, "l%d %d", dx, dy)
	case dx != 0:
		fmt.Fprintf(p, "h%d", dx)
	case dy != 0:
		fmt.Fprintf(p, "v%d", dy)
	}
	p.x, p.y, p.down = x, y, true
}
