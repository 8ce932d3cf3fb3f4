package engine

import "github.com/weighvane/weighvane/internal/engine/entries"

// SourcePosition is where and when a relay found an event. A relay's tick has only a Time.
type SourcePosition struct {
	// Time is in Unix milliseconds. The relay has written all that the model's sources had before it.
	Time int64
	// Feed names the source and the very topic that it read.
	Feed      []byte
	Partition int
	Offset    int64
	// Item counts, from 0, the events that the record became for one model.
	Item int
}

// sourceMarks holds the offset and item of the latest relayed event, by feed, model and partition
// of the feed. Every relay writes a feed's partition in order, and starts where none has left a gap.
// So whatever is not past its mark has been seen, however the writes of several relays interleave.
type sourceMarks map[string]map[string]map[int]*[2]int64

// repeats reports whether an event has been relayed before, and marks it if not.
func (m *sourceMarks) repeats(modelName []byte, at *SourcePosition) bool {
	if len(at.Feed) == 0 {
		return false
	}
	last := (*m)[string(at.Feed)][string(modelName)][at.Partition]
	switch {
	case last == nil:
		last = m.add(string(at.Feed), string(modelName), at.Partition)
	case at.Offset < last[0] || at.Offset == last[0] && int64(at.Item) <= last[1]:
		return true
	}
	*last = [2]int64{at.Offset, int64(at.Item)}
	return false
}

func (m *sourceMarks) add(feed, modelName string, partition int) *[2]int64 {
	if *m == nil {
		*m = sourceMarks{}
	}
	if (*m)[feed] == nil {
		(*m)[feed] = map[string]map[int]*[2]int64{}
	}
	if (*m)[feed][modelName] == nil {
		(*m)[feed][modelName] = map[int]*[2]int64{}
	}
	mark := new([2]int64)
	(*m)[feed][modelName][partition] = mark
	return mark
}

// SourceOffsets holds an offset for each partition of each feed.
type SourceOffsets map[string]map[int]int64

// Lower brings each offset down to that of the last record which a partition's stored state has seen.
func (o SourceOffsets) Lower(partition entries.Source) error {
	stored, err := loadMeta(partition)
	if err != nil {
		return err
	}
	for feed, models := range stored.Sources {
		if o[feed] == nil {
			o[feed] = map[int]int64{}
		}
		for _, marks := range models {
			for number, mark := range marks {
				if offset, known := o[feed][number]; mark != nil && (!known || mark[0] < offset) {
					o[feed][number] = mark[0]
				}
			}
		}
	}
	return nil
}

// repeats reports whether the log has had this very event before, from a retry or an earlier relay.
func (e *Engine) repeats(event *Event) bool {
	if at := event.Origin.Source; at != nil {
		return e.meta.Sources.repeats(event.Model, at)
	}
	return e.meta.repeats(&event.Origin)
}

// raise brings each mark up to the other's.
func (m *sourceMarks) raise(other sourceMarks) {
	for feed, models := range other {
		for name, marks := range models {
			for partition, mark := range marks {
				if mark != nil {
					m.repeats([]byte(name), &SourcePosition{Feed: []byte(feed), Partition: partition, Offset: mark[0], Item: int(mark[1])})
				}
			}
		}
	}
}

// shareSources gives every new partition the highest marks, and each model its earliest source time.
func (m *mover) shareSources() {
	for _, e := range m.to {
		for _, old := range m.from {
			e.meta.Sources.raise(old.meta.Sources)
			for name, s := range e.byName {
				if theirs := old.byName[name].sourceClock; theirs.SourceTime != 0 && (s.SourceTime == 0 || theirs.SourceTime < s.SourceTime) {
					s.sourceClock = theirs
				}
			}
		}
	}
}
