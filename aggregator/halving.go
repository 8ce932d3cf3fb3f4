package aggregator

import (
	"fmt"
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/base/vec"
)

var errNonePerfect = fmt.Errorf("%w: no expert was perfect, so halving started again with all of them", ErrNoBound)

// halving weighs only the experts that have made no mistake. Any positive loss is a mistake.
type halving struct {
	panel
	halvings float64 // Σ log₂ of the factor by which a round shrank the survivors' mass
	excess   float64 // loss that no halving paid for
	restarts float64
}

func newHalving(experts int, s *settings) (Rule, error) {
	if s.gradient {
		return nil, optGradient.refuse("cannot be true for rule halving, which counts mistakes")
	}
	h := &halving{panel: newPanel(experts, 2, s)}
	h.revive()
	return h, nil
}

// survivors holds the prior mass of each expert without a mistake, and 0 for the others.
func (h *halving) survivors() []float64 { return h.column(1) }

func (h *halving) revive() {
	for i := range h.survivors() {
		h.survivors()[i] = h.mass(i)
	}
}

func (h *halving) restartIfNoneLeft() {
	if vec.Max(h.survivors()) == 0 {
		h.restarts++
		h.revive()
	}
}

func (h *halving) Weights(dst []float64, awake []bool) {
	if awakeWeights(dst, h.survivors(), awake) == 0 {
		h.priorWeights(dst, awake)
	}
}

func (h *halving) Update(round *Round) {
	h.Weights(h.work(), round.Awake)
	losses, _, own := h.charge(round, h.work())
	survivors := h.survivors()
	before := vec.Sum(survivors)
	for i, loss := range losses {
		if loss > 0 && takesPart(round.Awake, i) {
			survivors[i] = 0
		}
	}
	if after := vec.Sum(survivors); after > 0 {
		halvings := log2(before / after)
		h.halvings += halvings
		least, _ := lossRange(losses, round.Awake)
		h.excess += max(0, own-least-halvings)
	}
	h.restartIfNoneLeft()
}

func log2(x float64) float64 { return vec.Log(x) / math.Ln2 }

// Bound is log₂(1/π) for a survivor: a wrong majority takes half of the mass with it.
func (h *halving) Bound(expert int) (Bound, error) {
	if h.restarts > 0 {
		return Bound{}, errNonePerfect
	}
	toCome := max(0, log2(vec.Sum(h.survivors())/h.mass(expert)))
	return Bound{Proved: h.halvings + toCome, Measured: h.excess}, nil
}

// Join adds one more survivor.
func (h *halving) Join() {
	h.add(0)
	last := h.experts() - 1
	h.survivors()[last] = h.mass(last)
}

func (h *halving) Remove(expert int) {
	h.drop(expert)
	h.restartIfNoneLeft()
}

func (h *halving) AppendBinary(b []byte) ([]byte, error) {
	return h.save(b, &h.halvings, &h.excess, &h.restarts), nil
}

func (h *halving) UnmarshalBinary(data []byte) error {
	if err := h.load(data, &h.halvings, &h.excess, &h.restarts); err != nil {
		return err
	}
	if !noneNegative(h.survivors()...) || slices.Max(h.survivors()) == 0 {
		return codec.ErrDamaged
	}
	return nil
}
