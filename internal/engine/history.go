package engine

import (
	"slices"

	"github.com/weighvane/weighvane/experts"
	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/formula"
)

// history is what a key's built-in experts remember.
type history struct {
	// forecasters holds one for each built-in expert and head; nil for formulas.
	forecasters []experts.Forecaster
	// outcomes holds the latest ones for formulas, oldest first.
	outcomes []float64
	// next is a series' prediction that awaits its outcome, if pending.
	next    play
	pending bool
}

func (m *model) newHistory() *history {
	forecasters, _ := m.newForecasters() // the same settings made them when the model was compiled
	return &history{forecasters: forecasters}
}

// observe shows an outcome to the built-in experts.
func (k *keyState) observe(outcome float64) {
	if k.history == nil {
		k.history = k.model.newHistory()
	}
	h := k.history
	for _, f := range h.forecasters {
		if f != nil {
			f.Observe(outcome)
		}
	}
	if keep := k.model.historyLength; keep > 0 {
		h.outcomes = append(slices.Delete(h.outcomes, 0, max(len(h.outcomes)+1-keep, 0)), outcome)
	}
}

// observeRound shows a round's outcome to the built-in experts. While the key is frozen they see
// its prediction instead, which keeps a bad feed out and their seasons in step.
func (e *Engine) observeRound(k *keyState, p *play, outcome *Datum) {
	if len(k.model.builtins) == 0 {
		return
	}
	seen := *outcome
	if k.isFrozen() {
		if seen = (Datum{}); p != nil && p.form != classForm {
			seen = e.published(k.model, p)
		}
	}
	switch seen.Shape {
	case Number:
		k.observe(tame(seen.Number))
	case List:
		k.observe(seen.List[len(seen.List)/2])
	}
}

// appendBuiltins adds each built-in expert's forecast, Absent for a sleeper. It returns the number
// of formulas that failed.
func (e *Engine) appendBuiltins(list []Named, k *keyState, event *Event) ([]Named, uint64) {
	m, h := k.model, k.history
	if h == nil {
		h = m.newHistory()
	}
	heads, failures := len(m.heads), uint64(0)
	e.numbers = sized(e.numbers, len(h.forecasters))
	var features map[string]any
	for i := range m.builtins {
		b := &m.builtins[i]
		list = append(list, Named{Name: b.name})
		said := &list[len(list)-1].Datum
		if b.formula == nil {
			m.consult(said, h.forecasters[i*heads:][:heads], e.numbers[i*heads:][:heads])
			continue
		}
		if features == nil {
			features = featureMap(event.Features)
		}
		seen := h.outcomes[max(len(h.outcomes)-valueOr(b.settings.Window, defaultHistory), 0):]
		if !m.evaluate(said, b.formula, formula.Input{Features: features, History: seen, Horizon: event.Horizon}) {
			failures++
		}
	}
	return list, failures
}

// consult asks one expert's forecasters, one for each head.
func (m *model) consult(said *Datum, forecasters []experts.Forecaster, numbers []float64) {
	for h, f := range forecasters {
		x, awake := f.Forecast()
		if !awake {
			return
		}
		// A trend can leave the range that the outcomes stay in. That is no clamped input.
		switch x = tame(x); {
		case m.ranged:
			x = min(max(x, m.low), m.high)
		case m.probabilistic():
			x = min(max(x, 0), 1)
		}
		numbers[h] = x
	}
	if m.form == quantileForm {
		said.Shape, said.List = List, numbers
	} else {
		said.Shape, said.Number = Number, numbers[0]
	}
}

// evaluate runs a formula, and reports false if it failed or gave no forecast of the model's form.
func (m *model) evaluate(said *Datum, f *formula.Formula, input formula.Input) bool {
	result, err := f.Run(input)
	var d Datum
	switch {
	case err != nil:
		return false
	case result.IsList:
		d = Datum{Shape: List, List: result.Numbers}
	case result.Numbers != nil:
		d = Datum{Shape: Number, Number: result.Numbers[0]}
	case result.Label != "":
		d = Datum{Shape: Text, Text: []byte(result.Label)}
	default:
		return true
	}
	if _, _, fault := m.checkForecast(&d); fault != nil {
		return false
	}
	*said = d
	return true
}

func featureMap(features []Named) map[string]any {
	values := make(map[string]any, len(features))
	for _, f := range features {
		switch f.Shape {
		case Number:
			values[string(f.Name)] = f.Number
		case Text:
			values[string(f.Name)] = string(f.Text)
		case List:
			values[string(f.Name)] = f.List
		}
	}
	return values
}

func (h *history) encode(w *codec.Writer, m *model) {
	w.Len(len(m.builtins))
	for i, b := range m.builtins {
		w.Bytes(b.name)
		w.Uint(uint64(b.print))
		if w.Bool(b.formula == nil); b.formula == nil {
			for _, f := range h.forecasters[i*len(m.heads):][:len(m.heads)] {
				w.Nested(f)
			}
		}
	}
	w.List(h.outcomes)
	if w.Bool(h.pending); h.pending {
		h.next.encode(w)
	}
}

// decodeHistory returns the stored experts that the settings no longer have.
func (k *keyState) decodeHistory(r *codec.Reader) (departed []string) {
	m := k.model
	h := m.newHistory()
	k.history = h
	for range r.Len(3) {
		name, hash, forecasts := r.Bytes(), uint32(r.Uint()), r.Bool()
		i := slices.IndexFunc(m.builtins, func(b builtin) bool { return string(b.name) == string(name) && b.print == hash })
		if i < 0 {
			departed = append(departed, string(name))
		}
		for head := 0; forecasts && head < len(m.heads); head++ {
			if stored := r.Bytes(); i >= 0 {
				f := h.forecasters[i*len(m.heads)+head]
				r.Require(f != nil && f.UnmarshalBinary(stored) == nil)
			}
		}
	}
	h.outcomes = r.List()
	if h.pending = r.Bool(); h.pending {
		h.next.decode(r, m)
	}
	return departed
}
