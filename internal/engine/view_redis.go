package engine

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/weighvane/weighvane/internal/engine/entries"
)

// redisView is the JSON that redis_view keeps for other programs.
type redisView struct {
	Model   string             `json:"model"`
	Key     string             `json:"key"`
	Rounds  uint64             `json:"rounds"`
	Weights map[string]float64 `json:"weights"`
	// Horizons holds the weights of learners that have a horizon.
	Horizons map[string]map[string]float64 `json:"horizons,omitempty"`
	Switches
}

// appendView adds a changed key's view to the changes, if its model keeps views.
func (k *keyState) appendView(changes *entries.Changes) error {
	m := k.shard.model
	if !m.Settings.RedisView {
		return nil
	}
	stored := entries.Stored{Name: entries.ViewName(m.Name, k.text())}
	if k.Exists() {
		var err error
		if stored.Value, err = json.Marshal(k.redisView()); err != nil {
			return fmt.Errorf("encoding the view of %s: %w", stored.Name, err)
		}
	}
	changes.Views = append(changes.Views, stored)
	return nil
}

func (k *keyState) redisView() redisView {
	view := redisView{
		Model: k.shard.model.Name, Key: k.text(), Switches: k.viewSwitches(),
		Weights: map[string]float64{}, Horizons: map[string]map[string]float64{},
	}
	for i := range k.learners {
		l := &k.learners[i]
		view.Rounds += l.Rounds
		if l.Horizon == 0 {
			view.Weights = l.NamedWeights()
		} else {
			view.Horizons[strconv.Itoa(l.Horizon)] = l.NamedWeights()
		}
	}
	return view
}
