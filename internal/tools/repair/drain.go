package repair

import (
	"github.com/weighvane/weighvane/internal/base/plural"
	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/stream"
)

// drainOutputBytes is how many outputs a drain holds before it publishes them.
const drainOutputBytes = 1 << 20

// drain applies and answers, before keys move, the backlog that producers wrote under the old
// layout. Afterwards those records would be on the wrong partition. It returns the offset reached.
func (d *Deployment) drain(s *stored.Writer, old *stored.Mark, count int, from, end int64, report *Report) (int64, error) {
	models := d.Models
	if s.Mark.Open || len(s.Mark.Pending) > 0 {
		// Part of the backlog may have been answered, and must be answered the same again.
		var err error
		if models, err = engine.StoredModels(s); err != nil {
			return 0, err
		}
	}
	p, err := pipeline.Open(models, old.Options(s, s.Partition))
	if err != nil {
		return 0, err
	}
	p.Engine.SetRoom(stored.RoomWithin(d.stateBytes()))
	until, misplaced, err := d.changeover(s, p, old, count, from, end)
	if misplaced > 0 {
		report.addf("On partition %d, producers used both layouts at once: look for %s in %s, as wrong_partition.",
			s.Partition, plural.Counted(misplaced, "record"), d.Outputs[pipeline.Rejected])
	}
	if err != nil || until == from {
		return from, err
	}
	routes, err := d.Routes(s.Ctx, d.Kafka)
	if err != nil {
		return 0, err
	}
	outbox := d.NewOutbox(s.Partition, routes)
	err = d.Read(s.Ctx, d.Group.Topic, s.Partition, from, until, func(records []stream.Record) error {
		for len(records) > 0 {
			done, err := p.Advance(records, drainOutputBytes, outbox.Add)
			if err != nil {
				return err
			}
			if err := outbox.Publish(s.Ctx, d.Kafka); err != nil {
				return err
			}
			if err := s.SaveIfFull(p.Engine, d.stateBytes()); err != nil {
				return err
			}
			records = records[done:]
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	report.addf("Learned and answered offsets %d to %d of partition %d, which were written under the old layout.", from, until-1, s.Partition)
	s.Offset = until
	return until, s.Save(p.Engine, 0)
}

// changeover returns the offset from which the new layout suits a partition's records best, and
// how many records lie on the wrong side of it.
func (d *Deployment) changeover(s *stored.Writer, p *pipeline.Pipeline, old *stored.Mark, count int, from, end int64) (offset int64, misplaced int, err error) {
	offset = from
	var onlyOld, lead, bestLead int
	err = d.Read(s.Ctx, d.Group.Topic, s.Partition, from, end, func(records []stream.Record) error {
		return p.Each(records, func(record *stream.Record, event *engine.Event) error {
			p.Engine.Trim(d.stateBytes() / 2)
			key := p.Engine.KafkaKey(event)
			if key == nil {
				return nil
			}
			was, is := old.Partitioner.Partition(key, old.Partitions) == s.Partition, d.Partitioner.Partition(key, count) == s.Partition
			switch {
			case is && !was:
				lead--
			case was && !is:
				onlyOld++
				lead++
				if lead > bestLead {
					bestLead, offset = lead, record.Offset+1
				}
			}
			return nil
		})
	})
	return offset, onlyOld - bestLead, err
}
