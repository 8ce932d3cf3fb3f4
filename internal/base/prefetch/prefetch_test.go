package prefetch

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnyAddressIsSafeAndNothingEscapes(t *testing.T) {
	assert.Zero(t, testing.AllocsPerRun(1, func() {
		var large [3 * mostBytes]byte
		Value(&large)
		Value[int](nil)
		Slice(large[1:])
		Slice[int](nil)
		Text("")
	}))
}
