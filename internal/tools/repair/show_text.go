package repair

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/learner"
)

// tabulate returns what write prints, with its tab-separated cells aligned.
func tabulate(write func(line func(format string, args ...any))) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	write(func(format string, args ...any) { fmt.Fprintf(w, format+"\n", args...) })
	_ = w.Flush() // a Builder cannot fail
	return strings.TrimSuffix(text.String(), "\n")
}

func (o *Overview) String() string {
	if len(o.Partitions) == 0 {
		return "The store has no state."
	}
	return tabulate(func(line func(string, ...any)) {
		if o.Topic != "" {
			line("Learned from %s, with keys placed by %s.\n", o.Topic, o.Partitioner)
		}
		line("PARTITION\tOFFSET\tKEYS\tOPEN ROUNDS\tCLOCK")
		for _, p := range o.Partitions {
			offset, clock := "-", "-"
			if p.Offset != nil {
				offset = strconv.FormatInt(*p.Offset, 10)
			}
			if !p.Clock.IsZero() {
				clock = p.Clock.Format(time.RFC3339)
			}
			line("%d\t%s\t%d\t%d\t%s", p.Partition, offset, p.Keys, p.Open, clock)
		}
		line("\nMODEL\tKIND\tRULE\tKEYS\tEVENTS\tLEARNED\tOPEN\tEXPIRED\tREJECTED\tGAIN\tCONTROLS")
		for _, name := range slices.Sorted(maps.Keys(o.Models)) {
			m, rejected := o.Models[name], uint64(0)
			for _, count := range m.Rejections {
				rejected += count
			}
			line("%s\t%s\t%s\t%d\t%d\t%d\t%d\t%d\t%d\t%+.1f%%\t%s", name, m.Kind, m.Rule, m.Keys, m.Events, m.Learned,
				m.Open, m.Expired, rejected, 100*m.Overall.Gain(m.Kind), describeSwitches(m.Switches))
		}
		if len(o.Exclusions) > 0 {
			line("\nID\tMODELS\tLEFT OUT BY REBUILDS")
		}
		for _, e := range o.Exclusions {
			line("%s\t%s\t%s", e.ID, strings.Join(e.Models, ", "), e.Stretch)
		}
		for _, p := range o.Partitions {
			if p.Stop != nil {
				line("\nPartition %d: %v", p.Partition, p.Stop)
			}
		}
	})
}

func describeSwitches(s engine.Switches) string {
	var parts []string
	if s.Frozen {
		parts = append(parts, "frozen")
	}
	if s.Pinned != "" {
		parts = append(parts, "pinned "+s.Pinned)
	}
	if len(s.Retired) > 0 {
		parts = append(parts, "retired "+strings.Join(s.Retired, ", "))
	}
	return cmp.Or(strings.Join(parts, "; "), "-")
}

// DescribeLearner lays a learner out for a terminal.
func DescribeLearner(v *engine.LearnerView) string {
	return tabulate(func(line func(string, ...any)) {
		line("model\t%s (%s, rule %s)", v.Model, v.Kind, v.Rule)
		line("key\t%q", v.Key)
		if len(v.Horizons) > 1 || v.Horizon != 0 {
			line("horizon\t%d, of %v", v.Horizon, v.Horizons)
		}
		line("rounds\t%d learned, %d pending, %d expired, %d skipped", v.Rounds, v.Pending, v.Expired, v.Skipped)
		line("controls\t%s", describeSwitches(v.Switches))
		if v.Experiment != nil {
			line("mean reward\t%.6g, against an even split's %.6g\n", v.MeanLoss, v.EvenMeanLoss)
			line("ARM\tP\tTRIALS\tRATE\t95%% RANGE")
			for _, arm := range v.Experiment.Arms {
				line("%s\t%.4f\t%d\t%.4g\t%.4g to %.4g", arm.Arm, arm.P, arm.Trials, arm.Rate, arm.Low, arm.High)
			}
			return
		}
		line("mean loss\t%.6g, against the plain average's %.6g\n", v.MeanLoss, v.EvenMeanLoss)
		line("EXPERT\tWEIGHT\tROUNDS\tMEAN LOSS\tREGRET")
		heaviestFirst := func(a, b learner.ExpertView) int { return cmp.Compare(b.Weight, a.Weight) }
		for _, e := range slices.SortedStableFunc(slices.Values(v.Experts), heaviestFirst) {
			line("%s\t%.4f\t%d\t%.6g\t%.6g", e.Expert, e.Weight, e.Rounds, e.MeanLoss, e.Regret)
		}
	})
}
