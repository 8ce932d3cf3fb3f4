package learner

import (
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/base/vec"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
)

// Advice is what the experts said in one round, in the order of a roster.
type Advice struct {
	Roster *Roster
	Form   model.Form
	// Width is the number of numbers in one forecast.
	Width int
	Awake []bool
	// Forecasts holds Width columns, each with a number for every expert; 0 for sleepers.
	// In LabelForm the numbers are indexes into labels.
	Forecasts []float64

	labels      []string
	hasSleepers bool
}

func (a *Advice) column(c int) []float64 { return a.Forecasts[c*len(a.Awake):][:len(a.Awake)] }

// mask returns Awake as rules take it: nil if nobody sleeps.
func (a *Advice) mask() []bool {
	if a.hasSleepers {
		return a.Awake
	}
	return nil
}

// reset makes advice in which everyone sleeps.
func (a *Advice) reset(r *Roster, form model.Form, width int) {
	a.resize(r, form, width)
	a.hasSleepers = true
	clear(a.Awake)
	clear(a.Forecasts)
}

// resize leaves it to the caller to say who is awake, and with what forecast.
func (a *Advice) resize(r *Roster, form model.Form, width int) {
	n := len(r.Names)
	a.Roster, a.Form, a.Width = r, form, width
	a.Awake = sized(a.Awake, n)
	a.Forecasts = sized(a.Forecasts, n*width)
	a.labels = a.labels[:0]
}

func (a *Advice) noteSleepers() { a.hasSleepers = slices.Contains(a.Awake, false) }

// AwakePlace returns the place of the named expert, or -1 if it is unknown or sleeps.
func (a *Advice) AwakePlace(name string) int {
	if name == "" {
		return -1
	}
	if place := a.Roster.Place(name); place >= 0 && a.Awake[place] {
		return place
	}
	return -1
}

// put wakes an expert with a checked forecast, and returns how many of its numbers were clamped.
func (a *Advice) put(m *model.Model, place int, d *input.Datum) (clamps uint64) {
	a.Awake[place] = true
	switch n := len(a.Awake); a.Form {
	case model.NumberForm:
		a.Forecasts[place] = m.Clamp(d.Number)
		if a.Forecasts[place] != d.Number {
			clamps++
		}
	case model.LossForm:
		a.Forecasts[place] = d.Number
	case model.QuantileForm:
		for c, x := range d.List {
			a.Forecasts[c*n+place] = m.Clamp(x)
			if a.Forecasts[c*n+place] != x {
				clamps++
			}
		}
	case model.ClassForm:
		sum := vec.Sum(d.List)
		if 1-1e-12 < sum && sum < 1+1e-12 {
			sum = 1
		}
		for c, x := range d.List {
			a.Forecasts[c*n+place] = x / sum
		}
	case model.LabelForm:
		label := d.Label()
		index := slices.Index(a.labels, label)
		if index < 0 {
			index = len(a.labels)
			a.labels = append(a.labels, label)
		}
		a.Forecasts[place] = float64(index)
	}
	return clamps
}

// WakeAll marks every expert as awake, whatever its forecast.
func (a *Advice) WakeAll() {
	for i := range a.Awake {
		a.Awake[i] = true
	}
	a.hasSleepers = false
}

// FillSleepers gives sleepers the others' mean forecast, for rules that need every expert.
func (a *Advice) FillSleepers(w *Workspace) {
	if !a.hasSleepers {
		return
	}
	w.even = a.evenWeights(w.even)
	for c := range a.Width {
		column := a.column(c)
		mean := vec.Dot(w.even, column)
		if a.Form == model.LabelForm {
			mean = float64(a.vote(w.even))
		}
		for i, awake := range a.Awake {
			if !awake {
				column[i] = mean
			}
		}
	}
	a.WakeAll()
}

// evenWeights writes the weights of the plain average.
func (a *Advice) evenWeights(dst []float64) []float64 {
	dst = sized(dst, len(a.Awake))
	count := len(a.Awake)
	if a.hasSleepers {
		count = 0
		for _, awake := range a.Awake {
			if awake {
				count++
			}
		}
	}
	share := 1 / float64(count)
	for i, awake := range a.Awake {
		dst[i] = 0
		if awake {
			dst[i] = share
		}
	}
	return dst
}

// mix appends the weighted forecast for one objective: one number, or the probability of each class.
func (a *Advice) mix(dst []float64, objective int, weights []float64) []float64 {
	if a.Form != model.ClassForm {
		// Some rules' weights are free to grow.
		return append(dst, input.Saturate(vec.Dot(weights, a.column(objective))))
	}
	for c := range a.Width {
		dst = append(dst, vec.Dot(weights, a.column(c)))
	}
	return dst
}

// forecast writes what a rule's weights predict: the drawn expert's forecast if choice is a place,
// else the vote or the mix. A single column of weights serves every quantile.
func (a *Advice) forecast(dst, weights []float64, choice int) []float64 {
	dst = dst[:0]
	switch n := len(a.Awake); {
	case choice >= 0:
		for c := range a.Width {
			dst = append(dst, a.column(c)[choice])
		}
	case a.Form == model.LabelForm:
		dst = append(dst, float64(a.vote(weights)))
	case a.Form == model.QuantileForm:
		for c := range a.Width {
			dst = a.mix(dst, c, weights[c*n%len(weights):][:n])
		}
		a.undoRounding(dst)
		// Sorting stops quantiles from crossing, and never raises their total loss.
		slices.Sort(dst)
	default:
		dst = a.mix(dst, 0, weights)
		a.undoRounding(dst)
	}
	return dst
}

// undoRounding replaces a mix that is within rounding of the first awake expert's forecast, so that
// experts who agree on 100 do not give 100.00000000000001.
func (a *Advice) undoRounding(mix []float64) {
	first := slices.Index(a.Awake, true)
	for c, x := range mix {
		if said := a.column(c)[first]; math.Abs(x-said) <= 0x1p-49*math.Abs(said) {
			mix[c] = said
		}
	}
}

// vote returns the label with the most weight; of equals, the first in alphabetical order.
func (a *Advice) vote(weights []float64) int {
	totals := make([]float64, len(a.labels))
	for place, weight := range weights {
		if a.Awake[place] {
			totals[int(a.Forecasts[place])] += weight
		}
	}
	winner := 0
	for label, total := range totals {
		if total > totals[winner] || total == totals[winner] && a.labels[label] < a.labels[winner] {
			winner = label
		}
	}
	return winner
}

// alignedTo returns past advice in the order of the present roster: experts who have joined since
// sleep, and those who have left are gone. It is nil if the live rule cannot learn from what
// remains. It lasts until the workspace aligns other advice.
func (a *Advice) alignedTo(w *Workspace, r *Roster) *Advice {
	if a.Roster.equal(r) {
		return a
	}
	aligned := &w.aligned
	aligned.reset(r, a.Form, a.Width)
	aligned.labels = append(aligned.labels, a.labels...)
	for old, name := range a.Roster.Names {
		if place := r.Place(name); place >= 0 && a.Awake[old] {
			aligned.Awake[place] = true
			for c := range a.Width {
				aligned.column(c)[place] = a.column(c)[old]
			}
		}
	}
	aligned.noteSleepers()
	if aligned.hasSleepers && (!w.model.LiveRule().Elastic || !slices.Contains(aligned.Awake, true)) {
		return nil
	}
	return aligned
}
