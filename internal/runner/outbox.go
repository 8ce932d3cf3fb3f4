package runner

import (
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weighvane/weighvane/internal/pipeline"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

// The headers that name the record which caused an output.
const (
	sourcePartitionHeader = "source-partition"
	sourceOffsetHeader    = "source-offset"
)

// maxOutboxBytes bounds memory when few records cause many outputs, as a tick can.
const maxOutboxBytes = 4 << 20

// A parcel holds an outbox or a checkpoint.
type parcel struct {
	outbox     *outbox
	checkpoint *state.Checkpoint
}

// outbox holds outputs by topic and partition. Its records point into text and headers.
type outbox struct {
	records [pipeline.TopicCount][][]stream.Record
	text    []byte
	headers []stream.Header
	// source is the value of every source-partition header.
	source []byte
	// events and fetchedAt describe the batch that these outputs complete, if they do.
	events    int
	fetchedAt time.Time
}

func (s *session) newOutbox() *outbox {
	select {
	case used := <-s.spare:
		return used
	default:
	}
	o := &outbox{source: strconv.AppendInt(nil, int64(s.number), 10)}
	for topic, count := range s.outputPartitions {
		o.records[topic] = make([][]stream.Record, count)
	}
	return o
}

func (o *outbox) empty() {
	for _, partitions := range o.records {
		for i, records := range partitions {
			partitions[i] = records[:0]
		}
	}
	o.text, o.headers, o.events = o.text[:0], o.headers[:0], 0
}

func (o *outbox) keep(b []byte) []byte {
	if b == nil {
		return nil
	}
	o.text = append(o.text, b...)
	return o.text[len(o.text)-len(b):]
}

func (o *outbox) add(output *pipeline.Output, partition int) {
	var digits [20]byte
	offset := o.keep(strconv.AppendInt(digits[:0], output.Cause.Offset, 10))
	start := len(o.headers)
	o.headers = append(o.headers, stream.Header{Key: sourcePartitionHeader, Value: o.source}, stream.Header{Key: sourceOffsetHeader, Value: offset})
	if stamp := pipeline.StampOf(output.Cause); output.Answers && stamp != nil && len(stamp) <= maxStampBytes {
		o.headers = append(o.headers, stream.Header{Key: pipeline.StampHeader, Value: o.keep(stamp)})
	}
	records := &o.records[output.Topic][partition]
	*records = append(*records, stream.Record{Key: o.keep(output.Key), Value: o.keep(output.Value), Headers: o.headers[start:]})
}

// maxStampBytes keeps a stranger's header of that name from making an output too large.
const maxStampBytes = 64

func (s *session) emit(output *pipeline.Output) {
	count := s.outputPartitions[output.Topic]
	partition := s.number % count
	if count > 1 && output.Key != nil {
		partition = s.Partitioner.Partition(output.Key, count)
	}
	if s.pipeline.Engine.Err() != nil {
		return
	}
	if s.outbox.add(output, partition); len(s.outbox.text) >= maxOutboxBytes {
		s.sendOutbox()
	}
}

func (s *session) sendOutbox() {
	s.unpublished.Add(1)
	s.send(parcel{outbox: s.outbox})
	s.outbox = s.newOutbox()
}

func (s *session) send(p parcel) {
	select {
	case s.parcels <- p:
	case <-s.lasting.Done():
	}
}

// publish is the third stage. It passes a checkpoint on once everything before it is acknowledged.
func (s *session) publish(commits chan<- *state.Checkpoint) {
	defer close(commits)
	for p := range s.parcels {
		switch {
		case s.lasting.Err() != nil:
			// A parcel may have been dropped, and nothing may overtake it.
			return
		case p.checkpoint != nil:
			commits <- p.checkpoint
		default:
			if err := s.deliver(p.outbox); err != nil {
				s.fail(err)
			}
		}
	}
}

func (s *session) deliver(o *outbox) error {
	var writes errgroup.Group
	for topic, partitions := range o.records {
		for partition, records := range partitions {
			if len(records) > 0 {
				writes.Go(func() error { return s.log.Publish(s.lasting, s.Outputs[topic], partition, records) })
			}
		}
	}
	if err := writes.Wait(); err != nil {
		return err
	}
	s.unpublished.Add(-1)
	if s.progress(); o.events > 0 {
		s.Observer.Answered(o.events, time.Since(o.fetchedAt))
	}
	o.empty()
	select {
	case s.spare <- o:
	default:
	}
	return nil
}
