package pipeline

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
)

func liveHeap() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// The setting memory rests on the engine's estimate.
func TestTheEstimateOfResidentBytesFollowsTheHeap(t *testing.T) {
	const (
		keys   = 3000
		advice = `"advice":{"model0":1,"model1":2,"model2":3,"model3":4,"model4":5,"model5":6,"model6":7,"model7":8}`
	)
	ensemble := func(rule string) model.Settings {
		return model.Settings{Kind: model.Ensemble, Learning: model.Learning{Rule: rule}}
	}
	for name, c := range map[string]struct {
		model model.Settings
		event string
	}{
		"hedge":          {ensemble("hedge"), `{"key":"store-%d",` + advice + `,"value":3}`},
		"two experts":    {ensemble("auto"), `{"key":"store-%d","advice":{"a":1,"b":2},"value":3}`},
		"auto":           {ensemble("auto"), `{"key":"store-%d",` + advice + `,"value":3}`},
		"ridge":          {ensemble("ridge"), `{"key":"store-%d",` + advice + `,"value":3}`},
		"own names":      {ensemble("hedge"), `{"key":"store-%d","advice":{"a%[1]d":1,"b":2,"c":3,"d":4},"value":3}`},
		"standard panel": {model.Settings{Kind: model.Series}, `{"key":"store-%d","value":3}`},
		"open rounds":    {ensemble("auto"), `{"type":"predict","id":"order-%d",` + advice + `}`},
		"closed rounds":  {ensemble("auto"), `{"id":"order-%d",` + advice + `,"value":3}`},
		"held advice":    {ensemble("auto"), `{"type":"advice","id":"order-%d",` + advice + `}`},
		"open decisions": {model.Settings{Kind: model.Bandit, Arms: []string{"a", "b", "c"}}, `{"type":"predict","id":"user-%d"}`},
		"bandits":        {model.Settings{Kind: model.Bandit, Arms: []string{"a", "b", "c"}}, `{"type":"predict","key":"page-%d","id":1}`},
	} {
		p, err := Open(model.Models{"m": c.model}, engine.Options{Source: &emptyStore{}})
		require.NoError(t, err)
		grow := func(from int) (heap, estimate float64) {
			for key := from; key < from+keys; key++ {
				require.NoError(t, p.Process(recordsOf(fmt.Sprintf(c.event, key), fmt.Sprintf(c.event, key)), func(*Output) {}))
			}
			// The engine keeps a checkpoint's values until the next.
			for range 2 {
				_, err := p.Engine.Changes()
				require.NoError(t, err)
			}
			_, bytes := p.Engine.Resident()
			return liveHeap(), float64(bytes)
		}
		heapBefore, estimateBefore := grow(0)
		heap, estimate := grow(keys)
		runtime.KeepAlive(p)
		assert.InDelta(t, 1, (estimate-estimateBefore)/(heap-heapBefore), 0.3, name)
	}
}
