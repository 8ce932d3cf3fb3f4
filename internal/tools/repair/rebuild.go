package repair

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/relearn"
	"github.com/weighvane/weighvane/internal/service/runner"
	"github.com/weighvane/weighvane/internal/service/stored"
)

// Rebuild relearns from the log up to where the service had come, and ends under the present
// settings. It publishes nothing.
func (d *Deployment) Rebuild(ctx context.Context, what admin.Repair) (Report, error) {
	what.Op = admin.Rebuild
	positions, err := d.begin(ctx)
	if err != nil {
		return nil, err
	}
	if what.Model != "" && !d.has(what.Model) {
		return nil, relearn.UnknownModel(what.Model, slices.Collect(maps.Keys(d.Models)))
	}
	if !anyReached(positions) {
		return nil, fmt.Errorf("neither the store nor group %q has an offset, so there is nothing to rebuild up to. "+
			"The service will learn from the start of the log", d.Group.Name)
	}
	for _, p := range positions {
		if err := d.checkRebuild(ctx, &what, &p, len(positions)); err != nil {
			return nil, err
		}
	}
	return d.replace(ctx, what, positions)
}

// checkRebuild refuses a partition whose rebuild cannot be right.
func (d *Deployment) checkRebuild(ctx context.Context, what *admin.Repair, p *Position, partitions int) error {
	if stop := d.CheckLayout(p.mark, partitions); stop != nil {
		return stop
	}
	switch {
	case p.replaced != "":
		return fmt.Errorf("partition %d is not the log that was learned from (%s). To learn from this one, "+
			"run `weighvane state reset` with --all or --keep-learned, and --from earliest", p.Partition, p.replaced)
	case what.Model == "":
		return nil
	case !p.stored && p.group > 0:
		return runner.StateLost.Stop(fmt.Sprintf("partition %d has no state, so the other models need rebuilding too", p.Partition))
	}
	// The other models' totals share an entry with this one's, which must therefore be readable.
	_, err := engine.StoredModels(stored.Unfenced(ctx, d.Store, p.Partition))
	return cmp.Or(p.checkUsable(markedAs(what)), explain(err))
}
