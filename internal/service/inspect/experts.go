package inspect

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/weighvane/weighvane/internal/engine"
)

const (
	// An expert is silent once its model has gone on learning without it for silentAfter. The
	// overview stops naming it after silentNews, since it has then presumably been withdrawn.
	silentAfter = int64(time.Hour / time.Millisecond)
	silentNews  = 48 * silentAfter
)

// Fleet is a model's experts over all its keys and horizons, since it was last reset.
type Fleet struct {
	// Rounds counts those that the model has learned.
	Rounds uint64 `json:"rounds"`
	// Experts has first those that were given most weight.
	Experts []Expert `json:"experts"`
	// Full is set if some partition counts as many experts as it can, so that others may be missing.
	Full bool `json:"full"`
}

// Expert is one expert's record over the learned rounds in which it was awake.
type Expert struct {
	Name   string `json:"expert"`
	Rounds uint64 `json:"rounds"`
	// Share is its part of all the weight that the counted experts were given.
	Share    float64 `json:"share"`
	MeanLoss float64 `json:"mean_loss"`
	// Gain is the share by which it beat the plain average.
	Gain float64 `json:"gain"`
	// SeenAt is the log's time, in Unix milliseconds, of the last such round.
	SeenAt int64 `json:"seen_at"`
	Silent bool  `json:"silent"`
}

// Experts fails if any partition cannot be read, since the sums would then mislead.
func (in *Inspector) Experts(ctx context.Context, model string) (*Fleet, error) {
	kind, err := in.Kind(model)
	if err != nil {
		return nil, err
	}
	count, err := in.partitions(ctx)
	if err != nil {
		return nil, err
	}
	shares, err := gather(count, func(partition int) (engine.ModelSummary, error) {
		e, err := in.open(ctx, partition)
		if err != nil {
			return engine.ModelSummary{}, err
		}
		return e.Summary().Models[model], nil
	})
	if err != nil {
		return nil, err
	}
	fleet := &Fleet{Experts: []Expert{}}
	var whole engine.ModelSummary
	for _, share := range shares {
		whole.Merge(share)
		fleet.Full = fleet.Full || len(share.Activity.Experts) >= engine.MaxCountedExperts
	}
	fleet.Rounds = whole.Rounds()
	played := 0.0
	for _, t := range whole.Activity.Experts {
		played += t.Share
	}
	for _, t := range whole.Activity.Experts {
		fleet.Experts = append(fleet.Experts, Expert{
			Name: t.Name, Rounds: t.Rounds, Share: t.Share / cmp.Or(played, 1), MeanLoss: t.Loss.Learner / float64(max(t.Rounds, 1)),
			Gain: t.Loss.Gain(kind), SeenAt: t.SeenAt, Silent: silence(&whole, &t) > silentAfter,
		})
	}
	slices.SortStableFunc(fleet.Experts, func(a, b Expert) int { return cmp.Compare(b.Share, a.Share) })
	return fleet, nil
}

// silence is how long a model has gone on learning without an expert that has not been retired.
func silence(m *engine.ModelSummary, expert *engine.ExpertTotals) int64 {
	if slices.Contains(m.Retired, expert.Name) {
		return 0
	}
	return m.LearnedAt - expert.SeenAt
}

func newlySilent(m *engine.ModelSummary) []string {
	names := []string{}
	for _, expert := range m.Activity.Experts {
		if lasted := silence(m, &expert); lasted > silentAfter && lasted <= silentNews {
			names = append(names, expert.Name)
		}
	}
	return names
}
