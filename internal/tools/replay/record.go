package replay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/stream"
)

// Layout says how a topic's keys are placed, which decides what is on the wrong partition.
type Layout struct {
	Partitions  int                `json:"partitions"`
	Partitioner stream.Partitioner `json:"partitioner"`
}

// recordLine is a record of the events topic as a line of JSON. The event is kept as a string,
// since a rejection repeats it byte for byte. Bytes that are not UTF-8 go in base64 instead.
type recordLine struct {
	Type      string `json:"type"`
	Partition int    `json:"partition"`
	Offset    int64  `json:"offset"`
	// Timestamp is in Unix milliseconds, which unlike a date can hold whatever a producer wrote.
	Timestamp   *int64  `json:"timestamp"`
	Key         *string `json:"key"`
	KeyBase64   []byte  `json:"key_base64,omitempty"`
	Event       *string `json:"event"`
	EventBase64 []byte  `json:"event_base64,omitempty"`
	Stamp       string  `json:"stamp,omitempty"`
	Source      string  `json:"source,omitempty"`
	// Admin is the consumer group of an admin record.
	Admin string `json:"admin,omitempty"`
	Layout
}

const recordType = "record"

// WriteRecord writes a record as a line that Run reads back exactly.
func WriteRecord(encoder *json.Encoder, record *stream.Record, layout Layout) error {
	line := recordLine{
		Type: recordType, Partition: record.Partition, Offset: record.Offset, Stamp: string(pipeline.StampOf(record)), Layout: layout,
		Source: string(pipeline.SourceOf(record)),
	}
	line.Admin, _ = admin.GroupOf(record)
	if !record.Time.IsZero() {
		line.Timestamp = new(record.Time.UnixMilli())
	}
	line.Key, line.KeyBase64 = textOrBytes(record.Key)
	line.Event, line.EventBase64 = textOrBytes(record.Value)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(&line)
}

func textOrBytes(data []byte) (*string, []byte) {
	if data == nil || !utf8.Valid(data) {
		return nil, data
	}
	return new(string(data)), nil
}

func bytesOf(text *string, data []byte) []byte {
	if text == nil {
		return data
	}
	return []byte(*text)
}

// IsRecord reports whether a line was written by WriteRecord, perhaps passed through jq since.
func IsRecord(text []byte) bool {
	var line struct {
		Type      string `json:"type"`
		Partition *int   `json:"partition"`
	}
	return bytes.Contains(text, []byte(recordType)) && json.Unmarshal(text, &line) == nil && line.Type == recordType && line.Partition != nil
}

// ReadRecord reads a line that WriteRecord wrote. One written by hand may leave out its layout,
// and its offset, which is then -1.
func ReadRecord(text []byte) (stream.Record, Layout, error) {
	line := recordLine{Offset: -1, Layout: Layout{Partitions: 1, Partitioner: stream.Murmur2}}
	if err := json.Unmarshal(text, &line); err != nil {
		return stream.Record{}, Layout{}, fmt.Errorf("not a whole record of `weighvane tail --events`: %w", err)
	}
	if line.Type != recordType {
		return stream.Record{}, Layout{}, errors.New("a plain event follows records of `weighvane tail --events`: give one kind or the other")
	}
	if line.Partition < 0 || line.Partition >= line.Partitions {
		return stream.Record{}, Layout{}, fmt.Errorf("partition %d is not one of the record's %d partitions", line.Partition, line.Partitions)
	}
	if _, err := stream.ParsePartitioner(string(line.Partitioner)); err != nil {
		return stream.Record{}, Layout{}, err
	}
	record := stream.Record{
		Partition: line.Partition, Offset: line.Offset, Key: bytesOf(line.Key, line.KeyBase64), Value: bytesOf(line.Event, line.EventBase64),
	}
	if line.Timestamp != nil {
		record.Time = time.UnixMilli(*line.Timestamp)
	}
	if line.Stamp != "" {
		record.Headers = []stream.Header{{Key: pipeline.StampHeader, Value: []byte(line.Stamp)}}
	}
	if line.Source != "" {
		record.Headers = append(record.Headers, stream.Header{Key: pipeline.SourceHeader, Value: []byte(line.Source)})
	}
	if line.Admin != "" {
		record.Headers = append(record.Headers, stream.Header{Key: admin.Header, Value: []byte(line.Admin)})
	}
	return record, line.Layout, nil
}
