// Package relearn builds, in a temporary store, the state that a repair puts in a partition's place.
// The commands use it on a stopped service, and a partition's owner uses it while it goes on working.
package relearn

import (
	"context"
	"log/slog"

	"golang.org/x/sync/semaphore"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

// Config describes a deployment.
type Config struct {
	Log   Log
	Store state.Store
	Group string
	// Events, Predictions and Rejected name topics.
	Events, Predictions, Rejected string
	Partitioner                   stream.Partitioner
	Partitions                    int
	// Models holds the settings of the command or the instance.
	Models model.Models
	// Stopped is set for a service that is not running. The command's settings then count, not those stored.
	Stopped bool
	// MemoryBytes is the state that a stage keeps in memory while it relearns.
	MemoryBytes int64
	Logger      *slog.Logger
	// Scratch is optional. The job closes it.
	Scratch state.Store
}

// Job is one repair. Its stages, one for each partition, may run concurrently.
type Job struct {
	Config
	request *admin.Record
	answers *answers
}

// The partitions of the scratch store below 0 hold what is not new state.
const answersPartition = -1

func mirrorPartition(partition int) int { return answersPartition - 1 - partition }

// Start returns the job of a request for a repair. Call Close afterwards.
func Start(ctx context.Context, config Config, request *admin.Record) (*Job, error) {
	j := &Job{Config: config, request: request}
	var err error
	if j.Scratch == nil {
		if j.Scratch, err = stored.OpenScratch(); err != nil {
			return nil, err
		}
	}
	found, err := j.blank(ctx, answersPartition)
	if err != nil {
		j.Close()
		return nil, err
	}
	j.answers = &answers{job: j, busy: semaphore.NewWeighted(1), found: found, next: map[topicPartition]int64{}}
	return j, nil
}

// Close removes the temporary store.
func (j *Job) Close() { _ = j.Scratch.Close() }

// blank empties a partition of the scratch store, where an earlier attempt may have left entries.
func (j *Job) blank(ctx context.Context, partition int) (*stored.Writer, error) {
	w := stored.NewWriter(ctx, j.Scratch, partition, stored.Mark{}, 0)
	var err error
	w.Lease, err = j.Scratch.Replace(ctx, partition, &state.Checkpoint{})
	return w, err
}

func (j *Job) reader() Reader { return Reader{j.Log, j.Logger} }
