package check

import (
	"context"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/stored"
)

// modelTotals sums the summaries of several partitions, by model.
type modelTotals map[string]engine.ModelSummary

func (t modelTotals) add(partition engine.Summary) {
	for name, share := range partition.Models {
		share.Merge(t[name])
		t[name] = share
	}
}

// keys warns of bandits whose keys look like users. It goes by the sample if the store cannot be read.
func (c *checker) keys(ctx context.Context, storeUp bool) []Finding {
	totals := c.sampled
	if storeUp {
		totals = c.storedTotals(ctx)
	}
	f := findings{check: "events"}
	for _, name := range c.settings.ModelNames() {
		total := totals[name]
		if total.HasKeyPerUser() {
			f.add(Warning, engine.KeyPerUserRemedy, "model %s seems to have a key for each user: %d keys have hardly any decisions each", name, total.Keys)
		}
	}
	return f.list
}

// storedTotals leaves out the partitions that cannot be read, which another check reports.
func (c *checker) storedTotals(ctx context.Context) modelTotals {
	totals := modelTotals{}
	for partition := range c.partitions {
		checkpoint, err := engine.Open(c.Models, engine.Options{Source: stored.Unfenced(ctx, c.Store, partition)})
		if err == nil {
			totals.add(checkpoint.Summary())
		}
	}
	return totals
}
