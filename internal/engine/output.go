package engine

import (
	"github.com/weighvane/weighvane/internal/engine/forecast"
	"github.com/weighvane/weighvane/internal/engine/input"
)

// Sink receives the engine's outputs. Each is valid only during the call.
type Sink interface {
	Prediction(*Prediction)
	Score(*Score)
	Rejection(*Rejection)
	Expiry(*Expiry)
}

// Subject identifies the round that an output is about.
type Subject struct {
	Model   string
	Key     string
	ID      []byte
	Horizon int
}

// PerExpert holds Columns numbers for each expert: one, or one per quantile.
type PerExpert struct {
	Names   []string
	Columns int
	// Values holds column after column, each in the order of Names.
	Values []float64
	// Awake, when set, marks the experts that have a value at all.
	Awake []bool
}

// Prediction is a mixed or sampled forecast, or a bandit's decision.
type Prediction struct {
	Subject
	// Value is Absent when only a choice is made.
	Value input.Datum
	// Correction is what Value holds beyond the weighted mix, if Corrected.
	Correction float64
	Corrected  bool
	// Intervals has the narrowest first.
	Intervals []forecast.Interval
	// Choice is the expert or arm that was drawn, with probability P. It is empty for a mix.
	Choice string
	P      float64
	// Weights has no Names when the model does not publish weights.
	Weights PerExpert
	// Forecasts holds what the experts, built-in ones included, said, after clamping. It is not published.
	Forecasts PerExpert
	// Decision is nil unless a bandit has more to say.
	Decision *Decision
}

// Score says how a round went.
type Score struct {
	Subject
	// Prediction and Outcome are Absent for a round given as a loss vector.
	Prediction input.Datum
	Outcome    input.Datum
	Choice     string
	P          float64
	// Loss is in the outcome's own units. A bandit's round has none.
	Loss    float64
	HasLoss bool
	// MixLoss and CorrectedLoss are the loss without and with the learned correction, and Intervals
	// are the prediction's. These three are not published.
	MixLoss, CorrectedLoss float64
	Intervals              []forecast.Interval
	// Defaulted marks a round that got no outcome, or a decision that got no reward, within its window.
	Defaulted bool
	// Losses is φ(z). It has no Names unless the model publishes losses.
	Losses PerExpert
	// Decision is nil unless a bandit has more to say.
	Decision *Decision
}

// Rejection is an event that was not learned from.
type Rejection struct {
	input.Fault
	// Event is the original text, and Key the Kafka key it came with.
	Event []byte
	Key   []byte
}

// Expiry reports a round whose window closed with a part missing.
type Expiry struct {
	Subject
	input.Fault
}

// Discard is a Sink that drops everything.
type Discard struct{}

// Prediction does nothing.
func (Discard) Prediction(*Prediction) {}

// Score does nothing.
func (Discard) Score(*Score) {}

// Rejection does nothing.
func (Discard) Rejection(*Rejection) {}

// Expiry does nothing.
func (Discard) Expiry(*Expiry) {}
