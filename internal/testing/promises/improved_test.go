package promises

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// improved has, for each format version, the fixture's models whose auto or standard panel has since
// learned to do better. They must go on from what they had learned, and may then drift a little.
var improved = map[int][]string{1: {"rule_auto", "every_expert", "standard_panel", "standard_quantiles"}}

// driftLimit is a share of a number's size, or of 1 if that is more.
const driftLimit = 0.02

var decimal = regexp.MustCompile(`-?\d+(\.\d+)?(e[-+]?\d+)?`)

// allowDrift checks the lines of improved models, and returns want with those lines as they are in got.
// The first output of each shows only what was stored, and must still be exact.
func allowDrift(t *testing.T, models []string, want, got sequel) sequel {
	require.Len(t, got.Outputs, len(want.Outputs))
	require.Len(t, got.Reports, len(want.Reports))
	want.Outputs, want.Reports = append([]string(nil), want.Outputs...), append([]string(nil), want.Reports...)
	for _, name := range models {
		first := true
		for i, output := range want.Outputs {
			if !strings.Contains(output, `"model":`+strconv.Quote(name)) {
				continue
			}
			if !first {
				requireClose(t, output, got.Outputs[i])
				want.Outputs[i] = got.Outputs[i]
			}
			first = false
		}
		for i, report := range want.Reports {
			if strings.HasPrefix(report, name+" ") {
				requireClose(t, report, got.Reports[i])
				want.Reports[i] = got.Reports[i]
			}
		}
	}
	return want
}

func requireClose(t *testing.T, want, got string) {
	require.Equal(t, decimal.ReplaceAllString(want, "0"), decimal.ReplaceAllString(got, "0"))
	numbers := decimal.FindAllString(got, -1)
	for i, text := range decimal.FindAllString(want, -1) {
		was, err := strconv.ParseFloat(text, 64)
		require.NoError(t, err)
		is, err := strconv.ParseFloat(numbers[i], 64)
		require.NoError(t, err)
		require.InDelta(t, was, is, driftLimit*max(math.Abs(was), 1), "%s\nbecame\n%s", want, got)
	}
}
