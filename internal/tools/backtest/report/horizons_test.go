package report

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// overlapping has three horizons at each daily cutoff. One expert is good at the first, and the other at the last.
func overlapping() string {
	var text strings.Builder
	text.WriteString("cutoff,time,outcome,near,far\n")
	for cutoff := range 30 {
		for horizon := 1; horizon <= 3; horizon++ {
			outcome := 100 + (cutoff+horizon)%7
			fmt.Fprintf(&text, "%s,%s,%d,%d,%d\n", days(cutoff), days(cutoff+horizon), outcome, outcome+horizon*horizon, outcome+5-horizon)
		}
	}
	return text.String()
}

func TestEachHorizonHasItsOwnFigures(t *testing.T) {
	page := play(t, overlapping())
	squares := map[string]float64{}
	for _, row := range page.out {
		miss := number(t, row["prediction"]) - number(t, row["outcome"])
		squares[row["horizon"]] += miss * miss
	}
	horizons := page.horizons()
	require.Len(t, horizons.Table, 4)
	for horizon, misses := range map[string][2]float64{"1": {1, 4}, "2": {4, 3}, "3": {9, 2}} {
		row := horizons.row(t, horizon)
		assert.InDelta(t, math.Sqrt(squares[horizon]/30), number(t, row[2]), 1e-4)
		assert.InDelta(t, (misses[0]+misses[1])/2, number(t, row[3]), 1e-4, "the plain average")
		assert.InDelta(t, min(misses[0], misses[1]), number(t, row[4]), 1e-4, "the best expert")
	}
	for _, shown := range []string{page.html(t), page.text(t)} {
		assert.Contains(t, shown, "auto beat the plain average at 3 of 3 horizons.")
		assert.Contains(t, shown, "known to every cutoff at or after its time")
	}
	assert.Equal(t, []string{"Time", "Horizon", "Outcome", "Prediction", "Leader over horizons"}, page.pages()[0].Rounds.Table[0])
}

func TestThePageWarnsWithFlagsKeptWhole(t *testing.T) {
	page := play(t, madeUp{[]string{"k"}, numbered("e", 2), 6, func(round int) string { return days(-round) }}.String())
	assert.Regexp(t, `<b>Warning:</b> time runs from .* <code class="flag">--cutoff-column</code>`, page.html(t))
}
