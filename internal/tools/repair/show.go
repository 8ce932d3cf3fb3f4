package repair

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/relearn"
	"github.com/weighvane/weighvane/internal/service/runner"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

// Overview is a store's state at its last checkpoints.
type Overview struct {
	Topic       string                         `json:"topic"`
	Partitioner stream.Partitioner             `json:"partitioner"`
	Partitions  []PartitionOverview            `json:"partitions"`
	Models      map[string]engine.ModelSummary `json:"models"`
	// Exclusions lists the stretches that rebuilds leave out.
	Exclusions []Exclusion `json:"exclusions,omitempty"`
}

// PartitionOverview is one partition of an Overview.
type PartitionOverview struct {
	Partition int `json:"partition"`
	// Offset is nil when nothing is stored.
	Offset *int64    `json:"offset"`
	Clock  time.Time `json:"clock,omitzero"`
	Keys   uint64    `json:"keys"`
	Open   uint64    `json:"open"`
	// Stop is set when the state is unreadable or under repair.
	Stop *runner.Stop `json:"stop,omitempty"`
}

// Show describes a store, whether or not instances are using it. A model narrows it to that one.
func Show(ctx context.Context, store state.Store, model string) (*Overview, error) {
	partitions, err := readAllSaved(ctx, store)
	if err != nil {
		return nil, err
	}
	o := &Overview{Partitions: make([]PartitionOverview, len(partitions)), Models: map[string]engine.ModelSummary{}}
	var known []string
	var remembered []admin.Exclusions
	for i, p := range partitions {
		shown := &o.Partitions[i]
		*shown = PartitionOverview{Partition: i, Stop: runner.StopFor(p.checkUsable(""))}
		if p.stored {
			shown.Offset = &p.offset
		}
		if p.mark == nil {
			continue
		}
		o.Topic, o.Partitioner = p.mark.Topic, p.mark.Partitioner
		remembered = append(remembered, p.mark.Exclusions)
		e, err := engine.OpenStored(stored.Unfenced(ctx, store, i))
		if relearn.IsUnreadable(err) {
			shown.Stop = runner.StopFor(err)
			continue
		}
		if err != nil {
			return nil, err
		}
		summary := e.Summary()
		known = slices.AppendSeq(known, maps.Keys(summary.Models))
		maps.DeleteFunc(summary.Models, func(name string, _ engine.ModelSummary) bool { return model != "" && name != model })
		o.add(shown, summary)
	}
	o.Exclusions = listExclusions(remembered, model)
	if len(known) > 0 && len(o.Models) == 0 {
		return nil, relearn.UnknownModel(model, known)
	}
	return o, nil
}

func (o *Overview) add(p *PartitionOverview, summary engine.Summary) {
	if summary.Clock > 0 {
		p.Clock = time.UnixMilli(summary.Clock).UTC()
	}
	for name, m := range summary.Models {
		p.Keys += m.Keys
		p.Open += m.Open
		sum := o.Models[name]
		sum.Merge(m)
		o.Models[name] = sum
	}
}

// ShowLearner describes one learner. A negative horizon means the key's first.
func ShowLearner(ctx context.Context, store state.Store, modelName, key string, horizon int) (*engine.LearnerView, error) {
	o, err := Show(ctx, store, modelName)
	if err != nil {
		return nil, err
	}
	if len(o.Partitions) == 0 {
		return nil, errNoState
	}
	if modelName == "" {
		names := slices.Sorted(maps.Keys(o.Models))
		if len(names) != 1 {
			return nil, fmt.Errorf("pass --model as well: the models are %s", strings.Join(names, ", "))
		}
		modelName = names[0]
	}
	p := o.Partitions[o.Partitioner.Partition([]byte(model.KafkaKey(modelName, key)), len(o.Partitions))]
	var view *engine.LearnerView
	switch {
	case p.Stop != nil:
		return nil, p.Stop
	case p.Offset != nil:
		e, err := engine.OpenStored(stored.Unfenced(ctx, store, p.Partition))
		if err == nil {
			view, err = e.Learner(modelName, key, horizon)
		}
		if err != nil {
			return nil, explain(err)
		}
	}
	switch {
	case view != nil:
		return view, nil
	case horizon >= 0:
		return nil, fmt.Errorf("model %s has no learner for key %q at horizon %d", modelName, key, horizon)
	}
	return nil, fmt.Errorf("model %s has no learner for key %q", modelName, key)
}
