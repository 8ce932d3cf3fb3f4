package table

import (
	"fmt"
	"slices"
	"strings"
)

// maxListedValues is how many values of a column are told apart.
const maxListedValues = 10

// otherColumns watches the columns of a long table that have no role, since they may tell rows apart.
type otherColumns struct {
	all []*otherColumn
	// current has those of the file that is being read, which is known by its roles.
	current []*otherColumn
	roles   *roles
}

type otherColumn struct {
	name   string
	column int
	values []string
}

func (o *otherColumns) note(r *roles) {
	if o.roles != r && r.isLong() {
		o.roles, o.current = r, nil
		for _, column := range r.free() {
			at := slices.IndexFunc(o.all, func(c *otherColumn) bool { return fold(c.name) == fold(r.name(column)) })
			if at < 0 {
				at, o.all = len(o.all), append(o.all, &otherColumn{name: r.name(column)})
			}
			o.all[at].column = column
			o.current = append(o.current, o.all[at])
		}
	}
	for _, c := range o.current {
		cell, _ := r.table.Text(c.column) // the values only serve a message
		if len(c.values) < maxListedValues && !slices.Contains(c.values, cell) {
			c.values = append(c.values, strings.Clone(cell))
		}
	}
}

// checkTarget refuses a hub's rows for several targets, which one learner would mix.
func (o *otherColumns) checkTarget(t *Reader) error {
	for _, c := range o.all {
		if fold(c.name) == "target" && len(c.values) > 1 {
			problem := fmt.Sprintf("column %s has the values %q, which are different things to forecast", c.name, c.values)
			return t.flagsError([]string{problem}, []string{"--where", c.name + "=" + c.values[0]})
		}
	}
	return nil
}

// separatingFlags gives a role to each column that varies, or chooses its first value.
func (o *otherColumns) separatingFlags(r *roles) (flags []string) {
	hasKey, hasCutoff, hasHorizon := r.key >= 0, r.cutoff >= 0, r.horizon >= 0
	for _, c := range o.all {
		switch name := fold(c.name); {
		case len(c.values) < 2:
		case !hasCutoff && (cutoffLike.MatchString(name) || areDates(c.values)):
			hasCutoff, flags = true, append(flags, "--cutoff-column", c.name)
		case !hasHorizon && horizonLike.MatchString(name):
			hasHorizon, flags = true, append(flags, "--horizon-column", c.name)
		case !hasKey && name != "target":
			hasKey, flags = true, append(flags, "--key-column", c.name)
		case len(c.values) < maxListedValues:
			flags = append(flags, "--where", c.name+"="+c.values[0])
		}
	}
	return flags
}
