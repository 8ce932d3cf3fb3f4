package pipeline

import (
	"bytes"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/wire"
)

// encoder turns each output into a record.
type encoder struct {
	emit       func(*Output)
	output     Output
	key, value []byte
}

func (e *encoder) Prediction(p *engine.Prediction) {
	e.value = wire.AppendPrediction(e.value[:0], p)
	e.send(Predictions, e.keyOf(&p.Subject), true)
}

func (e *encoder) Score(s *engine.Score) {
	e.value = wire.AppendScore(e.value[:0], s)
	e.send(Scores, e.keyOf(&s.Subject), false)
}

func (e *encoder) Expiry(x *engine.Expiry) {
	e.value = wire.AppendExpiry(e.value[:0], x)
	e.send(Rejected, e.keyOf(&x.Subject), false)
}

func (e *encoder) Rejection(r *engine.Rejection) {
	e.value = wire.AppendRejection(e.value[:0], r)
	key := r.Key
	if len(key) > input.MaxKeyBytes {
		key = nil // the record must still fit
	}
	answers := bytes.Equal(r.Event, e.output.Cause.Value)
	if answers {
		e.value = addSource(e.value, e.output.Cause)
	}
	e.send(Rejected, key, answers)
}

func (e *encoder) keyOf(s *engine.Subject) []byte {
	e.key = append(e.key[:0], model.KafkaKey(s.Model, s.Key)...)
	return e.key
}

func (e *encoder) send(topic Topic, key []byte, answers bool) {
	e.output.Topic, e.output.Key, e.output.Value, e.output.Answers = topic, key, e.value, answers
	e.emit(&e.output)
}
