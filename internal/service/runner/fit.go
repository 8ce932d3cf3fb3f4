package runner

import "github.com/weighvane/weighvane/internal/service/stored"

// These checks say whether a partition's state and its log belong together. Each returns why not,
// or nil. A partition runs them before it resumes, and `check` and the repairs run them too.

// CheckMark compares a mark, which may be nil, with an events topic of so many partitions.
func (c *Config) CheckMark(mark *stored.Mark, count int) *Stop {
	switch {
	case mark == nil:
		return nil
	case mark.Repair != "" && mark.Swap == nil: // a swap is for the next owner to finish
		return Unfinished(mark.Repair)
	case mark.Topic != c.Group.Topic:
		return stopf(LogReplaced, "the state was learned from topic %q, not %q", mark.Topic, c.Group.Topic)
	}
	return c.CheckLayout(mark, count)
}

// Unfinished is the Stop of a partition that a command is rewriting.
func Unfinished(command string) *Stop {
	return stopf(RepairUnfinished, "`weighvane state %s` has not finished", command)
}

// CheckLayout is the part of CheckMark that asks whether keys are still where the mark has them.
func (c *Config) CheckLayout(mark *stored.Mark, count int) *Stop {
	switch {
	case mark == nil:
	case mark.Partitions != count:
		return stopf(PartitionsChanged, "the number of partitions of topic %q was %d and is now %d, which moves keys away from their state",
			c.Group.Topic, mark.Partitions, count)
	case mark.Partitioner != c.Partitioner && count > 1:
		return stopf(PartitionerChanged, "kafka.partitioner was %s and is now %s, which moves keys away from their state",
			mark.Partitioner, c.Partitioner)
	}
	return nil
}

// CheckEmpty tells a first start from a store that has been emptied.
func (c *Config) CheckEmpty(groupOffset int64) *Stop {
	if groupOffset > 0 {
		return stopf(StateLost, "the store has no state, but group %q has learned up to offset %d", c.Group.Name, groupOffset)
	}
	return nil
}

// CheckOffset asks whether a log that runs from first to end can go on from a stored offset.
func CheckOffset(offset, first, end int64) *Stop {
	switch {
	case offset > end:
		return stopf(LogReplaced, "the state reaches offset %d, but the log ends at %d: the topic was created again or lost records", offset, end)
	case offset < first:
		return stopf(LogTruncated, "offsets %d to %d left the log before they were learned", offset, first-1)
	}
	return nil
}

// CheckTopicID asks whether a stored offset is one of this topic. It decides only when the last
// record learned is not there to compare.
func CheckTopicID(mark *stored.Mark, id string, offset int64) *Stop {
	if offset > 0 && mark.OfOtherTopic(id) {
		return stopf(LogReplaced, "the state was learned from the topic with id %s, but the id is now %s: the topic was created again", mark.TopicID, id)
	}
	return nil
}

// CheckLast compares the last record learned with what the log has in its place, which may be nil.
func CheckLast(last stored.Fingerprint, found *stored.Fingerprint) *Stop {
	if found == nil || *found != last {
		return stopf(LogReplaced, "the record at offset %d is not the one that was learned: the topic was created again or lost records", last.Offset)
	}
	return nil
}
