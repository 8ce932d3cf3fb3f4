package learner

import (
	"math"
	"slices"

	"github.com/weighvane/weighvane/experts"
	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/formula"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
)

// Builtins is what one key's built-in experts remember.
type Builtins struct {
	// forecasters holds one for each built-in expert and objective; nil for formulas.
	forecasters []experts.Forecaster
	// outcomes holds the latest ones for formulas, oldest first.
	outcomes []float64
}

// NewBuiltins returns built-in experts that have seen nothing.
func NewBuiltins(m *model.Model) Builtins {
	forecasters, _ := m.NewForecasters() // the same settings made them when the model was compiled
	return Builtins{forecasters: forecasters}
}

func (b *Builtins) forecastersOf(m *model.Model, expert int) []experts.Forecaster {
	return b.forecasters[expert*len(m.Objectives):][:len(m.Objectives)]
}

// Observe shows the experts an outcome.
func (b *Builtins) Observe(m *model.Model, outcome float64) {
	for _, f := range b.forecasters {
		if f != nil {
			f.Observe(outcome)
		}
	}
	if keep := m.HistoryLength; keep > 0 {
		b.outcomes = slices.Delete(b.outcomes, 0, max(len(b.outcomes)+1-keep, 0))
		b.outcomes = append(b.outcomes, outcome)
	}
}

// AppendForecasts adds each expert's forecast to dst, Absent for a sleeper, and counts the formulas
// that failed. Lists of quantiles last until the next call with this workspace.
func (b *Builtins) AppendForecasts(w *Workspace, dst, features []input.Named, horizon int) (all []input.Named, failures uint64) {
	return Paths{builtins: b}.AppendForecasts(w, dst, features, horizon)
}

// Paths holds each forecaster's forecasts of the next values. It lasts until its workspace makes another.
type Paths struct {
	builtins *Builtins
	// values holds steps numbers for each forecaster, which are NaN if it sleeps. Without any, the
	// forecasters give their next value at every horizon.
	values []float64
	steps  int
}

// Paths looks so many steps ahead.
func (b *Builtins) Paths(w *Workspace, steps int) Paths {
	w.paths = sized(w.paths, len(b.forecasters)*steps)
	for i, f := range b.forecasters {
		path := w.paths[i*steps:][:steps]
		if f != nil && !experts.Ahead(f, path) {
			for h := range path {
				path[h] = math.NaN()
			}
		}
	}
	return Paths{builtins: b, values: w.paths, steps: steps}
}

func (p Paths) forecast(forecaster, horizon int) (value float64, awake bool) {
	if p.steps == 0 {
		return p.builtins.forecasters[forecaster].Forecast()
	}
	value = p.values[forecaster*p.steps+horizon-1]
	return value, !math.IsNaN(value)
}

// AppendForecasts is that of Builtins, for the value that lies horizon steps ahead.
func (p Paths) AppendForecasts(w *Workspace, dst, features []input.Named, horizon int) (all []input.Named, failures uint64) {
	m, b := w.model, p.builtins
	w.builtinForecasts = sized(w.builtinForecasts, len(b.forecasters))
	in := formula.Input{Horizon: horizon}
	for i := range m.Builtins {
		expert := &m.Builtins[i]
		dst = append(dst, input.Named{Name: expert.Name})
		said := &dst[len(dst)-1].Datum
		if expert.Formula == nil {
			p.askForecasters(w, said, i, horizon)
			continue
		}
		if in.Features == nil {
			in.Features = featureMap(features)
		}
		in.History = b.outcomes[max(len(b.outcomes)-expert.History, 0):]
		if !runFormula(m, said, expert.Formula, in) {
			failures++
		}
	}
	return dst, failures
}

// askForecasters writes one expert's forecast to dst, unless it sleeps.
func (p Paths) askForecasters(w *Workspace, dst *input.Datum, expert, horizon int) {
	m := w.model
	first := expert * len(m.Objectives)
	numbers := w.builtinForecasts[first:][:len(m.Objectives)]
	for objective := range numbers {
		x, awake := p.forecast(first+objective, horizon)
		if !awake {
			return
		}
		// A trend can leave the range that the outcomes stay in. That does not count as clamped input.
		x = m.Clamp(input.Saturate(x))
		if m.Loss.Probabilities && !m.Ranged {
			x = min(max(x, 0), 1)
		}
		numbers[objective] = x
	}
	if m.Form == model.QuantileForm {
		*dst = input.Datum{Shape: input.List, List: numbers}
	} else {
		*dst = input.Datum{Shape: input.Number, Number: numbers[0]}
	}
}

// runFormula writes a formula's forecast to dst, unless it sleeps. It reports false if the formula
// failed or gave something that is no forecast for this model.
func runFormula(m *model.Model, dst *input.Datum, f *formula.Formula, in formula.Input) bool {
	result, err := f.Run(in)
	var d input.Datum
	switch {
	case err != nil:
		return false
	case result.IsList:
		d = input.Datum{Shape: input.List, List: result.Numbers}
	case result.Numbers != nil:
		d = input.Datum{Shape: input.Number, Number: result.Numbers[0]}
	case result.Label != "":
		d = input.Datum{Shape: input.Text, Text: []byte(result.Label)}
	default:
		return true
	}
	if _, _, fault := m.CheckForecast(&d); fault != nil {
		return false
	}
	*dst = d
	return true
}

func featureMap(features []input.Named) map[string]any {
	values := make(map[string]any, len(features))
	for _, f := range features {
		switch f.Shape {
		case input.Number:
			values[string(f.Name)] = f.Number
		case input.Text:
			values[string(f.Name)] = string(f.Text)
		case input.List:
			values[string(f.Name)] = f.List
		}
	}
	return values
}

// Encode writes the stored form.
func (b *Builtins) Encode(w *codec.Writer, m *model.Model) {
	w.Len(len(m.Builtins))
	for i := range m.Builtins {
		expert := &m.Builtins[i]
		w.Bytes(expert.Name)
		w.Uint(uint64(expert.Fingerprint))
		w.Bool(expert.Formula == nil)
		if expert.Formula == nil {
			for _, f := range b.forecastersOf(m, i) {
				w.Nested(f)
			}
		}
	}
	w.List(b.outcomes)
}

// DecodeBuiltins reads what Encode wrote. It also returns the stored experts that the model no
// longer has, or has with other settings.
func DecodeBuiltins(r *codec.Reader, m *model.Model) (b Builtins, departed []string) {
	b = NewBuiltins(m)
	for range r.Len(3) {
		name := r.Bytes()
		fingerprint := uint32(r.Uint())
		isForecaster := r.Bool()
		i := slices.IndexFunc(m.Builtins, func(x model.Builtin) bool { return string(x.Name) == string(name) && x.Fingerprint == fingerprint })
		if i < 0 {
			departed = append(departed, string(name))
		}
		for objective := 0; isForecaster && objective < len(m.Objectives); objective++ {
			stored := r.Bytes()
			if i >= 0 {
				f := b.forecastersOf(m, i)[objective]
				r.Require(f != nil && f.UnmarshalBinary(stored) == nil)
			}
		}
	}
	b.outcomes = r.List()
	return b, departed
}
