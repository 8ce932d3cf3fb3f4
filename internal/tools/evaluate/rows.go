package evaluate

import (
	"cmp"
	"slices"

	"github.com/weighvane/weighvane/internal/tools/table"
)

// columns are where a table keeps each part of a decision. model and key are -1 when absent.
type columns struct {
	arm, reward, p, model, key int
	context                    []int
}

func (l *Log) readTable(in *table.Input) error {
	o := l.options
	arms, rewards, propensities := namesFor(o.Arm, armNames), namesFor(o.Reward, rewardNames), namesFor(o.Propensity, propensityNames)
	o.Table.Expected = slices.Concat(arms, rewards, propensities)
	rows, err := table.NewReader(in, o.Table)
	if err != nil {
		return err
	}
	arm, armErr := only(rows, "--arm", arms)
	rewardFlag := "--reward"
	if o.Cost {
		rewardFlag = "--cost"
	} else if rows.Column(rewards...) < 0 {
		rewardFlag = "--reward or, if less is better, with --cost"
	}
	reward, rewardErr := only(rows, rewardFlag, rewards)
	p, pErr := only(rows, "--propensity", propensities)
	if err := cmp.Or(armErr, rewardErr, pErr); err != nil {
		return err
	}
	at := columns{arm, reward, p, rows.Column("model"), rows.Column("key"), nil}
	for _, name := range o.Context {
		column, err := rows.Require("--context", name)
		if err != nil {
			return err
		}
		if slices.Contains([]int{arm, reward, p}, column) {
			return rows.Errorf("--context names %s, which is not known before a decision is made", name)
		}
		at.context = append(at.context, column)
	}
	for rows.Next() {
		if err := l.addRow(rows, at); err != nil {
			return err
		}
	}
	return rows.Err()
}

// only finds the one column that has any of the names. With both click and conversion, say,
// the choice is the user's.
func only(rows *table.Reader, flag string, names []string) (int, error) {
	found := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return rows.Column(name) < 0 })
	if len(found) > 1 {
		return 0, rows.Errorf("the columns %q could each be meant: choose one with %s", found, flag)
	}
	return rows.Require(flag, names...)
}

func (l *Log) addRow(rows *table.Reader, at columns) error {
	var first error
	text := func(column int) string {
		if column < 0 {
			return ""
		}
		cell, err := rows.Name(column)
		first = cmp.Or(first, err)
		return cell
	}
	checked := func(column int, check func(float64) error) float64 {
		value, err := rows.Number(column)
		if problem := check(value); err == nil && problem != nil {
			err = rows.CellErrorf(column, "%w", problem)
		}
		first = cmp.Or(first, err)
		return value
	}
	e := entry{subject: subject{text(at.model), text(at.key)}}
	if first == nil && !l.wants(e.subject) {
		l.others++
		return nil
	}
	e.arm, e.reward, e.p = text(at.arm), checked(at.reward, checkReward), checked(at.p, checkPropensity)
	if first == nil {
		e.context, first = rowContext(rows, at.context)
	}
	if first != nil {
		return first
	}
	if e.arm == "" {
		return rows.CellErrorf(at.arm, "the chosen arm is missing")
	}
	if err := l.add(e); err != nil {
		return rows.Errorf("%w", err)
	}
	return nil
}
