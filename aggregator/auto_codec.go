package aggregator

import (
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/base/vec"
)

// autoFormat marks a state that wraps one of panelFormat and adds the fence, the kind of stream
// and the snapshots. A bare state of panelFormat still opens, with those three as new.
const autoFormat = 2

// numbers lists what is learned beside the columns. None is negative but the blend's regrets, which come first.
func (a *auto) numbers(list []*float64) []*float64 {
	for m := range members {
		list = append(list, &a.blend.regrets[m])
	}
	for m := range members {
		list = append(list, &a.blend.variances[m])
	}
	for k := range a.polys {
		list = append(list, &a.polys[k].peak)
	}
	for k := range shareRates {
		list = append(list, &a.shares.squares[k])
	}
	g := &a.gate
	return append(list, &a.shares.rounds, &a.blend.peak, &a.blend.faded, &a.lags.floor, &a.lags.rounds,
		&a.anchor.gap, &a.anchor.squares, &a.anchor.control,
		&g.rounds, &g.ceiling, &g.loudRun, &g.heaviest, &g.quietRun, &g.quietPeak, &g.abandoned, &g.caution)
}

// autoNumbers is room enough for numbers to need no allocation.
const autoNumbers = 48

// autoMembers is the part of auto that is stored in panelFormat.
type autoMembers struct{ rule *auto }

func (m autoMembers) AppendBinary(b []byte) ([]byte, error) {
	return m.rule.save(b, m.rule.numbers(make([]*float64, 0, autoNumbers))...), nil
}

func (a *auto) AppendBinary(b []byte) ([]byte, error) {
	w := codec.Writer(b)
	w.Uint(autoFormat)
	w.Nested(autoMembers{a})
	a.fence.write(&w)
	a.events.write(&w)
	a.late.write(&w)
	return w, nil
}

func (a *auto) UnmarshalBinary(data []byte) error {
	r := codec.NewReader(data)
	if r.Uint() != autoFormat {
		a.fence, a.events, a.late = fence{}, eventStream{}, lateness{}
		return a.loadMembers(data)
	}
	data = r.Bytes()
	a.fence.read(r, a.experts())
	a.events.read(r)
	a.late.read(r, a.experts())
	if err := r.Close(); err != nil {
		return a.misfit(err)
	}
	return a.loadMembers(data)
}

func (a *auto) loadMembers(data []byte) error {
	a.current = false
	numbers := a.numbers(make([]*float64, 0, autoNumbers))
	if err := a.load(data, numbers...); err != nil {
		return err
	}
	sound := a.blend.faded <= 1 && a.anchor.control <= 1 && noneNegative(a.column(lagColumn)...) &&
		!slices.ContainsFunc(numbers[members:], func(number *float64) bool { return *number < 0 })
	for k := range a.polys {
		sound = sound && noneNegative(a.column(polyVarianceColumn+k)...)
	}
	for k := range shareRates {
		sound = sound && slices.Min(a.scores(firstShare+k)) > 0
	}
	if sound {
		a.weigh(nil)
	}
	if !sound || math.IsNaN(vec.Sum(a.work())) {
		return codec.ErrDamaged
	}
	return nil
}
