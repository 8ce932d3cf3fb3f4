package bandit

import "github.com/weighvane/weighvane/internal/base/codec"

// fixed prefers no arm, which leaves the split to the prior.
type fixed struct{}

func (fixed) weigh(dst []float64, eligible []bool) {
	for i := range dst {
		if allows(eligible, i) {
			dst[i] = 1
		}
	}
}

func (fixed) learn(Trial, float64, float64) {}
func (fixed) join([]float64)                {}
func (fixed) remove(int)                    {}
func (fixed) write(*codec.Writer)           {}
func (fixed) read(*codec.Reader, uint64)    {}
