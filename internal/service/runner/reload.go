package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weighvane/weighvane/internal/base/clock"
	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/stream"
)

const (
	// reloadPatience is how long a reload waits for the partitions to reach its request.
	reloadPatience = 3 * time.Second
	callsAtOnce    = 16
)

// Reload makes the models this instance's, and asks for them on every partition, whoever owns it.
// Any event written afterwards is answered under them. It returns the partitions that have yet to
// come that far. Models that do not fit the stored state give a *Stop, and change nothing.
func (r *Runner) Reload(ctx context.Context, models model.Models) (pending []int, err error) {
	if err := r.reloading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.reloading.Release(1)
	count, err := r.log.Partitions(ctx, r.config.Group.Topic)
	if err != nil {
		return nil, err
	}
	found := make([]partitionSettings, count)
	err = forEach(count, func(number int) (err error) {
		found[number], err = r.checkAgainstStore(ctx, number, models)
		// A partition that has stopped for another cause must not keep the others from changing.
		if stop := StopFor(err); stop != nil && stop.Cause != SettingsConflict {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	previous := r.own.Load()
	own := &ownSettings{models: models, at: laterThan(previous.at, nowMillis()), reloaded: true}
	for _, partition := range found {
		own.at = laterThan(partition.at, own.at)
	}
	requests := make([]*admin.Record, count)
	for number, partition := range found {
		if changes := changesFor(partition.models, previous.models, models); len(changes) > 0 {
			requests[number] = &admin.Record{Type: admin.ChangeSettings, At: own.at, Changes: changes}
			pending = append(pending, number)
		}
	}
	err = forEach(len(pending), func(i int) error {
		return r.log.Publish(ctx, r.config.Group.Topic, pending[i], []stream.Record{requests[pending[i]].Encode(r.config.Group.Name)})
	})
	if err != nil {
		return nil, fmt.Errorf("some partitions may have the new settings, so reload again: %w", err)
	}
	r.own.Store(own)
	return r.awaitSettings(ctx, pending, own), nil
}

// changesFor also names the models that differ from the instance's previous settings, since a
// request for those may still wait in the partition's backlog.
func changesFor(inForce, previous, next model.Models) admin.Changes {
	if len(inForce) == 0 {
		inForce = previous
	}
	changes := admin.Between(inForce, next)
	for name, change := range admin.Between(previous, next) {
		changes[name] = admin.Change{From: admin.Lookup(inForce, name), To: change.To}
	}
	return changes
}

// awaitSettings returns the partitions whose checkpoints do not come to have the settings in time.
func (r *Runner) awaitSettings(ctx context.Context, pending []int, own *ownSettings) []int {
	ctx, cancel := context.WithTimeout(ctx, reloadPatience)
	defer cancel()
	for len(pending) > 0 && clock.Sleep(ctx, pulseEvery/4) {
		pending = slices.DeleteFunc(pending, func(number int) bool {
			models, err := engine.StoredModels(stored.Unfenced(ctx, r.config.Store, number))
			return err == nil && len(admin.Between(models, own.models)) == 0
		})
	}
	return pending
}

func forEach(count int, call func(int) error) error {
	var calls errgroup.Group
	calls.SetLimit(callsAtOnce)
	for i := range count {
		calls.Go(func() error { return call(i) })
	}
	return calls.Wait()
}
