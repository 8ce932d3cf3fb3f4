package pipeline

import (
	"slices"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/wire"
	"github.com/weighvane/weighvane/stream"
)

const (
	// chunkSize is how many events are decoded before their state is fetched in one read. Fewer are
	// if their text reaches chunkBytes, since events can take ten times the memory of their text.
	chunkSize    = 512
	chunkBytes   = 128 << 10
	chunksAtOnce = 4
)

// A chunk is some records with their events, which point into its decoder.
type chunk struct {
	decoder *wire.Decoder
	records []stream.Record
	events  []engine.Event
	// positions holds those of the events that a relay wrote.
	positions []engine.SourcePosition
}

// chunkLength returns how many of the first records make a chunk.
func chunkLength(records []stream.Record) (length int) {
	for bytes := 0; length < min(len(records), chunkSize) && bytes < chunkBytes; length++ {
		bytes += len(records[length].Value)
	}
	return length
}

// decodeAll ends early if free is closed.
func decodeAll(records []stream.Record, free <-chan *chunk, decoded chan<- *chunk) {
	defer close(decoded)
	for len(records) > 0 {
		c, open := <-free
		if !open {
			return
		}
		length := chunkLength(records)
		decoded <- c.decode(records[:length])
		records = records[length:]
	}
}

// decode replaces what the chunk holds, and returns it.
func (c *chunk) decode(records []stream.Record) *chunk {
	c.decoder.Release()
	c.records, c.events = records, slices.Grow(c.events[:0], len(records))[:len(records)]
	c.positions = slices.Grow(c.positions[:0], len(records))[:len(records)]
	for i := range records {
		record, event := &records[i], &c.events[i]
		if !c.decodeRelayed(record, event, &c.positions[i]) {
			c.decoder.Decode(record.Value, event)
		}
		origin := &event.Origin
		origin.Offset, origin.Key = record.Offset, record.Key
		if !record.Time.IsZero() {
			origin.Time = max(record.Time.UnixMilli(), 0)
		}
		if stamp := StampOf(record); stamp != nil {
			origin.Writer, origin.Sequence = parseStamp(stamp)
		}
	}
	return c
}
