package aggregator

import "github.com/weighvane/weighvane/internal/base/prefetch"

// The engine looks for these methods, to draw many rules into the CPU's cache at once.
// PrefetchFields must read none of the fields, or it would wait for them.

func (p *panel) PrefetchFields() { prefetch.Value(p) }

func (p *panel) PrefetchColumns() { prefetch.Slice(p.cells) }

func (h *hedge) PrefetchFields() { prefetch.Value(h) }

func (h *hedge) PrefetchColumns() {
	prefetch.Slice(h.cells)
	if h.tuning != nil {
		prefetch.Value(h.tuning)
	}
}

func (a *auto) PrefetchFields() { prefetch.Value(a) }

func (a *auto) PrefetchColumns() {
	prefetch.Slice(a.cells)
	prefetch.Slice(a.derived)
}
