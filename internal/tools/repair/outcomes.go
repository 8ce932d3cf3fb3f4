package repair

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weighvane/weighvane/internal/base/plural"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/relearn"
)

// sum adds up what a repair has found on its partitions.
func sum(what *admin.Repair, outcomes []*admin.Outcome) admin.Outcome {
	total := admin.Outcome{Skipped: make([]int, len(what.Skip)), Ahead: make([]int, len(what.Skip))}
	for _, o := range outcomes {
		total.Lines = append(total.Lines, o.Lines...)
		total.Known = total.Known || o.Known
		total.Models = append(total.Models, o.Models...)
		total.Keys += o.Keys
		total.Rounds += o.Rounds
		total.Withdrawn = append(total.Withdrawn, o.Withdrawn...)
		for i := range min(len(what.Skip), len(o.Skipped), len(o.Ahead)) {
			total.Skipped[i] += o.Skipped[i]
			total.Ahead[i] += o.Ahead[i]
		}
	}
	return total
}

// checkOutcomes refuses, before anything has changed, a repair that names what no partition has.
func checkOutcomes(what *admin.Repair, outcomes []*admin.Outcome) error {
	total := sum(what, outcomes)
	if !total.Known && len(outcomes) > 0 {
		return relearn.UnknownModel(what.Model, total.Models)
	}
	for i, stretch := range what.Skip {
		if total.Skipped[i] == 0 && total.Ahead[i] == 0 {
			return fmt.Errorf("no event to leave out lies in %s, so nothing was changed. `weighvane tail --events` shows records' times and offsets", stretch)
		}
	}
	for _, id := range what.Withdraw {
		if !slices.ContainsFunc(total.Withdrawn, func(s admin.Stretch) bool { return id == s.ID() || id == admin.AllStretches }) {
			return fmt.Errorf("--withdraw %s names no stretch that this rebuild would leave out, so nothing was changed. `weighvane state show` lists them", id)
		}
	}
	return nil
}

// describe tells the operator what a repair has done.
func describe(what *admin.Repair, outcomes []*admin.Outcome) Report {
	total := sum(what, outcomes)
	report := Report(total.Lines)
	if verb := map[admin.Op]string{admin.Reset: "Forgot", admin.Drop: "Dropped"}[what.Op]; verb != "" {
		report.addf("%s model %s: %s, %s learned.", verb, what.Model, plural.Counted(total.Keys, "key"), plural.Counted(total.Rounds, "round"))
	}
	for i, stretch := range what.Skip {
		report.addf("Left out %s in %s.", plural.Counted(total.Skipped[i], "record"), stretch)
		if total.Ahead[i] > 0 {
			report.addf("  The service has yet to apply %s in it, and will learn from them. Rebuild again once it has.", plural.Counted(total.Ahead[i], "record"))
		}
	}
	for _, withdrawn := range listExclusions([]admin.Exclusions{{"": total.Withdrawn}}, "") {
		report.addf("Learned again from %s.", withdrawn.Stretch)
	}
	var remembered []admin.Exclusions
	for _, o := range outcomes {
		remembered = append(remembered, o.Exclusions)
	}
	for _, e := range listExclusions(remembered, "") {
		report.addf("Rebuilds of %s leave out %s, until one is given --withdraw %s.", strings.Join(e.Models, ", "), e.Stretch, e.ID)
	}
	return report
}

// Exclusion is a stretch that rebuilds of some models leave out.
type Exclusion struct {
	ID      string   `json:"id"`
	Stretch string   `json:"stretch"`
	Models  []string `json:"models"`
}

// listExclusions merges the partitions' exclusions. A model narrows them to that one's.
func listExclusions(partitions []admin.Exclusions, model string) []Exclusion {
	byID := map[string]Exclusion{}
	for _, exclusions := range partitions {
		for name, stretches := range exclusions {
			if model != "" && name != model {
				continue
			}
			for _, stretch := range stretches {
				id := stretch.ID()
				models := append([]string{name}, byID[id].Models...)
				slices.Sort(models)
				byID[id] = Exclusion{id, stretch.Remembered(), slices.Compact(models)}
			}
		}
	}
	return slices.SortedFunc(maps.Values(byID), func(a, b Exclusion) int { return cmp.Compare(a.Stretch, b.Stretch) })
}
