package check

import (
	"context"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/stored"
)

// keys warns of bandits whose keys look like users. State that cannot be read has been reported already.
func (c *checker) keys(ctx context.Context) []Finding {
	totals := map[string]engine.ModelSummary{}
	for partition := range c.partitions {
		checkpoint, err := engine.Open(c.settings.Models, engine.Options{Source: stored.Unfenced(ctx, c.Store, partition)})
		if err != nil {
			return nil
		}
		for name, share := range checkpoint.Summary().Models {
			share.Merge(totals[name])
			totals[name] = share
		}
	}
	f := findings{check: "state"}
	for _, name := range c.settings.ModelNames() {
		total := totals[name]
		if total.HasKeyPerUser() {
			f.add(Warning, engine.KeyPerUserRemedy, "model %s has %d keys with hardly any decisions each, so it cannot learn", name, total.Keys)
		}
	}
	return f.list
}
