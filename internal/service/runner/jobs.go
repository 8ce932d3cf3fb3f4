package runner

import (
	"context"
	"sync"

	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/service/relearn"
	"github.com/weighvane/weighvane/state"
)

// repairsPerBudget makes a repair's memory one part in so many of that for state.
const repairsPerBudget = 8

// jobs lets an instance's partitions share a repair's temporary store and its reading of the outputs.
type jobs struct {
	config *Config
	log    Log
	// openScratch is nil outside tests.
	openScratch func() state.Store
	// turn is held by the one partition that may relearn, so that the live ones keep most of the machine.
	turn chan struct{}

	mu   sync.Mutex
	byID map[string]*sharedJob
}

type sharedJob struct {
	*relearn.Job
	users int
}

// take returns the job of a request, which lasts until each of its users has called release.
func (j *jobs) take(request *admin.Record, partitions int) (job *relearn.Job, release func(), err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	id := request.Repair.ID
	shared := j.byID[id]
	if shared == nil {
		config := j.config.Relearning(j.log, partitions)
		config.MemoryBytes = j.config.Memory.State() / repairsPerBudget
		if j.openScratch != nil {
			config.Scratch = j.openScratch()
		}
		if job, err = relearn.Start(context.Background(), config, request); err != nil {
			return nil, nil, err
		}
		shared = &sharedJob{Job: job}
		j.byID[id] = shared
	}
	shared.users++
	return shared.Job, func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		shared.users--
		if shared.users == 0 {
			delete(j.byID, id)
			shared.Close()
		}
	}, nil
}

// limit runs work when no other partition's does.
func (j *jobs) limit(ctx context.Context, work func() error) error {
	select {
	case j.turn <- struct{}{}:
		defer func() { <-j.turn }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Relearning describes the deployment to a repair.
func (c *Config) Relearning(log relearn.Log, partitions int) relearn.Config {
	return relearn.Config{
		Log: log, Store: c.Store, Group: c.Group.Name, Partitioner: c.Partitioner, Partitions: partitions, Models: c.Models, Logger: c.Logger,
		Events: c.Group.Topic, Predictions: c.Outputs[pipeline.Predictions], Rejected: c.Outputs[pipeline.Rejected],
	}
}
