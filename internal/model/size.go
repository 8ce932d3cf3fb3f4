package model

import "github.com/weighvane/weighvane/aggregator"

const (
	numberBytes = 8
	// predictionBytes is the memory of a prediction, beside its numbers.
	predictionBytes = 250
	// ftrlRounds is how many rounds of forecasts and gradients the rule ftrl comes to hold.
	ftrlRounds = 256
)

// RuleBytes reckons what the live rule and the shadows of a learner with so many experts come to
// take in the store. It costs as much as making one such learner.
func (m *Model) RuleBytes(experts int) (total int) {
	for _, r := range m.Rules {
		rule, err := r.newFor(0, experts, nil)
		if err != nil {
			continue // No learner can have this rule either.
		}
		stored, _ := rule.AppendBinary(nil) // it cannot fail
		total += len(stored) * len(r.options)
		if r.Name == aggregator.FTRL {
			total += ftrlRounds * (2*experts + 1) * numberBytes * len(r.options)
		}
	}
	return total
}

// WindowBytes is the memory that a key needs for past outcomes, and for predictions of values to come.
func (m *Model) WindowBytes() int {
	numbers := m.HistoryLength
	for _, expert := range m.Settings.Experts {
		for _, span := range []*int{expert.Window, expert.Period} {
			if span != nil {
				numbers += *span * len(m.Objectives)
			}
		}
	}
	pending := max(m.Horizons*(m.Horizons+1)/2-1, 0)
	numbers += pending * len(m.Builtins) * (1 + len(m.Rules))
	return numbers*numberBytes + pending*predictionBytes
}
