package report

import (
	"math"
	"strconv"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/tools/backtest/trace"
)

// rounds is the table of a key's kept rounds. It is there for readers with no script, and the script reads it too.
func (c *course) rounds() section {
	type column struct {
		name string
		cell func(point) string
	}
	columns := []column{{"Time", func(p point) string { return when(p.Time, p.Round) }}}
	if c.key.Horizons > 1 {
		columns = append(columns, column{"Horizon", func(p point) string { return strconv.Itoa(p.Horizon) }})
	}
	switch {
	case c.Wealth != nil:
		columns = append(columns,
			column{"Growth", func(p point) string { return exact(p.Predictions[0]) }},
			column{"Wealth", func(p point) string { return exact(wealth(p.Total.Rule)) }})
	case math.IsNaN(c.end.Outcome):
		columns = append(columns, column{"Loss", func(p point) string { return exact(p.Loss) }})
	default:
		columns = append(columns, column{"Outcome", func(p point) string { return exact(p.Outcome) }})
		for _, level := range c.shownLevels() {
			columns = append(columns, column{capital(c.predictionName(level)), func(p point) string { return exact(p.Predictions[level]) }})
		}
	}
	leader := "Leader"
	if c.key.Horizons > 1 {
		leader = "Leader over horizons" // the round's own horizon may favour another
	}
	columns = append(columns, column{leader, func(p point) string { return c.leaderName(p.Leader) }})

	s := section{Table: make([][]string, 1+len(c.key.Points))}
	for _, column := range columns {
		s.Table[0] = append(s.Table[0], column.name)
		for i := range c.key.Points {
			s.Table[1+i] = append(s.Table[1+i], column.cell(&c.key.Points[i]))
		}
	}
	return s
}

// readout is what the script needs, beside the table of rounds, to show any one of them.
type readout struct {
	// At is where each round is drawn, as a percentage of the width.
	At numbers `json:"at"`
	// Legends has a list for each entry of the key's legends, in their order on the page.
	Legends []numbers `json:"legends"`
	// Forecasts and Weights have a list for each round, with a number for each expert.
	Forecasts []numbers `json:"forecasts"`
	Weights   []numbers `json:"weights"`
}

func (c *course) readout(charts []chart) readout {
	var r readout
	for i, p := range c.key.Points {
		r.At = append(r.At, math.Round(c.axis.strips[i].middle*1e5/side)/1e3)
		r.Forecasts = append(r.Forecasts, c.forecasts(p))
		weights := make(numbers, len(p.Played))
		for place, weight := range p.Played {
			weights[place] = roundWeight(weight)
		}
		r.Weights = append(r.Weights, weights)
	}
	for _, ch := range charts {
		for _, s := range ch.Series {
			r.Legends = append(r.Legends, significant(s.values, s.digits))
		}
	}
	return r
}

func (c *course) forecasts(p trace.Point) numbers {
	if c.Loss == model.ZeroOne {
		return nil // labels are known here only by the engine's codes
	}
	return significant(p.Forecasts, exactDigits)
}

func roundWeight(x float64) float64 { return math.Round(x*1e4) / 1e4 }

func significant(values []float64, digits int) numbers {
	list := make(numbers, len(values))
	for i, x := range values {
		list[i] = rounded(x, digits)
	}
	return list
}

// numbers is a list in JSON that has null for what is not finite.
type numbers []float64

func (n numbers) MarshalJSON() ([]byte, error) {
	text := []byte{'['}
	for i, x := range n {
		if i > 0 {
			text = append(text, ',')
		}
		if math.Abs(x) <= math.MaxFloat64 {
			text = strconv.AppendFloat(text, x, 'g', -1, 64)
		} else {
			text = append(text, "null"...)
		}
	}
	return append(text, ']'), nil
}
