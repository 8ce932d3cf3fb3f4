package bandit

// newcomerTrials is how many results an arm that joins needs for more than an even share.
const newcomerTrials = 30

// isNewcomer reports whether a live arm joined and awaits results, under a rule that favours the unknown.
func (l *Learner) isNewcomer(arm int) bool {
	if rule, ok := l.rule.(*thompson); ok {
		return rule.arms[arm].awaited > 0
	}
	// An arm that returns has its results, but its regression has seen no trial.
	results := &l.tally.arms[arm]
	return results.missedTrials && (results.trials < newcomerTrials || l.context.fit.arms[arm].gram[0] == 0)
}

// holdBackNewcomers cuts the weight of each newcomer to an even share, and returns the new total.
// Its wide prior would otherwise beat every low rate, and take most of the traffic until a window
// closes. Arms that are not on offer have weight 0.
func (l *Learner) holdBackNewcomers(weights []float64, total float64, offered int) float64 {
	even := total / float64(offered)
	var excess, established float64
	for i, weight := range weights {
		if l.isNewcomer(i) {
			excess += max(0, weight-even)
		} else {
			established += weight
		}
	}
	if excess < 1e-12 || established == 0 { // less is only rounding
		return total
	}
	total = 0
	for i, weight := range weights {
		if l.isNewcomer(i) {
			weights[i] = min(weight, even)
		} else {
			weights[i] += float64(excess * (weight / established))
		}
		total += weights[i]
	}
	return total
}
