package engine

import (
	"cmp"

	allocation "github.com/weighvane/weighvane/internal/engine/bandit"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
)

// Decision is what a bandit's output says beside its choice. Unlike the output, it never changes.
type Decision struct {
	Payload model.Payload
	// Replaces is the arm that the id or its unit had before.
	Replaces string
	// Unit is empty unless the model publishes exposure. Time is in Unix milliseconds, or 0.
	Unit string
	Time int64
	// Trial is published if ShowsTrial is set.
	Trial, ShowsTrial bool
	// Features holds a value for each of FeatureNames, or none.
	FeatureNames []string
	Features     []allocation.Value
}

// describe returns what all of a round's outputs say.
func (b *bandit) describe(k *keyState, r *round, trial bool) Decision {
	d := Decision{Replaces: r.noted().replaces, Trial: trial, ShowsTrial: b.model.Publishes.Exposure || k.isVoid(r)}
	if b.model.Publishes.Exposure {
		d.Unit = r.unit()
	}
	return d
}

// orNil spares a plain output an allocation.
func (d Decision) orNil() *Decision {
	if d.Payload == "" && d.Replaces == "" && !d.ShowsTrial && d.Features == nil {
		return nil
	}
	return new(d)
}

// publishDecision answers a request with the round's decision.
func (b *bandit) publishDecision(k *keyState, r *round, event *Event, startsTrial bool) {
	p, out := &r.predictions[0], &b.prediction
	*out = Prediction{Subject: k.subject([]byte(r.id), 0)}
	out.Choice, out.P = p.Drawn()
	if b.model.Publishes.Weights && !p.External {
		out.Weights = PerExpert{Names: p.Roster.Names, Columns: 1, Values: p.Weights(b.workspace)}
	}
	d := b.describe(k, r, startsTrial)
	d.Payload = b.model.Settings.Values[out.Choice]
	d.ShowsTrial = b.model.Publishes.Exposure
	if d.ShowsTrial {
		d.Unit = cmp.Or(string(event.Unit), d.Unit)
		d.Time = b.shownTime()
	}
	out.Decision = d.orNil()
	b.sink.Prediction(out)
}

// publishScore hands the score of a decision to the sink, if the model publishes scores.
func (b *bandit) publishScore(k *keyState, r *round, reward float64, trial bool) {
	p, out := &r.predictions[0], &b.shard.score
	if !b.model.Publishes.Scores || p.Quiet {
		return
	}
	*out = Score{Subject: k.subject([]byte(r.id), 0), Outcome: input.Datum{Shape: input.Number, Number: reward}, Defaulted: r.outcome.Shape == input.Absent}
	out.Choice, out.P = p.Drawn()
	d := b.describe(k, r, trial)
	d.FeatureNames, d.Features = b.model.Settings.Context, r.noted().context.Values(b.model)
	if b.model.Publishes.Exposure {
		d.Time = r.noted().time
	}
	out.Decision = d.orNil()
	b.sink.Score(out)
}
