package repair

import (
	"context"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/relearn"
	"github.com/weighvane/weighvane/internal/service/stored"
)

// formerSettings returns those that a partition had come to. If the store cannot say, the log does.
func (d *Deployment) formerSettings(ctx context.Context, p *Position) (model.Models, error) {
	models, err := engine.StoredModels(stored.Unfenced(ctx, d.Store, p.Partition))
	if err != nil && !relearn.IsUnreadable(err) {
		return nil, err
	}
	reached, known := p.reached()
	switch {
	// An unfinished command may have stored its own settings already.
	case len(models) > 0 && p.mark != nil && p.mark.Repair == "":
		for _, change := range p.mark.Pending {
			if change.Offset <= reached {
				models = change.Models
			}
		}
		return models, nil
	case !known || p.replaced != "":
		return d.Models, nil
	}
	found, err := d.adminRecords(ctx, p, p.First)
	var history admin.History
	for _, step := range found {
		history.Add(step.Record, step.Offset)
	}
	return history.Before(reached+1, d.Models), err
}
