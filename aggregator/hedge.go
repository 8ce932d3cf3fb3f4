package aggregator

import (
	"math"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/base/vec"
)

// steepestRate stands for an infinite rate: only the leaders get weight.
const steepestRate = 1e300

// hedge weighs expert i by π·exp(η·R), where R is the regret against it. Weights are always
// recomputed from regrets, so none underflows for good and the rate is free to fall.
type hedge struct {
	panel
	eta float64
	// Column 1 holds each regret minus lead, the largest, so that rivals keep their precision.
	lead   float64
	tuning *hedgeTuning // nil when the rate is fixed
}

// hedgeTuning is AdaHedge's choice of rate.
type hedgeTuning struct {
	gap         float64 // Δ, the sum of the mixability gaps
	temperature float64 // 1/η: Δ/ln d, summed by round so that a change of d moves no weight
	gate        outlierGate
	sum         float64 // what weigh returned for the present weights; not stored
}

func (t *hedgeTuning) rate() float64 { return 1 / max(t.temperature, 1/steepestRate) }

func newHedge(experts int, s *settings) (Rule, error) {
	var h *hedge
	if s.has(optEta) {
		h = &hedge{eta: s.eta}
	} else {
		// Side by side they cost one miss of the CPU's cache, not two.
		both := new(struct {
			hedge  hedge
			tuning hedgeTuning
		})
		h = &both.hedge
		h.tuning, h.eta = &both.tuning, both.tuning.rate()
	}
	h.panel = newPanel(experts, 2, s)
	h.refresh()
	return h, nil
}

func newEG(experts int, s *settings) (Rule, error) {
	if !s.gradient {
		return nil, optGradient.refuse("cannot be false for rule eg, which is hedge on gradients: use hedge")
	}
	return newHedge(experts, s)
}

func (h *hedge) scores() []float64 { return h.column(1) }

// weigh writes the weights. The awake experts' Σ mass·exp(η·score) is sum·exp(η·top).
func (h *hedge) weigh(dst []float64, awake []bool) (top, sum float64) {
	top, sum = h.exponentiate(dst, awake)
	vec.Scale(dst, dst, 1/sum)
	return top, sum
}

// exponentiate is weigh without the division by sum.
func (h *hedge) exponentiate(dst []float64, awake []bool) (top, sum float64) {
	scores := h.scores()
	if awake != nil {
		copy(dst, scores)
		fillSleepers(dst, awake, math.Inf(-1))
		scores = dst
	}
	top = vec.Max(scores)
	sum = vec.ExpBelow(dst, scores, top, h.eta)
	if h.prior == nil {
		return top, sum
	}
	for i, mass := range h.prior {
		dst[i] *= mass
	}
	return top, vec.Sum(dst)
}

// refresh moves the best score to 0 and recomputes the weights.
func (h *hedge) refresh() {
	scores := h.scores()
	top := vec.Max(scores)
	for i := range scores {
		scores[i] -= top
	}
	h.lead += top
	h.reweigh()
}

func (h *hedge) reweigh() {
	if _, sum := h.weigh(h.work(), nil); h.tuning != nil {
		h.tuning.sum = sum
	}
}

// softLead is (1/η)·ln Σπ·exp(η·score), which is at most 0. The leader's score is 0, so its
// weight reveals the sum.
func (h *hedge) softLead() float64 {
	leader := 0
	for i, score := range h.scores() {
		if score == 0 {
			leader = i
		}
	}
	return vec.Log(h.share(leader)/h.work()[leader]) / h.eta
}

func (h *hedge) Weights(dst []float64, awake []bool) {
	if everyone(awake) {
		copy(dst, h.work())
		return
	}
	h.weigh(dst, awake)
}

func (h *hedge) Update(round *Round) {
	if h.tuning != nil || h.prior != nil || h.decay < 1 || !everyone(round.Awake) {
		h.updateInSteps(round)
		return
	}
	losses, linear := h.signal(round)
	own, best := vec.HedgeRound(h.work(), h.scores(), losses, h.eta)
	if !linear {
		own = round.MixLoss
	}
	h.lead += own - best
}

// updateInSteps is Update for all that the single kernel leaves out.
func (h *hedge) updateInSteps(round *Round) {
	weights, scores, awake := h.work(), h.scores(), round.Awake
	var topBefore, sumBefore float64
	if !everyone(awake) {
		topBefore, sumBefore = h.weigh(weights, awake)
	} else if h.tuning != nil {
		sumBefore = h.tuning.sum
	}
	losses, mean, own := h.charge(round, weights)
	if h.tuning != nil && !h.tuning.gate.admits(largestRegret(losses, awake, own)) {
		h.refresh()
		return
	}
	// Scores fall by the excess over the least loss: a huge loss shared by all would erase them.
	least, _ := lossRange(losses, awake)
	for i, loss := range losses {
		if !takesPart(awake, i) {
			loss = own
		}
		scores[i] -= loss - least
	}
	h.lead += own - least
	if t := h.tuning; t != nil {
		top, sum := h.exponentiate(weights, awake)
		gap := max(0, (mean-least)+(top-topBefore)+float64(t.temperature*vec.Log(sum/sumBefore)))
		t.gap += gap
		t.temperature = float64(h.decay * (t.temperature + gap/h.logExperts()))
		h.eta = t.rate()
	}
	if h.decay < 1 {
		vec.Scale(scores, scores, h.decay)
	}
	h.refresh()
}

// Bound is Δ + ln(1/π)/η. The potential (1/η)·ln Σπ·exp(η·R) exceeds any one R - ln(1/π)/η. At a
// fixed rate it equals Δ. At a falling rate it is under Δ, unless a removal or a loss that is
// not convex has lifted it.
func (h *hedge) Bound(expert int) (Bound, error) {
	if h.decay < 1 {
		return Bound{}, errForgets
	}
	var tuning hedgeTuning
	if h.tuning != nil {
		tuning = *h.tuning
	}
	gap := max(tuning.gap, h.lead+h.softLead())
	return Bound{Proved: gap + h.surprise(expert)/h.eta, Measured: tuning.gate.skipped}, nil
}

// Join starts the newcomer at the potential, which gives it a weight of 1/(d+1).
func (h *hedge) Join() {
	score := h.softLead()
	h.lead = max(h.lead, -score) // lead + score must not understate the newcomer's regret of 0
	h.add(score)
	h.refresh()
}

func (h *hedge) Remove(expert int) {
	h.drop(expert)
	h.refresh()
}

func (h *hedge) AppendBinary(b []byte) ([]byte, error) {
	if t := h.tuning; t != nil {
		return h.save(b, &h.lead, &t.gap, &t.temperature, &t.gate.largest, &t.gate.relief, &t.gate.skipped), nil
	}
	return h.save(b, &h.lead), nil
}

func (h *hedge) UnmarshalBinary(data []byte) (err error) {
	if t := h.tuning; t != nil {
		err = h.load(data, &h.lead, &t.gap, &t.temperature, &t.gate.largest, &t.gate.relief, &t.gate.skipped)
		h.eta = t.rate()
	} else {
		err = h.load(data, &h.lead)
	}
	if err == nil && vec.Max(h.scores()) != 0 {
		err = codec.ErrDamaged
	}
	h.reweigh()
	return err
}
