package experts

// Ahead writes f's forecasts of the next len(dst) values to dst, and reports whether f is awake.
// The first is what f.Forecast returns. The forecasters of this package carry their trends and
// seasons forward; any other repeats its forecast of the next value. A [Quantile] knows only the
// errors of one step, so further ahead it lies too close to the middle.
func Ahead(f Forecaster, dst []float64) (awake bool) {
	next, awake := f.Forecast()
	fill(dst, next)
	if !awake || len(dst) < 2 {
		return awake
	}
	switch f := f.(type) {
	case forecaster:
		project(f.model, dst)
	case *quantile:
		Ahead(f.inner, dst)
		for h := range dst {
			dst[h] += float64(f.offset * f.spread)
		}
	}
	for h, value := range dst {
		dst[h] = limit(value)
	}
	dst[0] = next
	return true
}

// projector is a model whose forecast depends on how far ahead it looks.
type projector interface {
	// project writes the forecasts of the next values. The model is awake.
	project(dst []float64)
}

// project writes the forecasts of a model that is awake.
func project(m model, dst []float64) {
	if p, ok := m.(projector); ok {
		p.project(dst)
		return
	}
	next, _ := m.forecast()
	fill(dst, next)
}

func fill(dst []float64, value float64) {
	for h := range dst {
		dst[h] = value
	}
}
