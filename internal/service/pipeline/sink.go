package pipeline

import (
	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/forecast"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/stream"
)

// An output batch is passed on once it holds batchOutputs, or batchBytes of what they point to.
const (
	batchOutputs  = 512
	batchBytes    = 256 << 10
	batchesAtOnce = 4
	// Encoded, an output takes about outputBytes, and numberBytes for each number that it lists.
	outputBytes = 300
	numberBytes = 24
)

// An output batch holds copies of the engine's outputs until they are encoded, so that another core
// can do that.
type outputBatch struct {
	order       []queuedOutput
	predictions []engine.Prediction
	scores      []engine.Score
	rejections  []engine.Rejection
	expiries    []engine.Expiry

	text      []byte
	numbers   []float64
	awake     []bool
	intervals []forecast.Interval
	// nameBytes is the length of the experts' names that the outputs list.
	nameBytes int
}

// queuedOutput is an output's cause, its kind and its place among that kind.
type queuedOutput struct {
	cause *stream.Record
	kind  outputKind
	place int
}

type outputKind uint8

const (
	prediction outputKind = iota
	score
	rejection
	expiry
)

func (t *outputBatch) full() bool {
	return len(t.order) >= batchOutputs || len(t.text)+8*len(t.numbers) >= batchBytes
}

// encodedBytes estimates the memory of the outputs once they are records.
func (t *outputBatch) encodedBytes() int {
	return outputBytes*len(t.order) + len(t.text) + numberBytes*(len(t.numbers)+3*len(t.intervals)) + t.nameBytes
}

// encode hands the outputs to e, in order, and empties the batch.
func (t *outputBatch) encode(e *encoder) {
	for _, s := range t.order {
		e.output.Cause = s.cause
		switch s.kind {
		case prediction:
			e.Prediction(&t.predictions[s.place])
		case score:
			e.Score(&t.scores[s.place])
		case rejection:
			e.Rejection(&t.rejections[s.place])
		case expiry:
			e.Expiry(&t.expiries[s.place])
		}
	}
	clear(t.order) // The causes would keep their batch in memory.
	t.nameBytes = 0
	t.order, t.predictions, t.scores, t.rejections, t.expiries = t.order[:0], t.predictions[:0], t.scores[:0], t.rejections[:0], t.expiries[:0]
	t.text, t.numbers, t.awake, t.intervals = t.text[:0], t.numbers[:0], t.awake[:0], t.intervals[:0]
}

// keep points *s at a copy in the arena. Nil stays nil.
func keep[T any](arena, s *[]T) {
	if len(*s) > 0 {
		*arena = append(*arena, *s...)
		*s = (*arena)[len(*arena)-len(*s):]
	}
}

func (t *outputBatch) keepDatum(d *input.Datum) {
	keep(&t.text, &d.Text)
	keep(&t.numbers, &d.List)
}

// keepPerExpert shares the names, which never change.
func (t *outputBatch) keepPerExpert(p *engine.PerExpert) {
	keep(&t.numbers, &p.Values)
	keep(&t.awake, &p.Awake)
	for _, name := range p.Names {
		t.nameBytes += len(name)
	}
}

// sink is the engine's sink. It fills batches, and has them encoded.
type sink struct {
	*outputBatch
	engine  *engine.Engine
	cause   *stream.Record
	encoder encoder
	batches [batchesAtOnce]outputBatch
	// filled and emptied are set while another goroutine encodes.
	filled, emptied chan *outputBatch
	// outputBytes estimates the outputs since begin, and passedBytes those of earlier batches.
	outputBytes, passedBytes int
}

// begin prepares for an engine's outputs. If many may come, another goroutine encodes them.
func (s *sink) begin(e *engine.Engine, emit func(*Output), many bool) {
	s.engine, s.encoder.emit, s.outputBatch = e, emit, &s.batches[0]
	s.outputBytes, s.passedBytes = 0, 0
	if many {
		s.overlap()
	}
}

// overlap has batches encoded by another goroutine, until finish.
func (s *sink) overlap() {
	filled, emptied := make(chan *outputBatch, batchesAtOnce), make(chan *outputBatch, batchesAtOnce)
	for i := 1; i < batchesAtOnce; i++ {
		emptied <- &s.batches[i]
	}
	go func() {
		defer close(emptied)
		for t := range filled {
			t.encode(&s.encoder)
			emptied <- t
		}
	}()
	s.filled, s.emptied = filled, emptied
}

// finish returns once every output has been emitted.
func (s *sink) finish() {
	s.pass()
	if s.filled != nil {
		close(s.filled)
		for range s.emptied { //nolint:revive // waits for the goroutine
		}
	}
	s.filled, s.emptied = nil, nil
	s.engine, s.cause, s.encoder.emit, s.encoder.output = nil, nil, nil, Output{}
}

func (s *sink) pass() {
	s.passedBytes = s.outputBytes
	switch {
	case s.engine.Err() != nil: // the outputs may be void
		*s.outputBatch = outputBatch{}
	case s.filled == nil:
		s.encode(&s.encoder)
	default:
		s.filled <- s.outputBatch
		s.outputBatch = <-s.emptied
	}
}

func (s *sink) add(kind outputKind, count int) {
	s.order = append(s.order, queuedOutput{s.cause, kind, count - 1})
	s.outputBytes = s.passedBytes + s.encodedBytes()
	if s.full() {
		s.pass()
	}
}

func (s *sink) Prediction(p *engine.Prediction) {
	s.predictions = append(s.predictions, *p)
	p = &s.predictions[len(s.predictions)-1]
	keep(&s.text, &p.ID)
	s.keepDatum(&p.Value)
	keep(&s.intervals, &p.Intervals)
	s.keepPerExpert(&p.Weights)
	s.add(prediction, len(s.predictions))
}

func (s *sink) Score(x *engine.Score) {
	s.scores = append(s.scores, *x)
	x = &s.scores[len(s.scores)-1]
	keep(&s.text, &x.ID)
	s.keepDatum(&x.Prediction)
	s.keepDatum(&x.Outcome)
	s.keepPerExpert(&x.Losses)
	s.add(score, len(s.scores))
}

func (s *sink) Rejection(r *engine.Rejection) {
	s.rejections = append(s.rejections, *r)
	r = &s.rejections[len(s.rejections)-1]
	keep(&s.text, &r.Event)
	keep(&s.text, &r.Key)
	s.add(rejection, len(s.rejections))
}

func (s *sink) Expiry(x *engine.Expiry) {
	s.expiries = append(s.expiries, *x)
	keep(&s.text, &s.expiries[len(s.expiries)-1].ID)
	s.add(expiry, len(s.expiries))
}
