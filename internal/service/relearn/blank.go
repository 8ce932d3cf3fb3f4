package relearn

import (
	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/model"
)

// Blank opens an engine on an empty source. All that the named model keeps of its live state is the
// count of its automatic ids, so that none is given out again.
func Blank(name string, models model.Models, live, empty entries.Source) (*engine.Engine, error) {
	used, err := engine.HighestIDs(live)
	if err != nil {
		return nil, err
	}
	e, err := engine.Open(models, engine.Options{Source: empty})
	if err != nil {
		return nil, err
	}
	e.ReserveIDs(name, used[name])
	return e, nil
}
