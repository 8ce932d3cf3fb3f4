package backtest

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// warnings name what is valid in a table but seldom meant.
func (p *plan) warnings(r *Result) []string {
	all := append(p.timeline.Warnings(), twinKeys(r.Keys), p.stray(r.Experts))
	return slices.DeleteFunc(all, func(warning string) bool { return warning == "" })
}

func twinKeys(keys []KeyResult) string {
	seen := make(map[string]string, len(keys))
	for _, k := range keys {
		plain := strings.TrimRight(strings.ToLower(norm.NFKC.String(k.Key)), ".")
		if twin, found := seen[plain]; found {
			return fmt.Sprintf("the keys %+.60q and %+.60q look alike but learn apart: if they are one, spell them the same", twin, k.Key)
		}
		seen[plain] = k.Key
	}
	return ""
}

// stray finds a column of numbers that is no forecast, such as an id or a temperature.
func (p *plan) stray(experts []Expert) string {
	sorted := slices.SortedStableFunc(slices.Values(experts), func(a, b Expert) int { return cmp.Compare(a.MeanLoss, b.MeanLoss) })
	usual, worst := sorted[(len(sorted)-1)/2], sorted[len(sorted)-1]
	times := worst.MeanLoss / usual.MeanLoss
	if worst.RMSE != nil {
		times = math.Sqrt(times)
	}
	if usual.MeanLoss > 0 && worst.Wealth == nil && times > 20 && slices.Contains(p.source.Experts, worst.Name) {
		return fmt.Sprintf("column %q errs over 20 times as much as the median expert, which spoils the plain average: if it is no forecast, leave it out with --ignore", worst.Name)
	}
	return ""
}
