package experts

import (
	"fmt"
	"math"

	"github.com/weighvane/weighvane/internal/base/codec"
)

const (
	maxOrder = 32
	// roundingNoise is the fraction of a regressor below which what is left of it is not signal.
	roundingNoise = 1e-10
)

// Autoregression forecasts a constant plus a weighted sum of the latest order outcomes, fitted
// by recursive least squares. The order is from 1 to 32. Each round the past is discounted by
// forgetting, from 0.5 to 1, where 1 forgets nothing. It sleeps for the first order+1 outcomes.
//
// Terms with little evidence are shrunk toward repeating the last value, and a lone outcome
// ten times further off than any recent step is not learned from.
func Autoregression(order int, forgetting float64) (Forecaster, error) {
	if err := checkCount("order", order, 1, maxOrder); err != nil {
		return nil, err
	}
	if clamp(forgetting, 0.5, 1) != forgetting {
		return nil, fmt.Errorf("forgetting must be from 0.5 to 1, not %v", forgetting)
	}
	return forecaster{&guard{inner: newAutoregression(order, forgetting)}}, nil
}

// autoregression regresses the next step on 1, the last outcome and the steps before it. That
// spans the same forecasts as the plain lags, with 0 meaning a random walk.
//
// The fit is kept as a triangular factor, updated by Givens rotations without square roots.
// Unlike the usual inverse covariance it needs no starting value, which would have a unit,
// and on a flat series it decays where the inverse would blow up.
type autoregression struct {
	forgetting float64
	seen       int
	reach      float64   // the largest recent step
	lags       []float64 // the last outcome, then the latest steps
	// factor has a row per regressor: its weight, then its coefficients in explaining each later
	// regressor and the step. The last entry is the residual sum of squares.
	factor []float64
}

// regression is one observation: the regressors, then the step that they explain.
type regression [maxOrder + 2]float64

func newAutoregression(order int, forgetting float64) *autoregression {
	memory := make([]float64, order+(order+2)*(order+3)/2)
	return &autoregression{forgetting: forgetting, lags: memory[:order], factor: memory[order:]}
}

func (a *autoregression) regressors(x *regression) []float64 {
	x[0] = 1
	copy(x[1:], a.lags)
	return x[:len(a.lags)+2]
}

// eliminate takes from the later entries of x what x[0] explains of them.
func eliminate(x, row []float64) {
	for k := 1; k < len(x); k++ {
		explained := float64(x[0] * row[k])
		x[k] -= explained
		if math.Abs(x[k]) <= roundingNoise*math.Abs(explained) {
			x[k] = 0
		}
	}
}

func (a *autoregression) forecast() (float64, bool) {
	if a.seen <= len(a.lags) {
		return 0, false
	}
	freedom := a.factor[0] - float64(len(a.lags)+1)
	if a.seen <= 2*len(a.lags)+1 {
		return a.lags[0], true // too few rounds to tell signal from noise
	}
	noise := a.factor[len(a.factor)-1] / max(freedom, 1)
	step := 0.0
	var scratch regression
	for x, rows := a.regressors(&scratch), a.factor; len(x) > 1; x, rows = x[1:], rows[len(x):] {
		coefficient := rows[len(x)-1]
		if signal := float64(rows[0] * coefficient * coefficient); signal > 0 {
			step += float64(signal / (signal + noise) * coefficient * x[0])
		}
		eliminate(x, rows)
	}
	if !finite(step) {
		step = 0
	}
	return a.lags[0] + clamp(step, -float64(2*a.reach), float64(2*a.reach)), true
}

// project takes each forecast for the outcome, on a copy that shares the fit.
func (a *autoregression) project(dst []float64) {
	var lags [maxOrder]float64
	path := *a
	path.lags = lags[:copy(lags[:], a.lags)]
	for h := range dst {
		value, _ := path.forecast()
		dst[h] = limit(value)
		path.shift(dst[h])
	}
}

// shift makes outcome the last one.
func (a *autoregression) shift(outcome float64) {
	a.lags[0] = limit(outcome - a.lags[0])
	copy(a.lags[1:], a.lags)
	a.lags[0] = outcome
}

func (a *autoregression) observe(outcome float64) {
	step := limit(outcome - a.lags[0])
	if a.seen >= len(a.lags) {
		a.fit(step)
	}
	if a.seen > 0 {
		a.reach = max(math.Abs(step), reachDecay*a.reach)
		a.shift(outcome)
	}
	a.lags[0], a.seen = outcome, increment(a.seen)
}

func (a *autoregression) fit(step float64) {
	var scratch regression
	x := a.regressors(&scratch)
	x[len(x)-1] = step
	weight := 1.0
	for rows := a.factor; len(x) > 0; x, rows = x[1:], rows[len(x):] {
		kept := float64(a.forgetting * rows[0])
		rows[0] = kept + float64(weight*x[0]*x[0])
		if rows[0] == 0 {
			continue
		}
		gain := weight * x[0] / rows[0]
		weight *= kept / rows[0]
		eliminate(x, rows)
		for k := 1; k < len(x); k++ {
			rows[k] += float64(gain * x[k])
		}
	}
	// Only steps hundreds of orders of magnitude apart overflow. Their fit is worth nothing.
	if !allFinite(a.factor) {
		clear(a.factor)
	}
}

func allFinite(values []float64) bool {
	for _, v := range values {
		if !finite(v) {
			return false
		}
	}
	return true
}

func (a *autoregression) reset() {
	a.seen, a.reach = 0, 0
	clear(a.lags)
	clear(a.factor)
}

func (a *autoregression) write(w codec.Writer) codec.Writer {
	w.Len(a.seen)
	w.Float(a.reach)
	w.Floats(a.lags)
	w.Floats(a.factor)
	return w
}

func (a *autoregression) read(r *codec.Reader) {
	a.seen, a.reach = readCount(r), readValue(r)
	readValues(r, a.lags)
	r.Floats(a.factor)
	r.Require(allFinite(a.factor))
}
