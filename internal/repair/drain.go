package repair

import (
	"bytes"
	"strconv"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/pipeline"
	"github.com/weighvane/weighvane/internal/stored"
	"github.com/weighvane/weighvane/stream"
)

// The headers that name the record which caused an output.
const (
	sourcePartitionHeader = "source-partition"
	sourceOffsetHeader    = "source-offset"
)

// drain applies and answers, before keys move, the backlog that producers wrote under the old
// layout. Afterwards those records would be on the wrong partition. It returns the offset reached.
func (d *Deployment) drain(s *shelf, old *stored.Mark, count int, from, end int64, report *Report) (int64, error) {
	models := d.Models
	if s.mark.Open || len(s.mark.Pending) > 0 {
		// Part of the backlog may have been answered, and must be answered the same again.
		var err error
		if models, err = engine.StoredModels(s); err != nil {
			return 0, err
		}
	}
	p, err := pipeline.Open(models, options(s, s.partition, old.Partitions, old.Partitioner))
	if err != nil {
		return 0, err
	}
	until, misplaced, err := d.changeover(s, p, old, count, from, end)
	if misplaced > 0 {
		report.addf("On partition %d, producers used both layouts at once: look for %s in %s, as wrong_partition.",
			s.partition, counted(misplaced, "record"), d.Outputs[pipeline.Rejected])
	}
	if err != nil || until == from {
		return from, err
	}
	var partitions [pipeline.TopicCount]int
	for topic, name := range d.Outputs {
		if partitions[topic], err = d.Kafka.Partitions(s.ctx, name); err != nil {
			return 0, err
		}
	}
	err = d.Read(s.ctx, d.Group.Topic, s.partition, from, until, func(records []stream.Record) error {
		if err := d.answer(s, p, records, partitions); err != nil {
			return err
		}
		return s.saveIfFull(p.Engine)
	})
	if err != nil {
		return 0, err
	}
	report.addf("Learned and answered offsets %d to %d of partition %d, which were written under the old layout.", from, until-1, s.partition)
	s.offset = until
	return until, s.save(p.Engine)
}

// changeover returns the offset from which the new layout suits a partition's records best, and
// how many records lie on the wrong side of it.
func (d *Deployment) changeover(s *shelf, p *pipeline.Pipeline, old *stored.Mark, count int, from, end int64) (offset int64, misplaced int, err error) {
	offset = from
	var onlyOld, lead, bestLead int
	err = d.Read(s.ctx, d.Group.Topic, s.partition, from, end, func(records []stream.Record) error {
		defer p.Engine.Trim(memoryBytes)
		return p.Each(records, func(record *stream.Record, event *engine.Event) error {
			key := p.Engine.KafkaKey(event)
			if key == nil {
				return nil
			}
			was, is := old.Partitioner.Partition(key, old.Partitions) == s.partition, d.Partitioner.Partition(key, count) == s.partition
			switch {
			case is && !was:
				lead--
			case was && !is:
				onlyOld++
				if lead++; lead > bestLead {
					bestLead, offset = lead, record.Offset+1
				}
			}
			return nil
		})
	})
	return offset, onlyOld - bestLead, err
}

// answer applies records and publishes their outputs.
func (d *Deployment) answer(s *shelf, p *pipeline.Pipeline, records []stream.Record, partitions [pipeline.TopicCount]int) error {
	type destination struct {
		topic     pipeline.Topic
		partition int
	}
	outputs := map[destination][]stream.Record{}
	err := p.Process(records, func(output *pipeline.Output) {
		to := destination{output.Topic, s.partition % partitions[output.Topic]}
		if output.Key != nil {
			to.partition = d.Partitioner.Partition(output.Key, partitions[output.Topic])
		}
		outputs[to] = append(outputs[to], stream.Record{Key: bytes.Clone(output.Key), Value: bytes.Clone(output.Value), Headers: []stream.Header{
			{Key: sourcePartitionHeader, Value: strconv.AppendInt(nil, int64(s.partition), 10)},
			{Key: sourceOffsetHeader, Value: strconv.AppendInt(nil, output.Cause.Offset, 10)},
		}})
	})
	for to, records := range outputs {
		if err == nil {
			err = d.Kafka.Publish(s.ctx, d.Outputs[to.topic], to.partition, records)
		}
	}
	return err
}
