package pipeline

import (
	"encoding/json"
	"slices"
	"sync"
	"unique"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/wire"
)

// A layout is the models that a decoder reads events for.
type layout struct {
	models model.Models
	// id is the same for equal models.
	id unique.Handle[string]
}

func newLayout(models model.Models) (layout, error) {
	if _, err := wire.NewDecoder(models); err != nil {
		return layout{}, err
	}
	text, _ := json.Marshal(models) // it fails only for numbers that the engine refuses
	return layout{models, unique.Make(string(text))}, nil
}

// buffers is the megabytes that a pipeline needs only during a call. Pipelines share them, so that
// their number follows the partitions at work and not those owned.
type buffers struct {
	layout layout
	chunks [chunksAtOnce]chunk
	sink   sink
}

// idle holds no more buffers than have been in use at once. A sync.Pool would keep one for each core.
var idle struct {
	sync.Mutex
	buffers []*buffers
}

func takeBuffers(l layout) *buffers {
	idle.Lock()
	defer idle.Unlock()
	if len(idle.buffers) == 0 {
		return &buffers{layout: l}
	}
	i := max(slices.IndexFunc(idle.buffers, func(b *buffers) bool { return b.layout.id == l.id }), 0)
	b := idle.buffers[i]
	idle.buffers = slices.Delete(idle.buffers, i, i+1)
	if b.layout.id != l.id {
		return &buffers{layout: l}
	}
	return b
}

func (b *buffers) release() {
	for i := range b.chunks {
		c := &b.chunks[i]
		clear(c.events)
		c.events, c.records = c.events[:0], nil
	}
	idle.Lock()
	defer idle.Unlock()
	idle.buffers = append(idle.buffers, b)
}

func (b *buffers) chunk(i int) *chunk {
	c := &b.chunks[i]
	if c.decoder == nil {
		c.decoder, _ = wire.NewDecoder(b.layout.models) // newLayout has made one
	}
	return c
}
