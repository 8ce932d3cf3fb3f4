package model

import "github.com/weighvane/weighvane/aggregator"

const (
	numberBytes = 8
	// ftrlRounds is how many rounds of forecasts the rule ftrl comes to hold.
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
			total += ftrlRounds * (experts + 1) * numberBytes * len(r.options)
		}
	}
	return total
}

// WindowBytes is the memory that a key's built-in experts set aside for past outcomes.
func (m *Model) WindowBytes() int {
	numbers := m.HistoryLength
	for _, expert := range m.Settings.Experts {
		for _, span := range []*int{expert.Window, expert.Period} {
			if span != nil {
				numbers += *span * len(m.Objectives)
			}
		}
	}
	return numbers * numberBytes
}
