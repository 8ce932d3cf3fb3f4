package input

import "sync/atomic"

// NameOrder stands for one list of names, in one order. Two lists with the same NameOrder are
// equal, but equal lists need not share one. The zero value stands for none.
type NameOrder uint64

var lastOrder atomic.Uint64

// NewNameOrder returns one that no other list has.
func NewNameOrder() NameOrder { return NameOrder(lastOrder.Add(1)) }

// Plain repeats a list of Named that are all numbers, so that a reader who knows their order need
// not look at the names again. It only saves time, and the zero value says nothing.
type Plain struct {
	Order   NameOrder
	Numbers []float64
}
