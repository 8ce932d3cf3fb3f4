package learner

import (
	"slices"

	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
)

// leastProbability bounds the weight that a decision made elsewhere can have.
const leastProbability = 1e-9

// Request asks a bandit for a decision, or reports one that was made elsewhere.
type Request struct {
	// Eligible is read only when HasEligible is set.
	Eligible    [][]byte
	HasEligible bool
	// Retired arms may be listed as eligible, and are ignored.
	Retired Retired
	// Choice and P are set for a decision that was made elsewhere.
	Choice []byte
	P      input.Datum
}

// Offer checks a request, and writes to p which of the arms the decision may choose. If the
// decision was made elsewhere it also writes the choice.
func (p *Prediction) Offer(w *Workspace, arms *Roster, request *Request) *input.Fault {
	*p = Prediction{Advice: p.Advice, weights: sized(p.weights, len(arms.Names)), choice: noChoice}
	clear(p.weights)
	p.reset(arms, model.ArmForm, 0)
	if !request.HasEligible {
		p.WakeAll()
	}
	for n, name := range request.Eligible {
		if place := arms.find(n, name); place >= 0 {
			p.Awake[place] = true
		} else if !request.Retired.Has(name) {
			return input.Faultf(input.UnknownExpert, "eligible: %q is not an arm of model %s; add it to arms, or with the control add",
				input.Clip(name), w.model.Name)
		}
	}
	p.noteSleepers()
	if !slices.Contains(p.Awake, true) {
		return input.Faultf(input.NoEligibleArm, "eligible: no arm is left to choose from")
	}
	if len(request.Choice) > 0 || request.P.Shape != input.Absent {
		return p.takeExternal(w.model, request)
	}
	return nil
}

func (p *Prediction) takeExternal(m *model.Model, request *Request) *input.Fault {
	place := p.AwakePlace(string(request.Choice))
	switch probability := request.P.Number; {
	case len(request.Choice) == 0:
		return input.Faultf(input.InvalidField, "choice: a decision made elsewhere needs both choice and p")
	case request.P.Shape != input.Number:
		return input.Faultf(input.InvalidField, "p: a decision made elsewhere needs the probability that its choice had")
	case !(leastProbability <= probability && probability <= 1):
		return input.Faultf(input.OutOfRange, "p: %g is not from %g to 1", probability, leastProbability)
	case place < 0:
		return input.Faultf(input.UnknownExpert, "choice: %q is not an eligible arm of model %s", input.Clip(request.Choice), m.Name)
	}
	p.External = true
	p.choice = place
	p.weights[place] = request.P.Number
	return nil
}

// Decide gives an offer its probabilities, and reports whether an arm must still be drawn. None
// must if the decision was made elsewhere, or the pinned arm is on offer.
func (l *Learner) Decide(w *Workspace, p *Prediction, pinned string, context Context) (needsDraw bool) {
	arms := l.policy.(*allocation).arms
	p.baseline = arms.Baseline()
	if p.External {
		return false
	}
	if pin := p.AwakePlace(pinned); pin >= 0 {
		p.Pinned = true
		p.choice = pin
		p.weights[pin] = 1
		return false
	}
	arms.Probabilities(p.weights, p.mask(), context.Values(w.model))
	return true
}

// Narrow takes the arms that a repeated request leaves out as not on offer, and reports whether
// there were any. Had one of them been drawn, the trial would now be void, so this trial must not
// be compared with theirs.
func (p *Prediction) Narrow(eligible [][]byte) bool {
	awake := make([]bool, len(p.Awake))
	for n, name := range eligible {
		if place := p.Roster.find(n, name); place >= 0 {
			awake[place] = p.Awake[place]
		}
	}
	if slices.Equal(awake, p.Awake) {
		return false
	}
	p.Awake = awake
	p.noteSleepers()
	return true
}

// Replace makes a decision one that was published earlier, and reports whether its arm is still on
// offer. Weights holds the published probabilities, as far as they are known.
func (p *Prediction) Replace(choice string, probability float64, weights map[string]float64) bool {
	chosen := p.AwakePlace(choice)
	if chosen < 0 || !(probability > 0) {
		return false
	}
	known := 0
	for place, name := range p.Roster.Names {
		weight, has := weights[name]
		p.weights[place] = weight
		if has {
			known++
		}
	}
	p.choice = chosen
	p.weights[chosen] = probability
	p.External = known == 0 || known < len(weights)
	return true
}
