package check

import (
	"context"
	"maps"
	"slices"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/stream"
)

// The sample is the last sampleRecords offsets of each of the first samplePartitions partitions.
const (
	sampleRecords    = 500
	samplePartitions = 32
)

const grownRemedy = "Nothing, if the topic has grown since. Otherwise let the producers choose partitions by key"

// placement is a key, and a partition that a producer put it on.
type placement struct {
	key       string
	partition int
}

// sample is what the latest records show.
type sample struct {
	engine.Discard
	placements map[placement]bool
	events     int
	rejected   map[input.Reason]int
	example    map[input.Reason]string
	// strays holds the place of each event that was rejected as wrong_partition.
	strays []placement
}

// needHistory holds the reasons that may only mean that the sample starts in the middle.
var needHistory = []input.Reason{input.Duplicate, input.Late, input.UnknownRound, input.NoAdvice, input.UnknownExpert}

func (s *sample) Rejection(r *engine.Rejection) {
	if !slices.Contains(needHistory, r.Reason) {
		s.rejected[r.Reason]++
		s.example[r.Reason] = r.Detail
	}
}

func (c *checker) sample(ctx context.Context) []Finding {
	s := &sample{placements: map[placement]bool{}, rejected: map[input.Reason]int{}, example: map[input.Reason]string{}}
	c.sampled = modelTotals{}
	for partition := range min(c.partitions, samplePartitions) {
		if err := c.readSample(ctx, s, partition); err != nil {
			f := findings{check: "events"}
			f.kafkaFailed(err, "Read on the topic "+c.Group.Topic)
			return f.list
		}
	}
	return append(c.partitioner(slices.Collect(maps.Keys(s.placements))), s.findings(c.predateGrowth(s.strays))...)
}

func (c *checker) readSample(ctx context.Context, s *sample, partition int) error {
	first, end, err := c.Kafka.Offsets(ctx, c.Group.Topic, partition)
	if err != nil {
		return err
	}
	if first == end { // There is nothing to try, but run needs the right to read all the same.
		_, err := c.Kafka.Fetch(ctx, c.Group.Topic, partition, end, 0)
		return err
	}
	place := func(key []byte) int { return c.Partitioner.Partition(key, c.partitions) }
	p, err := pipeline.Open(c.Models, engine.Options{Partition: partition, Place: place})
	if err != nil {
		return err
	}
	defer func() { c.sampled.add(p.Engine.Summary()) }()
	return c.Read(ctx, c.Group.Topic, partition, max(first, end-sampleRecords), end, func(records []stream.Record) error {
		return p.Each(records, func(record *stream.Record, event *engine.Event) error {
			if event.Fault == nil && (event.Type == engine.TickEvent || event.Type == engine.ControlEvent) {
				return nil
			}
			// Our own writers follow the settings, so they are no evidence of what producers do.
			if len(record.Key) > 0 && pipeline.StampOf(record) == nil && event.Origin.Source == nil {
				s.placements[placement{string(record.Key), partition}] = true
			}
			s.events++
			err := p.Engine.Apply(event, s)
			if s.rejected[input.WrongPartition] > len(s.strays) {
				s.strays = append(s.strays, placement{string(record.Key), partition})
			}
			return err
		})
	})
}

// predateGrowth reports whether the strays are all where a topic with fewer partitions would have them.
func (c *checker) predateGrowth(strays []placement) bool {
	// A stray with no Kafka key, or with one that is in its place, has another cause.
	keyless := slices.ContainsFunc(strays, func(p placement) bool { return p.key == "" })
	if len(strays) == 0 || keyless || len(misfits(strays, c.Partitioner, c.partitions)) < len(strays) {
		return false
	}
	return c.fewerPartitions(strays) > 0
}

// fewerPartitions returns the greatest number below the topic's that explains every placement, or 0.
func (c *checker) fewerPartitions(placements []placement) int {
	for fewer := c.partitions - 1; fewer > 0; fewer-- {
		if len(misfits(placements, c.Partitioner, fewer)) == 0 {
			return fewer
		}
	}
	return 0
}

func misfits(of []placement, partitioner stream.Partitioner, partitions int) []placement {
	return slices.DeleteFunc(slices.Clone(of), func(p placement) bool { return partitioner.Partition([]byte(p.key), partitions) == p.partition })
}

func (s *sample) findings(grown bool) []Finding {
	f := findings{check: "events"}
	if s.events == 0 {
		f.add(Skipped, "", "the topic has no events to try yet")
	}
	// Such events stay in the sample long after they were learned and their keys were moved.
	if grown {
		f.add(Warning, grownRemedy, "%d of the last %d events were placed as if the topic had fewer partitions", len(s.strays), s.events)
		delete(s.rejected, input.WrongPartition)
	}
	status, total := Warning, 0
	for _, count := range s.rejected {
		total += count
	}
	if total >= s.events {
		status = Failure
	}
	for _, reason := range slices.Sorted(maps.Keys(s.rejected)) {
		remedy := "Correct the producer or the model's settings, such as fields. `weighvane tail` shows each rejection with its event"
		if reason == input.WrongPartition {
			remedy += ". If the topic is someone else's and keyed their way, read it as a source: `weighvane check --topic NAME` proposes one"
		}
		f.add(status, remedy,
			"%d of the last %d events would be rejected as %s; the latest: %s", s.rejected[reason], s.events, reason, s.example[reason])
	}
	return f.orOK("the last %d events suit the settings", s.events)
}

func (c *checker) partitioner(placements []placement) []Finding {
	f := findings{check: "partitioner"}
	switch {
	case c.partitions == 1:
		return f.orOK("with one partition, any will do")
	case len(placements) == 0:
		f.add(Skipped, "", "no producer but weighvane itself has written a record with a key lately")
		return f.list
	}
	wrong := misfits(placements, c.Partitioner, c.partitions)
	if len(wrong) == 0 {
		return f.orOK("all %d sampled keys are where %s puts them", len(placements), c.Partitioner)
	}
	for _, other := range []stream.Partitioner{stream.Murmur2, stream.CRC32, stream.FNV1a} {
		if len(misfits(placements, other, c.partitions)) == 0 {
			f.add(Failure, "Set kafka.partitioner: "+string(other)+", or change the producers (librdkafka and kcat use murmur2 with "+
				"partitioner=murmur2_random). If keys have been learned, move them: `weighvane state export FILE`, then `weighvane state import --replace FILE`",
				"producers place keys by %s, but kafka.partitioner is %s: %d of %d sampled keys are elsewhere", other, c.Partitioner, len(wrong), len(placements))
			return f.list
		}
	}
	if fewer := c.fewerPartitions(wrong); fewer > 0 {
		f.add(Warning, grownRemedy, "%d of %d sampled keys were placed as if the topic's partitions numbered %d", len(wrong), len(placements), fewer)
		return f.list
	}
	f.add(Failure, "Give every producer the same partitioner, one of murmur2, crc32 and fnv1a, and set kafka.partitioner to it",
		"%d of %d sampled keys are not where %s puts them, and no other partitioner explains them all", len(wrong), len(placements), c.Partitioner)
	return f.list
}
