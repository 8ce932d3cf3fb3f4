// Package pipeline takes one partition's records through decoding, the engine and encoding.
// The service and replay both use it, which is why they give the same bytes.
package pipeline

import (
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

// Pipeline is one partition's engine with its decoder. It is not safe for concurrent use.
type Pipeline struct {
	Engine *engine.Engine
	chunks [chunksAtOnce]chunk
	server server
}

// Open fails as engine.Open does.
func Open(models engine.Models, options engine.Options) (*Pipeline, error) {
	var p Pipeline
	var err error
	for i := range p.chunks {
		if p.chunks[i].decoder, err = wire.NewDecoder(models); err != nil {
			return nil, err
		}
	}
	if p.Engine, err = engine.Open(models, options); err != nil {
		return nil, err
	}
	p.server.engine, p.server.tray = p.Engine, &p.server.trays[0]
	return &p, nil
}

// Process applies the records in order, and calls emit with each output. A zero Time means that a
// record has no timestamp. Calls of emit come one at a time, before Process returns, but perhaps
// from another goroutine, so it must not use the engine. After an error some outputs may be
// missing, and the pipeline must be dropped.
func (p *Pipeline) Process(records []stream.Record, emit func(*Output)) error {
	if p.server.encoder.emit = emit; len(records) > chunkSize {
		p.server.overlap()
	}
	defer p.server.finish()
	return p.Each(records, func(record *stream.Record, event *engine.Event) error {
		p.server.cause = record
		return p.Engine.Apply(event, &p.server)
	})
}

// Each decodes the records and loads the state that they need, but leaves applying them to visit.
func (p *Pipeline) Each(records []stream.Record, visit func(*stream.Record, *engine.Event) error) error {
	first, rest := &p.chunks[0], records[min(chunkSize, len(records)):]
	if len(rest) == 0 {
		return p.visitChunk(first.decode(records), visit)
	}
	// The other chunks are decoded on another core, while those before them are visited.
	free, decoded := make(chan *chunk, len(p.chunks)), make(chan *chunk, len(p.chunks))
	for i := 1; i < len(p.chunks); i++ {
		free <- &p.chunks[i]
	}
	go decodeAll(rest, free, decoded)
	var err error
	for c := first.decode(records[:chunkSize]); c != nil; c = <-decoded {
		if err == nil {
			err = p.visitChunk(c, visit)
		}
		free <- c
	}
	return err
}

func (p *Pipeline) visitChunk(c *chunk, visit func(*stream.Record, *engine.Event) error) error {
	err := p.Engine.Prefetch(c.events)
	for i := 0; i < len(c.events) && err == nil; i++ {
		if i%engine.WarmSize == 0 {
			p.Engine.Warm(c.events[i:])
		}
		err = visit(&c.records[i], &c.events[i])
	}
	return err
}
