package engine

import (
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
)

func (p *play) encode(w *codec.Writer) {
	w.Text(p.roster.stored)
	w.Uint(uint64(p.form))
	w.Len(p.width)
	if w.Bool(p.sleepers); p.sleepers {
		for _, is := range p.awake {
			w.Bool(is)
		}
	}
	w.List(p.forecasts)
	w.Texts(p.labels)
	w.Len(p.horizon)
	w.List(p.weights)
	w.Len(p.choice + 1)
	w.Uint(p.version)
	w.Uint(p.controls)
	w.Uint(uint64(p.shadows))
	w.Bool(p.pinned)
	if w.Bool(p.quiet); p.form == armForm {
		w.Float(p.baseline)
		w.Bool(p.external)
	}
}

func (p *play) decode(r *codec.Reader, m *model) {
	p.roster, p.form, p.width = m.rosters.decode(r), form(r.Index(int(formCount))), r.Index(maxWidth+1)
	n := len(p.roster.names)
	p.sleepers, p.awake = r.Bool(), make([]bool, n)
	for i := range p.awake {
		p.awake[i] = !p.sleepers || r.Bool()
	}
	p.forecasts, p.labels = r.List(), r.Texts()
	p.horizon, p.weights, p.choice = r.Index(MaxHorizon+1), r.List(), r.Index(n+1)-1
	p.version, p.controls, p.shadows = r.Uint(), r.Uint(), uint32(r.Uint())
	if p.pinned, p.quiet = r.Bool(), r.Bool(); p.form == armForm {
		p.baseline, p.external = r.Float(), r.Bool()
	}
	r.Require(p.fits(m))
}

// fits reports whether a decoded play is one that the model could have made.
func (p *play) fits(m *model) bool {
	n := len(p.awake)
	if !slices.Contains(p.awake, true) || len(p.forecasts) != n*p.width {
		return false
	}
	if m.settings.Kind == Bandit {
		return p.form == armForm && len(p.weights) == n && p.choice >= 0 && p.weights[p.choice] > 0
	}
	rules := 1
	if p.shadows == m.shadowsPrint {
		rules = len(m.rules)
	}
	if len(p.weights) < rules*len(m.heads)*n {
		return false
	}
	if p.form == classForm {
		return m.probabilistic() && p.width >= 2
	}
	unknownLabel := func(x float64) bool { return !(0 <= x && x < float64(len(p.labels))) }
	return p.form == m.form && p.width == len(m.heads) && (p.form != labelForm || !slices.ContainsFunc(p.forecasts, unknownLabel))
}
