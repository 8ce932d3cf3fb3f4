package learner

import "math"

// Warmer draws learners into the CPU's cache before they are needed. Work on one learner waits for
// each of its parts in turn, but in these short loops the reads of many learners overlap.
type Warmer struct {
	mixtures []*mixture
	weights  []float64
	// Keeping the sum of what was read stops the compiler from dropping the reads.
	sum uint64
}

// Warm reads the first learner of each set. It only saves time.
func (w *Warmer) Warm(sets []Set) {
	const totalsPerCacheLine = 2
	mixtures := w.mixtures[:0]
	for _, set := range sets {
		if len(set) == 0 {
			continue
		}
		if x, ok := set[0].policy.(*mixture); ok {
			mixtures = append(mixtures, x)
			w.sum += set[0].Skipped + math.Float64bits(set[0].excess.Even)
		}
	}
	for _, x := range mixtures {
		if x.rules[0] != nil {
			w.sum++
		}
		for i := 0; i < len(x.totals); i += totalsPerCacheLine {
			w.sum += math.Float64bits(x.totals[i].loss)
		}
	}
	for _, x := range mixtures {
		w.weights = sized(w.weights, len(x.totals))
		x.rules[0].Weights(w.weights, nil)
	}
	clear(mixtures)
	w.mixtures = mixtures
}
