package pipeline

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/wire"
	"github.com/weighvane/weighvane/stream"
)

// SourceHeader marks what a relay writes. Its value is one of:
//
//	TIME                                                   for a tick
//	TIME FEED PARTITION OFFSET ITEM                        for an event
//	TIME FEED PARTITION OFFSET ITEM MODEL REASON DETAIL    for a record that could not become one
const SourceHeader = "weighvane-source"

// maxFeedBytes is more than the longest names of a source and a topic need.
const maxFeedBytes = 400

// Feed names a source with the topic that it reads. Offsets of different feeds cannot be compared,
// so a topic that is created again is another feed.
func Feed(source, topic, topicID string) string {
	const idLength = 8
	return source + "/" + topic + "/" + topicID[:min(len(topicID), idLength)]
}

// AppendSource appends the value of SourceHeader for a tick or an event.
func AppendSource(dst []byte, at *engine.SourcePosition) []byte {
	dst = strconv.AppendInt(dst, at.Time, 10)
	if len(at.Feed) == 0 {
		return dst
	}
	dst = append(append(dst, ' '), at.Feed...)
	dst = strconv.AppendInt(append(dst, ' '), int64(at.Partition), 10)
	dst = strconv.AppendInt(append(dst, ' '), at.Offset, 10)
	return strconv.AppendInt(append(dst, ' '), int64(at.Item), 10)
}

// AppendRefusal follows AppendSource for a record that the engine is to reject in a model's name.
func AppendRefusal(dst []byte, model string, fault *input.Fault) []byte {
	return append(dst, " "+model+" "+string(fault.Reason)+" "+strings.ToValidUTF8(fault.Detail, "\uFFFD")...)
}

// SourceOf returns the value of a record's SourceHeader, or nil.
func SourceOf(record *stream.Record) []byte { return headerValue(record, SourceHeader) }

// parseSource returns what AppendRefusal added, if anything. Ok is false for a value that no relay made.
func parseSource(value []byte, at *engine.SourcePosition) (refusal []byte, ok bool) {
	w := words{rest: value}
	*at = engine.SourcePosition{Time: w.number()}
	if len(w.rest) > 0 {
		at.Feed = w.next()
		at.Partition = int(w.number())
		at.Offset = w.number()
		at.Item = int(w.number())
	}
	return w.rest, !w.malformed && at.Time > 0 && len(at.Feed) <= maxFeedBytes
}

// words reads text that is separated by single spaces.
type words struct {
	rest      []byte
	malformed bool
}

func (w *words) next() (word []byte) {
	word, w.rest, _ = bytes.Cut(w.rest, []byte(" "))
	return word
}

func (w *words) number() int64 {
	number, err := strconv.ParseInt(string(w.next()), 10, 64)
	w.malformed = w.malformed || err != nil
	return number
}

// decodeRelayed decodes a record if a relay wrote it, and reports whether one did. The event points to at.
func (c *chunk) decodeRelayed(record *stream.Record, event *engine.Event, at *engine.SourcePosition) bool {
	header := SourceOf(record)
	if header == nil {
		return false
	}
	refusal, ok := parseSource(header, at)
	switch {
	case !ok:
		return false
	case len(refusal) == 0:
		c.decoder.DecodeUnmapped(record.Value, event)
	default:
		w := words{rest: refusal}
		*event = engine.Event{Model: w.next(), Origin: engine.Origin{Text: record.Value}}
		reason := input.Reason(w.next())
		if !slices.Contains(input.Reasons(), reason) { // Reasons are labels of metrics.
			reason = input.InvalidField
		}
		event.Fault = input.Faultf(reason, "%s", w.rest)
	}
	event.Origin.Source = at
	return true
}

// addSource says, in the JSON of a record's rejection, where a relay found the record, if one did.
func addSource(rejection []byte, record *stream.Record) []byte {
	var at engine.SourcePosition
	if _, ok := parseSource(SourceOf(record), &at); !ok || len(at.Feed) == 0 {
		return rejection
	}
	source, rest, _ := strings.Cut(string(at.Feed), "/")
	topic, _, _ := strings.Cut(rest, "/")
	return wire.AddSource(rejection, source, topic, at.Partition, at.Offset)
}
