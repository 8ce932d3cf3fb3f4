package relay

import (
	"sync"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/service/sources"
	"github.com/weighvane/weighvane/stream"
)

const (
	// A chunk is full at a size between these, which depends on its reader's share of memory.
	leastChunkBytes, chunkBytes = 4 << 10, 64 << 10
	// rejectedBytes is as much of a bad record as is kept. The source has the whole.
	rejectedBytes = 64 << 10
)

// A chunk holds the events of consecutive records of one reader.
type chunk struct {
	reader *reader
	events []event
	// next is the offset after the last record.
	next   int64
	counts Counts
	// The events point into text and headers.
	text    []byte
	headers []stream.Header
}

// An event is ready for the events topic.
type event struct {
	key, value []byte
	headers    []stream.Header
	partition  int
	time       int64
}

var chunks = sync.Pool{New: func() any { return new(chunk) }}

func newChunk(r *reader) *chunk {
	c := chunks.Get().(*chunk)
	*c = chunk{reader: r, events: c.events[:0], text: c.text[:0], headers: c.headers[:0]}
	return c
}

func (c *chunk) release() {
	c.reader = nil
	if cap(c.text) <= 4*chunkBytes {
		chunks.Put(c)
	}
}

// add copies what became of a record.
func (c *chunk) add(record *stream.Record, result *sources.Result, at *engine.SourcePosition) {
	r := c.reader
	switch {
	case result.Fault != nil:
		c.counts.Rejected++
		key := record.Key
		if len(key) > input.MaxKeyBytes {
			key = nil
		}
		start := len(c.text)
		c.text = pipeline.AppendRefusal(pipeline.AppendSource(c.text, at), r.model, result.Fault)
		// The engine rejects it, and so does that once, however often it is relayed.
		c.addEvent(c.text[start:], key, record.Value[:min(len(record.Value), rejectedBytes)], r.partition%r.partitions, at.Time)
	case len(result.Events) == 0:
		c.counts.Skipped++
	default:
		c.counts.Relayed++
	}
	for _, e := range result.Events {
		at.Item = e.Item
		start := len(c.text)
		c.text = pipeline.AppendSource(c.text, at)
		c.addEvent(c.text[start:], e.Key, e.Text, r.Partitioner.Partition(e.Key, r.partitions), at.Time)
	}
}

func (c *chunk) addEvent(source, key, value []byte, partition int, time int64) {
	c.headers = append(c.headers, stream.Header{Key: pipeline.SourceHeader, Value: source})
	c.events = append(c.events, event{c.keep(key), c.keep(value), c.headers[len(c.headers)-1:], partition, time})
}

func (c *chunk) keep(data []byte) []byte {
	if data == nil {
		return nil
	}
	c.text = append(c.text, data...)
	return c.text[len(c.text)-len(data):]
}
