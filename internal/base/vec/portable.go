package vec

// lanes are the partial sums of a vector: element i goes to lane i mod 4, as in an AVX2 register.
type lanes [4]float64

func (l *lanes) total() float64 { return (l[0] + l[2]) + (l[1] + l[3]) }

func sumGo(x []float64) float64 {
	var sum lanes
	for i, v := range x {
		sum[i&3] += v
	}
	return sum.total()
}

func dotGo(a, b []float64) float64 {
	var sum lanes
	for i, v := range a {
		sum[i&3] += float64(v * b[i])
	}
	return sum.total()
}

func rangeGo(x []float64) (least, top float64) {
	least, top = x[0], x[0]
	for _, v := range x {
		if v < least {
			least = v
		}
		if v > top {
			top = v
		}
	}
	return least + 0, top + 0 // a zero's sign must not depend on the order of comparison
}

func scaleGo(dst, x []float64, factor float64) {
	for i, v := range x {
		dst[i] = v * factor
	}
}

func expBelowGo(dst, x []float64, top, rate float64) float64 {
	var sum lanes
	for i, v := range x {
		e := 0.0
		if exponent := float64((v - top) * rate); exponent >= -expLimit {
			e = expNormal(exponent)
		}
		dst[i] = e
		sum[i&3] += e
	}
	return sum.total()
}

func hedgeRoundGo(weights, scores, losses []float64, eta float64) (mean, best float64) {
	mean = dotGo(weights, losses)
	least, _ := rangeGo(losses)
	for i, loss := range losses {
		scores[i] -= loss - least
	}
	_, top := rangeGo(scores)
	for i := range scores {
		scores[i] = scores[i] - top + 0
	}
	scaleGo(weights, weights, 1/expBelowGo(weights, scores, 0, eta))
	return mean, least - top + 0
}
