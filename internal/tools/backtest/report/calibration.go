package report

import "fmt"

// calibration sets predicted probabilities beside how often the outcome was 1. Drawn over time, such outcomes are noise.
type calibration struct {
	// Line joins the Dots, one for each tenth in which there were predictions.
	Line, Dots string
	Ticks      []tick
	Grid       string
	Bins       section
}

func (c *course) binary() bool { return c.Levels == nil && c.key.Calibration.Binary() }

func (c *course) calibration() *calibration {
	if !c.binary() {
		return nil
	}
	cal := &calibration{Bins: section{Table: [][]string{{"Predicted", "Mean prediction", "Share of 1s", "Rounds"}}}}
	unit := scale{0, 1}
	for _, at := range []float64{0, 0.25, 0.5, 0.75, 1} {
		cal.Ticks = append(cal.Ticks, unit.tick(at, fmt.Sprint(at)))
		cal.Grid += fmt.Sprintf("M0 %[1]dH%[2]dM%[1]d 0V%[2]d", int(unit.place(at)), side)
	}
	var line, dots pen
	bins := c.key.Calibration.Bins
	for i, bin := range bins {
		if bin.Rounds == 0 {
			continue
		}
		predicted, observed := bin.Predictions/float64(bin.Rounds), bin.Outcomes/float64(bin.Rounds)
		x, y := unit.place(min(max(predicted, 0), 1)), side-unit.place(observed)
		line.to(x, y)
		dots.lift()
		dots.to(x, y)
		tenth := fmt.Sprintf("%.1f to %.1f", float64(i)/float64(len(bins)), float64(i+1)/float64(len(bins)))
		cal.Bins.Table = append(cal.Bins.Table, []string{tenth, figure(predicted, 0), figure(observed, 0), grouped(bin.Rounds)})
	}
	cal.Line, cal.Dots = line.String(), dots.String()
	return cal
}
