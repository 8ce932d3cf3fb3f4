package table

import (
	"fmt"
	"slices"
	"strings"
)

var (
	// mixedKinds lists the output types that can be mixed. The last that a hub has is used.
	mixedKinds = []string{"median", "mean", "quantile"}
	otherKinds = []string{"cdf", "pmf", "sample"}
)

// hubKinds chooses among the output types of a hub's rows.
type hubKinds struct {
	// place is that in mixedKinds of the rows that are kept.
	place int
	teams Numbering
	// unknown warns of the first type that hubs do not have.
	unknown string
}

func (h *hubKinds) used() string { return mixedKinds[h.place] }

// see reports whether to keep the current row, and whether to drop those kept so far.
func (h *hubKinds) see(r *roles, team string) (kept, supersedes bool) {
	cell, _ := r.table.Text(r.kind) // what is not UTF-8 is no known type
	kind := strings.ToLower(cell)
	place := slices.Index(mixedKinds, kind)
	if place < 0 && h.unknown == "" && !slices.Contains(otherKinds, kind) {
		h.unknown = r.table.Errorf("%s is no output_type, so such rows are left out", quote(cell)).Error()
	}
	h.teams.Number(team)
	supersedes = place > h.place
	h.place = max(h.place, place)
	return place == h.place, supersedes
}

// lacking warns of the teams that are not among the experts.
func (h *hubKinds) lacking(experts []string) string {
	teams := slices.DeleteFunc(slices.Clone(h.teams.Texts), func(team string) bool { return slices.Contains(experts, team) })
	if len(teams) == 0 {
		return ""
	}
	return fmt.Sprintf("the teams %q are left out, since they have no %s rows: choose another output_type with --where", teams, h.used())
}
