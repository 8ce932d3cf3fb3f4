package backtest

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// warnings name what is valid in a table but seldom meant.
func (p *player) warnings(r *Result) []string {
	all := []string{p.backwards(), p.twinKeys(), p.stray(r.Experts)}
	return slices.DeleteFunc(all, func(warning string) bool { return warning == "" })
}

var isoDate = regexp.MustCompile(`^\d{4}-\d\d`)

// backwards looks at the first key only, since a table may be sorted by key.
func (p *player) backwards() string {
	first, last := p.firstTime, p.lastTime
	from, fromErr := strconv.ParseFloat(first, 64)
	to, toErr := strconv.ParseFloat(last, 64)
	if cmp.Or(fromErr, toErr) == nil && to < from || isoDate.MatchString(first) && isoDate.MatchString(last) && last < first {
		return fmt.Sprintf("time runs from %.40q back to %.40q, and rows are learned in the table's order: sort them oldest first", first, last)
	}
	return ""
}

func (p *player) twinKeys() string {
	seen := make(map[string]string, len(p.keys))
	for _, k := range p.keys {
		plain := strings.TrimRight(strings.ToLower(norm.NFKC.String(k.name)), ".")
		if twin, found := seen[plain]; found {
			return fmt.Sprintf("the keys %+.60q and %+.60q look alike but learn apart: if they are one, spell them the same", twin, k.name)
		}
		seen[plain] = k.name
	}
	return ""
}

// stray finds a column of numbers that is no forecast, such as an id or a temperature.
func (p *player) stray(experts []Expert) string {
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
