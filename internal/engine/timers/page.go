package timers

import (
	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/entries"
)

const pageSize = 32

func (id ID) page() uint64 { return uint64(id) / pageSize }
func (id ID) slot() int    { return int(id % pageSize) }

// page holds a run of timers, and exists while one of them runs. Pages are linked, so that the
// end of a long wait costs nothing for the millions of timers that were stopped meanwhile.
type page struct {
	entries.Header
	// previous means nothing in a queue's first page, nor next in its last.
	previous, next uint64
	// A timer that was stopped, or never started, has no name.
	timers [pageSize]Timer
	live   int
}

// NewPage returns the placeholder for a name of kind entries.TimerPage.
func NewPage(name string) entries.Entry { return &page{Header: entries.NewHeader(name)} }

func (*page) Newest() entries.Version { return entries.Version1 }

func (p *page) Encode(w *codec.Writer) entries.Version {
	w.Uint(p.previous)
	w.Uint(p.next)
	for _, t := range p.timers {
		w.Text(t.Name)
		if t.Name != "" {
			w.Int(t.Started)
		}
	}
	return entries.Version1
}

func (p *page) Decode(r *codec.Reader, _ entries.Version) {
	p.previous = r.Uint()
	p.next = r.Uint()
	for i := range p.timers {
		if name := r.Text(); name != "" {
			p.timers[i] = Timer{Started: r.Int(), Name: name}
			p.live++
		}
	}
}
