package learner

import (
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/forecast"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
)

const noChoice = -1

// Prediction is a prediction, or a bandit's decision, as it was made. It is kept until its outcome
// comes, because a round is scored on what was published and not on later weights.
type Prediction struct {
	Advice
	Horizon int
	// Pinned marks one whose expert or arm an operator chose.
	Pinned bool
	// External marks a decision that was made elsewhere, of which only its own probability is known.
	External bool
	// Controls and Quiet are the caller's: the model's count of controls when the prediction was
	// made, and whether its outputs are withheld.
	Controls uint64
	Quiet    bool

	// weights holds a column for each objective of the live rule, then of each shadow. In a
	// decision it holds the arms' probabilities.
	weights []float64
	// choice is the place of the expert that was drawn, or noChoice.
	choice int
	// revision is the learner's, and shadows the model's fingerprint of them, at the time.
	revision uint64
	shadows  uint32
	// baseline is a bandit's at the time.
	baseline float64
	// refined is nil unless the mix got a correction or intervals.
	refined *forecast.Forecast
}

// weightsOf returns the weights that one rule gave, a column for each objective. The live rule is 0.
func (p *Prediction) weightsOf(m *model.Model, rule int) []float64 {
	size := max(len(m.Objectives), 1) * len(p.Awake)
	return p.weights[rule*size:][:size]
}

// Weights returns the published weights, a column for each objective.
func (p *Prediction) Weights(w *Workspace) []float64 { return p.weightsOf(w.model, 0) }

// Draw chooses an expert by the weights, given a number that is uniform on [0, 1).
func (p *Prediction) Draw(uniform float64) {
	for place, weight := range p.weights[:len(p.Awake)] {
		if weight > 0 {
			p.choice = place
			uniform -= weight
			if uniform < 0 {
				return
			}
		}
	}
}

// Drawn returns the expert or arm that was chosen and its probability; "" for a mix.
func (p *Prediction) Drawn() (choice string, probability float64) {
	if p.choice == noChoice {
		return "", 0
	}
	return p.Roster.Names[p.choice], p.weights[p.choice]
}

// DrewAs reports whether both made the same choice from the same weights.
func (p *Prediction) DrewAs(other *Prediction) bool {
	return p.choice == other.choice && slices.Equal(p.weights, other.weights)
}

// Value returns the forecast as outputs carry it, which is Absent where only a choice is made.
// A list lasts until the next call with this workspace.
func (p *Prediction) Value(w *Workspace) input.Datum {
	if p.Form == model.LossForm || p.Form == model.ArmForm {
		return input.Datum{}
	}
	if p.refined != nil {
		return input.Datum{Shape: input.Number, Number: p.refined.Value()}
	}
	w.value = p.forecast(w.value, p.Weights(w), p.choice)
	switch p.Form {
	case model.NumberForm:
		return input.Datum{Shape: input.Number, Number: w.value[0]}
	case model.LabelForm:
		return input.FromLabel(p.labels[int(w.value[0])])
	default:
		return input.Datum{Shape: input.List, List: w.value}
	}
}

// Clone returns a copy that shares only the roster with p.
func (p *Prediction) Clone() Prediction {
	c := *p
	c.Awake = slices.Clone(p.Awake)
	c.Forecasts = slices.Clone(p.Forecasts)
	c.labels = slices.Clone(p.labels)
	c.weights = slices.Clone(p.weights)
	if p.refined != nil {
		c.refined = p.refined.Clone()
	}
	return c
}

// Encode writes the stored form.
func (p *Prediction) Encode(w *codec.Writer) {
	w.Text(p.Roster.stored)
	p.encodeRound(w)
}

// EncodeAfter is Encode for one of a list, which leaves out a roster that the one before it has. That may be nil.
func (p *Prediction) EncodeAfter(w *codec.Writer, previous *Prediction) {
	same := previous != nil && previous.Roster.equal(p.Roster)
	w.Bool(same)
	if !same {
		w.Text(p.Roster.stored)
	}
	p.encodeRound(w)
}

func (p *Prediction) encodeRound(w *codec.Writer) {
	w.Uint(uint64(p.Form))
	w.Len(p.Width)
	w.Bool(p.hasSleepers)
	if p.hasSleepers {
		for _, awake := range p.Awake {
			w.Bool(awake)
		}
	}
	w.List(p.Forecasts)
	w.Texts(p.labels)
	w.Len(p.Horizon)
	w.List(p.weights)
	w.Len(p.choice + 1)
	w.Uint(p.revision)
	w.Uint(p.Controls)
	w.Uint(uint64(p.shadows))
	w.Bool(p.Pinned)
	w.Bool(p.Quiet)
	if p.Form == model.ArmForm {
		w.Float(p.baseline)
		w.Bool(p.External)
	}
}

// Decode reads what Encode wrote.
func (p *Prediction) Decode(r *codec.Reader, w *Workspace) {
	p.Roster = w.rosters.decode(r)
	p.decodeRound(r, w)
}

// DecodeAfter reads what EncodeAfter wrote.
func (p *Prediction) DecodeAfter(r *codec.Reader, w *Workspace, previous *Prediction) {
	same := r.Bool()
	r.Require(!same || previous != nil)
	if !same || previous == nil {
		p.Decode(r, w)
		return
	}
	p.Roster = previous.Roster
	p.decodeRound(r, w)
}

func (p *Prediction) decodeRound(r *codec.Reader, w *Workspace) {
	n := len(p.Roster.Names)
	p.Form = model.Form(r.Index(int(model.FormCount)))
	p.Width = r.Index(input.MaxWidth + 1)
	p.hasSleepers = r.Bool()
	p.Awake = make([]bool, n)
	for i := range p.Awake {
		p.Awake[i] = !p.hasSleepers || r.Bool()
	}
	p.Forecasts = r.List()
	p.labels = r.Texts()
	p.Horizon = r.Index(input.MaxHorizon + 1)
	p.weights = r.List()
	p.choice = r.Index(n+1) - 1
	p.revision = r.Uint()
	p.Controls = r.Uint()
	p.shadows = uint32(r.Uint())
	p.Pinned = r.Bool()
	p.Quiet = r.Bool()
	if p.Form == model.ArmForm {
		p.baseline = r.Float()
		p.External = r.Bool()
	}
	r.Require(p.fits(w.model))
}

// fits reports whether a decoded prediction is one that the model could have made.
func (p *Prediction) fits(m *model.Model) bool {
	n := len(p.Awake)
	if !slices.Contains(p.Awake, true) || len(p.Forecasts) != n*p.Width {
		return false
	}
	if m.Feedback == model.BanditFeedback {
		return p.Form == model.ArmForm && len(p.weights) == n && p.choice != noChoice && p.weights[p.choice] > 0
	}
	rules := 1
	if p.shadows == m.ShadowsFingerprint {
		rules = len(m.Rules)
	}
	if len(p.weights) < rules*len(m.Objectives)*n {
		return false
	}
	if p.Form == model.ClassForm {
		return m.Loss.Probabilities && p.Width >= 2
	}
	unknownLabel := func(x float64) bool { return !(0 <= x && x < float64(len(p.labels))) }
	if p.Form == model.LabelForm && slices.ContainsFunc(p.Forecasts, unknownLabel) {
		return false
	}
	return p.Form == m.Form && p.Width == len(m.Objectives)
}
