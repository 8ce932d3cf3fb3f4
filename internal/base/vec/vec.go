package vec

// Sum returns Σx.
func Sum(x []float64) float64 {
	if useAVX2 {
		return sumAVX2(x)
	}
	return sumGo(x)
}

// Dot returns Σa·b. b must be at least as long as a.
func Dot(a, b []float64) float64 {
	b = b[:len(a)]
	if useAVX2 {
		return dotAVX2(a, b)
	}
	return dotGo(a, b)
}

// Range returns the smallest and largest elements of x, which must not be empty.
func Range(x []float64) (least, top float64) {
	if useAVX2 && len(x) > 0 {
		return rangeAVX2(x)
	}
	return rangeGo(x)
}

// Max returns the largest element of x, which must not be empty.
func Max(x []float64) float64 {
	_, top := Range(x)
	return top
}

// Scale writes factor·x to dst, which may be x.
func Scale(dst, x []float64, factor float64) {
	dst = dst[:len(x)]
	if useAVX2 {
		scaleAVX2(dst, x, factor)
		return
	}
	scaleGo(dst, x, factor)
}

// ExpBelow writes exp(rate·(x-top)) to dst, which may be x, and returns its sum. No element may
// exceed top, and rate must be positive. Results under e^-708 are 0, as is that of -Inf.
func ExpBelow(dst, x []float64, top, rate float64) float64 {
	dst = dst[:len(x)]
	if useAVX2 {
		return expBelowAVX2(dst, x, top, rate)
	}
	return expBelowGo(dst, x, top, rate)
}

// Softmax writes weights proportional to exp(x) to dst, which may be x. An element of -Inf gets
// 0; at least one must be finite.
func Softmax(dst, x []float64) {
	sum := ExpBelow(dst, x, Max(x), 1)
	Scale(dst, dst[:len(x)], 1/sum)
}

// HedgeRound is one round of multiplicative weights. It takes the losses from the scores, adds
// the constant best that brings the top score to 0, and sets the weights in proportion to
// exp(eta·score). mean is the mean of the losses under the weights that it replaced.
func HedgeRound(weights, scores, losses []float64, eta float64) (mean, best float64) {
	scores, losses = scores[:len(weights)], losses[:len(weights)]
	if useAVX2 && len(weights) > 0 {
		return hedgeRoundAVX2(weights, scores, losses, eta)
	}
	return hedgeRoundGo(weights, scores, losses, eta)
}
