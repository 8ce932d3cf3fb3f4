package backtest

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/tools/table"
)

// warnings name what is valid in a table but seldom meant.
func (p *plan) warnings(r *Result) []string {
	all, twins := p.timeline.Warnings(), twinKeys(r.Keys)
	if !slices.Contains(all, twins) {
		all = append(all, twins)
	}
	return slices.DeleteFunc(append(all, p.stray(r.Experts)), func(warning string) bool { return warning == "" })
}

func twinKeys(keys []KeyResult) string {
	return table.TwinKeys(func(yield func(string) bool) {
		for i := range keys {
			if !yield(keys[i].Key) {
				return
			}
		}
	})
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
