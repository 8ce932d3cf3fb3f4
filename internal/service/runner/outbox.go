package runner

import (
	"context"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/stream"
)

// maxStampBytes keeps a stranger's header of that name from making an output too large.
const maxStampBytes = 64

const (
	// outputOverhead is the memory of an output's record and headers, beside their text.
	outputOverhead = 200
	leastTextBytes = 4 << 10
)

// Routes holds how many partitions each output topic has.
type Routes [pipeline.TopicCount]int

// Routes asks the log for the output topics' sizes.
func (c *Config) Routes(ctx context.Context, log Log) (routes Routes, err error) {
	for topic, name := range c.Outputs {
		if routes[topic], err = log.Partitions(ctx, name); err != nil {
			break
		}
	}
	return routes, err
}

// Outbox holds one partition's outputs until they are published.
type Outbox struct {
	config    *Config
	partition int
	// records is by topic and partition. They point into text and headers.
	records [pipeline.TopicCount][][]stream.Record
	text    []byte
	headers []stream.Header
	// source is the value of every source-partition header.
	source []byte
	// bytes is about the memory of the outputs.
	bytes int64
}

// NewOutbox returns an empty Outbox for a partition of the events topic.
func (c *Config) NewOutbox(partition int, routes Routes) *Outbox {
	o := &Outbox{config: c, partition: partition, source: strconv.AppendInt(nil, int64(partition), 10)}
	for topic, count := range routes {
		o.records[topic] = make([][]stream.Record, count)
	}
	return o
}

// Add copies an output, with its headers, to the partition of its key.
func (o *Outbox) Add(output *pipeline.Output) {
	partitions := o.records[output.Topic]
	partition := o.partition % len(partitions)
	if len(partitions) > 1 && output.Key != nil {
		partition = o.config.Partitioner.Partition(output.Key, len(partitions))
	}
	o.bytes += int64(outputOverhead + len(output.Key) + len(output.Value))
	var digits [20]byte
	offset := o.keep(strconv.AppendInt(digits[:0], output.Cause.Offset, 10))
	start := len(o.headers)
	o.headers = append(o.headers, stream.Header{Key: pipeline.SourcePartitionHeader, Value: o.source}, stream.Header{Key: pipeline.SourceOffsetHeader, Value: offset})
	if stamp := pipeline.StampOf(output.Cause); output.Answers && stamp != nil && len(stamp) <= maxStampBytes {
		o.headers = append(o.headers, stream.Header{Key: pipeline.AnswerHeader, Value: o.keep(stamp)})
	}
	partitions[partition] = append(partitions[partition], stream.Record{Key: o.keep(output.Key), Value: o.keep(output.Value), Headers: o.headers[start:]})
}

func (o *Outbox) keep(b []byte) []byte {
	if b == nil {
		return nil
	}
	if len(o.text)+len(b) > cap(o.text) {
		// Earlier records keep the memory that they point to, so nothing is copied.
		o.text = make([]byte, 0, max(2*cap(o.text), len(b), leastTextBytes))
	}
	o.text = append(o.text, b...)
	return o.text[len(o.text)-len(b):]
}

// Publish returns once every output is acknowledged, and leaves the Outbox empty.
func (o *Outbox) Publish(ctx context.Context, log Log) error {
	var writes errgroup.Group
	for topic, partitions := range o.records {
		for partition, records := range partitions {
			if len(records) > 0 {
				writes.Go(func() error { return log.Publish(ctx, o.config.Outputs[topic], partition, records) })
				partitions[partition] = records[:0]
			}
		}
	}
	o.text, o.headers, o.bytes = o.text[:0], o.headers[:0], 0
	return writes.Wait()
}
