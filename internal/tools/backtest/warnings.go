package backtest

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/tools/table"
)

// warnings name what is valid in a table but seldom meant.
func (p *plan) warnings(r *Result) []string {
	all, twins := p.timeline.Warnings(), twinKeys(r.Keys)
	if !slices.Contains(all, twins) {
		all = append(all, twins)
	}
	all = append(all, p.stray(r.Experts), p.unplayedSettle(), p.unplayedDefault(&r.Skipped))
	return slices.DeleteFunc(all, func(warning string) bool { return warning == "" })
}

func (p *plan) unplayedSettle() string {
	if p.Model.Settle == 0 || p.Delay > 0 {
		return ""
	}
	warning := fmt.Sprintf("with settle the service learns each outcome %s later than it is learned here, so it may gain less", p.Model.Settle)
	if p.traits.TakesAdvice {
		warning += ": hold outcomes back as long with --delay"
	}
	return warning
}

func (p *plan) unplayedDefault(skipped *Skipped) string {
	if p.Model.DefaultOutcome == "" || skipped.Reasons[input.NoValue] == 0 {
		return ""
	}
	return fmt.Sprintf("default_outcome does not apply to a table, where a row with no outcome is not scored: write %s in the rows whose window has ended", p.Model.DefaultOutcome)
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
