package learner

import "github.com/weighvane/weighvane/internal/base/prefetch"

// Warmer draws learners into the CPU's cache before they are needed. Work on one learner waits for
// each of its parts in turn. Here each pass asks for the next part of many learners, so the waits overlap.
type Warmer struct {
	mixtures []*mixture
	rules    []prefetcher
}

// A prefetcher is a rule that can prefetch its own fields and, once those have come, its columns.
type prefetcher interface {
	PrefetchFields()
	PrefetchColumns()
}

// Warm prefetches the first learner of each set. It only saves time.
func (w *Warmer) Warm(sets []Set) {
	mixtures, rules := w.mixtures[:0], w.rules[:0]
	for _, set := range sets {
		prefetch.Slice(set[:min(len(set), 1)])
	}
	for _, set := range sets {
		if len(set) == 0 {
			continue
		}
		if x, ok := set[0].policy.(*mixture); ok {
			prefetch.Value(x)
			mixtures = append(mixtures, x)
		}
	}
	for _, x := range mixtures {
		prefetch.Slice(x.rules)
		prefetch.Slice(x.totals)
	}
	for _, x := range mixtures {
		if rule, ok := x.rules[0].(prefetcher); ok {
			rule.PrefetchFields()
			rules = append(rules, rule)
		}
	}
	for _, rule := range rules {
		rule.PrefetchColumns()
	}
	clear(mixtures)
	clear(rules)
	w.mixtures, w.rules = mixtures, rules
}
