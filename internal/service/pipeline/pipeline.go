// Package pipeline takes one partition's records through decoding, the engine and encoding.
// The service and replay both use it, which is why they give the same bytes.
package pipeline

import (
	"errors"
	"math"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/admin"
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

// Pipeline is one partition's engine. It is not safe for concurrent use.
type Pipeline struct {
	Engine *engine.Engine
	layout layout
	// outputBytesEach is what a record caused in the last call of Advance.
	outputBytesEach int
}

// Open fails as engine.Open does.
func Open(models model.Models, options engine.Options) (*Pipeline, error) {
	layout, err := newLayout(models)
	if err != nil {
		return nil, err
	}
	e, err := engine.Open(models, options)
	if err != nil {
		return nil, err
	}
	return &Pipeline{Engine: e, layout: layout}, nil
}

// Process applies the records in order, and calls emit with each output. A zero Time means that a
// record has no timestamp. Calls of emit come one at a time, before Process returns, but perhaps
// from another goroutine, so it must not use the engine. After an error some outputs may be
// missing, and the pipeline must be dropped.
func (p *Pipeline) Process(records []stream.Record, emit func(*Output)) error {
	for len(records) > 0 {
		done, err := p.Advance(records, math.MaxInt, emit)
		if err != nil {
			return err
		}
		records = records[done:]
	}
	return nil
}

// errEnough ends a visit early.
var errEnough = errors.New("enough")

// Advance is Process, but returns once the engine is full or the outputs have reached about
// outputBytes. It always gets some work done, and returns how many records it has finished. If
// the engine is Paused, it has begun the next, which the next call must begin with.
func (p *Pipeline) Advance(records []stream.Record, outputBytes int, emit func(*Output)) (done int, err error) {
	records = records[:p.likelyDone(len(records), outputBytes)]
	b := takeBuffers(p.layout)
	defer b.release()
	sink := &b.sink
	sink.begin(p.Engine, emit, chunkLength(records) < len(records))
	defer sink.finish()
	err = p.each(b, records, func(record *stream.Record, event *engine.Event) error {
		if _, isAdmin := admin.GroupOf(record); isAdmin {
			done++
			return nil
		}
		sink.cause = record
		if err := p.Engine.Apply(event, sink); err != nil {
			return err
		}
		if p.Engine.Paused() {
			return errEnough
		}
		done++
		if p.Engine.Full() || sink.outputBytes >= outputBytes {
			return errEnough
		}
		return nil
	})
	if done > 0 {
		p.outputBytesEach = sink.outputBytes / done
	}
	if errors.Is(err, errEnough) {
		return done, nil
	}
	return done, err
}

// likelyDone divides records evenly among as many calls as their outputs are likely to need, and
// returns the share of one. Records that were decoded ahead and not applied would be decoded again.
func (p *Pipeline) likelyDone(records, outputBytes int) int {
	calls := records*p.outputBytesEach/outputBytes + 1
	return (records + calls - 1) / calls
}

// Each decodes the records and loads the state that they need, but leaves applying them to visit,
// which may also checkpoint and trim the engine. An event lasts until visit returns.
func (p *Pipeline) Each(records []stream.Record, visit func(*stream.Record, *engine.Event) error) error {
	b := takeBuffers(p.layout)
	defer b.release()
	return p.each(b, records, func(record *stream.Record, event *engine.Event) error {
		if _, isAdmin := admin.GroupOf(record); isAdmin {
			return nil
		}
		return visit(record, event)
	})
}

func (p *Pipeline) each(b *buffers, records []stream.Record, visit func(*stream.Record, *engine.Event) error) error {
	length := chunkLength(records)
	first, rest := b.chunk(0), records[length:]
	if len(rest) == 0 {
		return p.visitChunk(first.decode(records), visit)
	}
	// The other chunks are decoded on another core, while those before them are visited.
	free, decoded := make(chan *chunk, chunksAtOnce), make(chan *chunk, chunksAtOnce)
	for i := 1; i < chunksAtOnce; i++ {
		free <- b.chunk(i)
	}
	go decodeAll(rest, free, decoded)
	var err error
	for c := first.decode(records[:length]); c != nil && err == nil; c = <-decoded {
		err = p.visitChunk(c, visit)
		if err == nil {
			free <- c
		} else {
			close(free)
		}
	}
	for range decoded { //nolint:revive // waits for the goroutine
	}
	return err
}

func (p *Pipeline) visitChunk(c *chunk, visit func(*stream.Record, *engine.Event) error) error {
	for start := 0; start < len(c.events); {
		count, err := p.Engine.Prefetch(c.events[start:])
		for i := start; i < start+count && err == nil; i++ {
			if (i-start)%engine.WarmSize == 0 {
				p.Engine.Warm(c.events[i:])
			}
			err = visit(&c.records[i], &c.events[i])
			c.events[i].Release()
		}
		if err != nil {
			return err
		}
		start += count
	}
	return nil
}
