package vec

// ProjectSimplex moves x to the nearest point whose elements are at least 0 and sum to 1.
// It raises a threshold until the elements above it exceed it by 1 in all (Michelot's method),
// which is exact and, unlike sorting, needs no memory.
func ProjectSimplex(x []float64) {
	top, threshold := Max(x), -1.0
	for {
		sum, count := 0.0, 0.0
		for _, v := range x {
			if v-top > threshold {
				sum, count = sum+(v-top), count+1
			}
		}
		next := (sum - 1) / count
		if !(next > threshold) {
			break
		}
		threshold = next
	}
	for i, v := range x {
		x[i] = max(v-top-threshold, 0)
	}
}
