// Package pipeline takes one partition's records through decoding, the engine and encoding.
// The service and replay both use it, which is why they give the same bytes.
package pipeline

import (
	"slices"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/wire"
	"github.com/weighvane/weighvane/stream"
)

// Topic says where an output belongs.
type Topic uint8

// The output topics. Reports of expired rounds go with the rejections.
const (
	Predictions Topic = iota
	Scores
	Rejected
	TopicCount
)

// Output is one record to publish. Its memory is reused for the next.
type Output struct {
	Topic      Topic
	Key, Value []byte
	// Cause is the record that was being applied.
	Cause *stream.Record
	// Answers marks the prediction for, or the rejection of, that very record, as against
	// something that it only brought to an end.
	Answers bool
}

// chunkSize is how many events are decoded before their state is fetched in one read.
const chunkSize = 512

// Pipeline is one partition's engine with its decoder. It is not safe for concurrent use.
type Pipeline struct {
	Engine  *engine.Engine
	decoder *wire.Decoder
	events  []engine.Event
	encoder encoder
}

// Check returns an *engine.SettingError for the first of the models' settings that is wrong.
func Check(models engine.Models) error {
	_, err := Open(models, engine.Options{})
	return err
}

// Open fails as engine.Open does.
func Open(models engine.Models, options engine.Options) (*Pipeline, error) {
	decoder, err := wire.NewDecoder(models)
	if err != nil {
		return nil, err
	}
	e, err := engine.Open(models, options)
	if err != nil {
		return nil, err
	}
	return &Pipeline{Engine: e, decoder: decoder}, nil
}

// Process applies the records in order, and calls emit with each output. A zero Time means that a
// record has no timestamp. After an error the outputs are void and the pipeline must be dropped.
func (p *Pipeline) Process(records []stream.Record, emit func(*Output)) error {
	p.encoder.emit = emit
	return p.Each(records, func(record *stream.Record, event *engine.Event) error {
		p.encoder.output.Cause = record
		return p.Engine.Apply(event, &p.encoder)
	})
}

// Each decodes the records and loads the state that they need, but leaves applying them to visit.
func (p *Pipeline) Each(records []stream.Record, visit func(*stream.Record, *engine.Event) error) error {
	for chunk := range slices.Chunk(records, chunkSize) {
		p.decoder.Release()
		p.events = slices.Grow(p.events[:0], len(chunk))[:len(chunk)]
		for i := range chunk {
			p.decode(&chunk[i], &p.events[i])
		}
		if err := p.Engine.Prefetch(p.events); err != nil {
			return err
		}
		for i := range chunk {
			if err := visit(&chunk[i], &p.events[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Pipeline) decode(record *stream.Record, event *engine.Event) {
	p.decoder.Decode(record.Value, event)
	origin := &event.Origin
	origin.Offset, origin.Key = record.Offset, record.Key
	if !record.Time.IsZero() {
		origin.Time = max(record.Time.UnixMilli(), 0)
	}
	if stamp := StampOf(record); stamp != nil {
		origin.Writer, origin.Sequence = parseStamp(stamp)
	}
}
