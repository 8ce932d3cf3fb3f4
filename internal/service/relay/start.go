package relay

import (
	"context"
	"fmt"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/service/sources"
	"github.com/weighvane/weighvane/internal/service/stored"
)

// span is the offsets that a partition holds.
type span struct{ first, end int64 }

// open finds where each partition of a source goes on. It commits that before anything is relayed,
// so that a new source starts in the same place for whoever comes after a crash.
func (j *job) open(ctx context.Context, name string, wake chan<- struct{}) (*feed, error) {
	f := &feed{job: j, source: name, topic: j.plan.Sources[name].Topic, meter: j.meters[name]}
	topic, err := f.describe(ctx)
	if err != nil {
		return nil, err
	}
	f.topicID = topic.ID
	if topic.ID == missingTopic {
		// It holds no records, so the other sources need not wait for it.
		j.seen[name] = missingTopic
		f.meter.watch(nil)
		f.meter.report(wholeSource, fmt.Errorf("the topic %s does not exist; it will be read once it does", f.topic))
		return f, nil
	}
	f.name = []byte(pipeline.Feed(name, f.topic, topic.ID))
	// The ends come before the committed offsets. So if two relays both find none, neither starts
	// after a record that came since the first commit.
	spans := make([]span, len(topic.Partitions))
	for i := range spans {
		spans[i].first, spans[i].end, err = j.log.Offsets(ctx, f.topic, i)
		if err != nil {
			return nil, err
		}
	}
	offsets, err := f.startingOffsets(ctx, spans)
	if err != nil {
		return nil, err
	}
	if err := f.commit(ctx, offsets); err != nil {
		return nil, err
	}
	j.seen[name] = topic.ID
	for i, held := range spans {
		r, err := newReader(f, i, offsets[i], held.end, wake)
		if err != nil {
			return nil, err
		}
		f.readers = append(f.readers, r)
	}
	f.meter.watch(f.readers)
	return f, nil
}

func (f *feed) startingOffsets(ctx context.Context, spans []span) (map[int]int64, error) {
	known, err := f.knownOffsets(ctx, spans)
	if err != nil {
		return nil, err
	}
	fromEnd := known == nil && f.plan.Sources[f.source].From != sources.Earliest
	offsets := map[int]int64{}
	for i, held := range spans {
		offset, found := known[i]
		switch {
		case found:
			offsets[i] = offset
		case fromEnd:
			offsets[i] = held.end
		default:
			offsets[i] = held.first
		}
	}
	return offsets, nil
}

// knownOffsets returns nil for a new source. Otherwise a partition that it lacks has been added
// since the source began, and all its records are wanted.
func (f *feed) knownOffsets(ctx context.Context, spans []span) (map[int]int64, error) {
	if before, seen := f.seen[f.source]; seen && before != f.topicID {
		return map[int]int64{}, nil
	}
	committed, err := f.log.GroupOffsets(ctx, GroupOf(f.Group, f.source), f.topic)
	if err != nil || len(committed) > 0 {
		return committed, f.explainGroup(err)
	}
	// Brokers forget offsets after some days without a commit, but the engine's marks remain.
	learned := engine.SourceOffsets{}
	for partition := range f.partitions {
		if err := learned.Lower(stored.Unfenced(ctx, f.Store, partition)); err != nil {
			return nil, fmt.Errorf("reading from the store whether the source is new: %w", err)
		}
	}
	offsets := learned[string(f.name)]
	for i, held := range spans {
		if offsets[i] < held.first {
			delete(offsets, i)
		}
	}
	return offsets, nil
}
