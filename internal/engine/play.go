package engine

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/base/vec"
)

// play is one prediction or decision as it was made, kept until its outcome judges it.
type play struct {
	panel
	horizon int
	// weights holds a column for each head of the live rule, then of each shadow. For a bandit
	// it holds the arms' probabilities.
	weights []float64
	// choice is the place of the expert that was drawn, or -1.
	choice int
	// version is the learner's, controls the model's count of controls, and shadows its
	// fingerprint of shadows, when the play was made.
	version, controls uint64
	shadows           uint32
	pinned, quiet     bool

	// Only for bandits: the learner's baseline, and whether the decision was made elsewhere.
	baseline float64
	external bool
}

// weightsOf returns the weights that one rule played, head after head. The live rule is 0.
func (p *play) weightsOf(m *model, rule int) []float64 {
	size := max(len(m.heads), 1) * len(p.awake)
	return p.weights[rule*size:][:size]
}

// decide gives a filled panel its weights.
func (e *Engine) decide(p *play, k *keyState, l *learner) {
	m, n := k.model, len(p.awake)
	p.horizon, p.choice, p.version, p.controls, p.shadows = l.horizon, -1, l.version, m.ControlCount, m.shadowsPrint
	p.external = false
	p.weights = sized(p.weights, len(m.rules)*len(m.heads)*n)
	pin := k.pinnedPlace(&p.panel)
	if p.pinned = pin >= 0; p.pinned {
		clear(p.weights)
		for h := range m.heads {
			p.weights[h*n+pin] = 1
		}
	} else {
		writeWeights(p.weights, l.rules, &p.panel)
	}
	for i := range l.shadows {
		weights := p.weightsOf(m, i+1)
		if clear(weights); l.shadows[i].plays(&p.panel) {
			writeWeights(weights, l.shadows[i].rules, &p.panel)
		}
	}
}

func writeWeights(dst []float64, rules []aggregator.Rule, p *panel) {
	n := len(p.awake)
	for h, rule := range rules {
		rule.Weights(dst[h*n:][:n], p.mask())
	}
}

// draw picks an expert by the play's weights. The same round always draws the same number.
func (e *Engine) draw(p *play, k *keyState, id []byte) {
	seed := codec.Writer(binary.LittleEndian.AppendUint64(e.seed[:0], uint64(k.model.settings.Seed)))
	seed.Text(k.name)
	seed.Bytes(id)
	seed.Len(p.horizon)
	e.seed = seed
	left := float64(float64(xxhash.Sum64(seed)>>11) * 0x1p-53)
	for place, weight := range p.weights[:len(p.awake)] {
		if weight > 0 {
			p.choice = place
			if left -= weight; left < 0 {
				return
			}
		}
	}
}

// mix appends the weighted forecast for one head: one number, or the probability of each class.
func (p *panel) mix(dst []float64, head int, weights []float64) []float64 {
	if p.form != classForm {
		return append(dst, tame(vec.Dot(weights, p.column(head))))
	}
	for c := range p.width {
		dst = append(dst, vec.Dot(weights, p.column(c)))
	}
	return dst
}

// tame bounds the mix of a rule whose weights are free to grow, so that its loss stays finite.
func tame(x float64) float64 {
	if math.Abs(x) <= MaxMagnitude {
		return x
	}
	if math.IsNaN(x) {
		return 0
	}
	return math.Copysign(MaxMagnitude, x)
}

// forecast writes what a rule's weights predict: the drawn expert's forecast if there is one,
// else the vote or the mix. A single column of weights serves every quantile.
func (p *panel) forecast(dst, weights []float64, choice int) []float64 {
	dst, n := dst[:0], len(p.awake)
	switch {
	case choice >= 0:
		for c := range p.width {
			dst = append(dst, p.column(c)[choice])
		}
	case p.form == labelForm:
		dst = append(dst, float64(p.vote(weights)))
	case p.form == quantileForm:
		for c := range p.width {
			dst = p.mix(dst, c, weights[c*n%len(weights):][:n])
		}
		// Sorting stops quantiles from crossing, and never raises their total loss.
		slices.Sort(p.tidy(dst))
	default:
		dst = p.tidy(p.mix(dst, 0, weights))
	}
	return dst
}

// tidy removes rounding from a mix that is the first awake expert's forecast, so that experts who
// agree on 100 do not give 100.00000000000001.
func (p *panel) tidy(mix []float64) []float64 {
	first := slices.Index(p.awake, true)
	for c, x := range mix {
		if said := p.column(c)[first]; math.Abs(x-said) <= 0x1p-49*math.Abs(said) {
			mix[c] = said
		}
	}
	return mix
}

// vote returns the label with the most weight; of equals, the first in alphabetical order.
func (p *panel) vote(weights []float64) int {
	totals := make([]float64, len(p.labels))
	for place, weight := range weights {
		if p.awake[place] {
			totals[int(p.forecasts[place])] += weight
		}
	}
	winner := 0
	for label, total := range totals {
		if total > totals[winner] || total == totals[winner] && p.labels[label] < p.labels[winner] {
			winner = label
		}
	}
	return winner
}

// published returns a play's forecast as outputs carry it. It lasts until the next call.
func (e *Engine) published(m *model, p *play) Datum {
	if p.form == lossForm || p.form == armForm {
		return Datum{}
	}
	e.value = p.forecast(e.value, p.weightsOf(m, 0), p.choice)
	switch p.form {
	case numberForm:
		return Datum{Shape: Number, Number: e.value[0]}
	case labelForm:
		return labelDatum(p.labels[int(e.value[0])])
	default:
		return Datum{Shape: List, List: e.value}
	}
}

func (p *play) drawn() (choice string, probability float64) {
	if p.choice < 0 {
		return "", 0
	}
	return p.roster.names[p.choice], p.weights[p.choice]
}

func (p *play) drewAs(other *play) bool {
	return p.choice == other.choice && slices.Equal(p.weights, other.weights)
}

func (e *Engine) announce(k *keyState, p *play, id []byte) {
	m, out := k.model, &e.prediction
	out.Subject, out.Value, out.Weights = k.subject(id, p.horizon), e.published(m, p), PerExpert{}
	out.Choice, out.P = p.drawn()
	if m.publishWeights && !p.external {
		out.Weights = PerExpert{Names: p.roster.names, Columns: max(len(m.heads), 1), Values: p.weightsOf(m, 0)}
	}
	e.sink.Prediction(out)
}

func (p *play) clone() play {
	c := *p
	c.awake, c.forecasts = slices.Clone(p.awake), slices.Clone(p.forecasts)
	c.labels, c.weights = slices.Clone(p.labels), slices.Clone(p.weights)
	return c
}
