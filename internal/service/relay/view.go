package relay

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weighvane/weighvane/stream"
)

const (
	// kafkaPatience keeps the views alive while Kafka is down.
	kafkaPatience = time.Second
	viewsAtOnce   = 8
)

// View is a source as any instance can see it.
type View struct {
	Name   string   `json:"name"`
	Topic  string   `json:"topic"`
	Models []string `json:"models"`
	// Lag is the number of offsets that have not been relayed; nil if unknown.
	Lag *int64 `json:"lag"`
	// Problem says why the source is paused. Some causes only the instance that relays it knows.
	Problem string `json:"problem,omitempty"`
}

// Views returns one for each source, in order of name. It asks Kafka about those that other instances relay.
func (r *Relay) Views(ctx context.Context) []View {
	plan, statuses := r.snapshot()
	ctx, cancel := context.WithTimeout(ctx, kafkaPatience)
	defer cancel()
	views := make([]View, len(statuses))
	var asking errgroup.Group
	asking.SetLimit(viewsAtOnce)
	for i, status := range statuses {
		source := plan.Sources[status.Name]
		views[i] = View{Name: status.Name, Topic: source.Topic, Models: source.Models, Problem: status.Problem}
		if status.Active && status.Problem == "" {
			views[i].Lag = new(status.Lag)
			continue
		}
		asking.Go(func() error {
			lag, err := CommittedLag(ctx, r.log, r.config.Group, status.Name, source.Topic)
			views[i].Lag = lag
			if views[i].Problem == "" && (errors.Is(err, stream.ErrUnknownTopic) || errors.Is(err, stream.ErrDenied)) {
				views[i].Problem = err.Error()
			}
			return nil
		})
	}
	_ = asking.Wait()
	return views
}

// CommittedLag returns how many offsets of a source's topic lie past its commits, or nil if it has none.
func CommittedLag(ctx context.Context, log Log, serviceGroup, source, topic string) (*int64, error) {
	committed, err := log.GroupOffsets(ctx, GroupOf(serviceGroup, source), topic)
	if err != nil || len(committed) == 0 {
		return nil, err
	}
	var lag int64
	for partition, offset := range committed {
		first, end, err := log.Offsets(ctx, topic, partition)
		if err != nil {
			return nil, err
		}
		lag += max(end-max(offset, first), 0)
	}
	return &lag, nil
}
