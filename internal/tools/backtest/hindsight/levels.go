package hindsight

// LevelLosses returns each expert's total loss so far at each level. A level's totals are divided by
// the number of levels, so that adding up one for each level gives a total like the rule's.
func (h *History) LevelLosses() []float64 {
	losses := make([]float64, 0, len(h.levels)*h.solver.experts)
	for _, s := range h.levels {
		for _, total := range s.totals {
			losses = append(losses, total/float64(len(h.levels)))
		}
	}
	return losses
}
