package pipeline

import (
	"bytes"
	"strconv"

	"github.com/weighvane/weighvane/stream"
)

// StampHeader numbers the records of our own writers. A write whose reply was lost is sent again,
// and the engine skips a stamp that is not above its writer's last on that partition. So one
// writer must send its records to a partition in order, one batch at a time.
const StampHeader = "weighvane-write"

// AnswerHeader holds, on an output, the stamp of the record that it answers. Its name must differ:
// stream processors pass headers on, and an event made from an output would be skipped as a retry.
const AnswerHeader = "weighvane-answers"

// The headers that name the record which caused an output.
const (
	SourcePartitionHeader = "source-partition"
	SourceOffsetHeader    = "source-offset"
)

// Stamp returns the header for a writer's nth record. The writer is random and not 0.
func Stamp(writer, sequence uint64) stream.Header {
	value := append(strconv.AppendUint(make([]byte, 0, 24), writer, 16), '-')
	return stream.Header{Key: StampHeader, Value: strconv.AppendUint(value, sequence, 10)}
}

// StampOf returns the value of a record's stamp, or nil.
func StampOf(record *stream.Record) []byte { return headerValue(record, StampHeader) }

// AnsweredBy returns the stamp of the record that an output answers, or nil.
func AnsweredBy(output *stream.Record) []byte { return headerValue(output, AnswerHeader) }

func headerValue(record *stream.Record, name string) []byte {
	for _, header := range record.Headers {
		if header.Key == name {
			return header.Value
		}
	}
	return nil
}

// parseStamp gives writer 0, which is never skipped, for a value that Stamp did not make.
func parseStamp(value []byte) (writer, sequence uint64) {
	before, after, _ := bytes.Cut(value, []byte("-"))
	writer, writerErr := strconv.ParseUint(string(before), 16, 64)
	sequence, sequenceErr := strconv.ParseUint(string(after), 10, 64)
	if writerErr != nil || sequenceErr != nil {
		return 0, 0
	}
	return writer, sequence
}
