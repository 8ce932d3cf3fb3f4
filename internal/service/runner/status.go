package runner

import (
	"time"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
)

// Status is what one instance is doing.
type Status struct {
	// Joined is whether the instance holds an assignment from its group, even an empty one.
	Joined     bool
	Rebalances uint64
	// Refusal is set while Kafka keeps the instance out of its group, until an operator acts.
	Refusal *Stop
	// TopicPartitions is how many partitions the whole group should own, or 0 if that is unknown.
	TopicPartitions int
	// Partitions holds those that this instance owns, in order.
	Partitions []PartitionStatus
}

// State says whether a partition is being worked on.
type State string

// The states of an owned partition.
const (
	Starting State = "starting"
	Running  State = "running"
	// Waiting means that Kafka or the store has not answered for some seconds.
	Waiting State = "waiting"
	Stopped State = "stopped"
)

// PartitionStatus is one owned partition.
type PartitionStatus struct {
	Partition int
	State     State
	// Stop is set in the state Stopped.
	Stop *Stop
	// Offset is the next record to apply, Committed that of the last checkpoint, and End the
	// end of the log when it was last asked for.
	Offset, Committed, End int64
	// SaveError says why the last try at a checkpoint failed, for as long as the tries go on.
	SaveError string
	// Summary is at most a tenth of a second old. It is shared, so callers must not change it.
	Summary engine.Summary
	// ResidentBytes estimates the state that is in memory.
	ResidentBytes int64
	// Skew covers the last minute or two.
	Skew Skew
	// OtherSettings is set while the models in force are not those that this instance has read.
	OtherSettings bool

	inForce model.Models
}

// Observer hears what the partitions do. Its methods are called concurrently, and must be quick.
type Observer interface {
	// Answered reports that a batch's outputs are acknowledged, so long after it was fetched.
	Answered(records int, took time.Duration)
	// Checkpointed reports one attempt to commit so many entries.
	Checkpointed(entries int, took time.Duration, err error)
	// Counted reports how a partition's totals moved. No count in after is below before's.
	Counted(before, after engine.Summary)
}

type unobserved struct{}

func (unobserved) Answered(int, time.Duration)            {}
func (unobserved) Checkpointed(int, time.Duration, error) {}
func (unobserved) Counted(_, _ engine.Summary)            {}
