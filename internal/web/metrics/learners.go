package metrics

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/runner"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/state"
)

const (
	// storeWait is well under Prometheus's default scrape timeout of 10 s.
	storeWait     = 2 * time.Second
	parallelReads = 8
	// maxHorizons caps a label whose values come from events.
	maxHorizons = 10
)

func describeLearner(name, help string, labels ...string) *prometheus.Desc {
	return describe(name, help, append([]string{"model", "key", "horizon"}, labels...)...)
}

var (
	readableDesc = describe("weighvane_learners_readable", "0 if this scrape could not read the named keys from the store, and so leaves them out.")
	weightDesc   = describeLearner("weighvane_expert_weight", "An expert's weight, or an arm's probability.", "expert")
	expertsDesc  = describeLearner("weighvane_learner_experts", "Experts or arms that the learner has, shown or not.")
	regretDesc   = describeLearner("weighvane_learner_regret", "The learner's total loss less that of the expert it trails most.")
	boundDesc    = describeLearner("weighvane_learner_regret_bound", "What the regret cannot exceed: the rule's bound, plus what delay, glitches and a correction add.")
)

// learners reads the named keys as of the last checkpoint, which costs the partitions nothing.
// A key is stored in its own partition alone, so only that partition's owner finds it.
type learners struct {
	models     model.Models
	store      state.Store
	keys       map[string][]string
	maxExperts int
	// reading keeps scrapes from piling up behind a store that hangs.
	reading singleflight.Group
}

func newLearners(config Config) *learners {
	keys := map[string][]string{}
	for model := range config.Models {
		named, listed := config.Keys[model]
		if !listed {
			named = []string{""}
		}
		keys[model] = slices.Compact(slices.Sorted(slices.Values(named)))
	}
	return &learners{models: config.Models, store: config.Store, keys: keys, maxExperts: cmp.Or(config.MaxExperts, DefaultMaxExperts)}
}

// read returns within storeWait, whatever the store does.
func (l *learners) read(owned []runner.PartitionStatus) (views []*engine.LearnerView, ok bool) {
	results := l.reading.DoChan("", func() (any, error) { return l.readAll(owned) })
	select {
	case result := <-results:
		return result.Val.([]*engine.LearnerView), result.Err == nil
	case <-time.After(storeWait):
		return nil, false
	}
}

func (l *learners) readAll(owned []runner.PartitionStatus) ([]*engine.LearnerView, error) {
	ctx, cancel := context.WithTimeout(context.Background(), storeWait)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(parallelReads)
	views := make([][]*engine.LearnerView, len(owned))
	for i, p := range owned {
		// Any other may hold state that is damaged, or keys that belong elsewhere.
		if p.State == runner.Running || p.State == runner.Waiting {
			group.Go(func() (err error) {
				views[i], err = l.readPartition(ctx, p.Partition)
				return err
			})
		}
	}
	err := group.Wait()
	return slices.Concat(views...), err
}

func (l *learners) readPartition(ctx context.Context, partition int) ([]*engine.LearnerView, error) {
	checkpoint, err := engine.Open(l.models, engine.Options{Source: stored.Unfenced(ctx, l.store, partition)})
	if err != nil {
		return nil, err
	}
	var views []*engine.LearnerView
	for model, named := range l.keys {
		keys, err := checkpoint.Keys(model, named)
		if err != nil {
			return nil, err
		}
		for _, key := range keys {
			for _, horizon := range slices.Sorted(slices.Values(key.Horizons))[:min(len(key.Horizons), maxHorizons)] {
				view, err := checkpoint.Learner(model, key.Key, horizon)
				if err != nil {
					return nil, err
				}
				views = append(views, view)
			}
		}
	}
	return views, nil
}

func (out scrape) learner(view *engine.LearnerView, maxExperts int) {
	model, key, horizon := view.Model, view.Key, strconv.Itoa(view.Horizon)
	shown := heaviest(view.Weights, maxExperts)
	out.gauge(expertsDesc, float64(len(view.Weights)), model, key, horizon)
	for _, expert := range shown {
		out.gauge(weightDesc, view.Weights[expert], model, key, horizon, expert)
	}
	if c := view.Certificate; c != nil {
		out.gauge(regretDesc, c.Regret, model, key, horizon)
		if c.Bound != nil {
			out.gauge(boundDesc, c.Limit(), model, key, horizon)
		}
	}
	if view.Experiment != nil {
		out.experiment(view.Experiment, shown, model, key, horizon)
	}
}

// heaviest goes by size, since ridge's weights can be negative, and breaks ties by name so that
// equal experts do not take turns.
func heaviest(weights map[string]float64, limit int) []string {
	size := func(name string) float64 { return max(weights[name], -weights[name]) }
	names := slices.SortedFunc(maps.Keys(weights), func(a, b string) int {
		return cmp.Or(cmp.Compare(size(b), size(a)), cmp.Compare(a, b))
	})
	return names[:min(len(names), limit)]
}
