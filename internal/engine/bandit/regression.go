package bandit

import (
	"slices"

	"github.com/weighvane/weighvane/internal/base/vec"
)

// Penalties are prior precisions over the noise's, so they count in trials.
const (
	firstPenalty  = 10
	sharedPenalty = 30
	leastPenalty  = 0.01
	// A penalty is at most firstPenalty + trials²/patience. Until many rewards have come, the
	// lack of evidence for a feature is no evidence against it.
	patience = 20_000
	// scepticism is how much larger than noise a feature's effects must look to be kept.
	scepticism = 1.3
	// The doubts are how many coefficients' worth of evidence pull a feature's penalty toward that
	// of all features, and that and the intercept's toward firstPenalty.
	featureDoubt   = 1
	overallDoubt   = 0.003
	interceptDoubt = 0.1
)

// regression is a ridge regression of reward on the columns for each arm. An arm's coefficients
// are shrunk toward effects that all arms share, feature by feature as hard as the evidence
// asks: a feature that does not tell the arms apart is soon ignored.
type regression struct {
	arms   []armFit
	shared []float64
	// groups gives each column's place in penalties: 0 for the intercept, then the features.
	groups    []int
	penalties []float64
	// trials, reward and squares sum all arms' rewards. unexplained is the noise's share of their variance.
	trials, reward, squares float64
	unexplained             float64
	scratch                 []float64
}

type armFit struct {
	gram         symmetric // Σxxᵀ
	moments      []float64 // Σrx
	covariance   symmetric // (gram + penalties)⁻¹
	coefficients []float64
}

func newRegression(arms, features int) regression {
	r := regression{arms: make([]armFit, arms), penalties: slices.Repeat([]float64{firstPenalty}, 1+features), unexplained: 1}
	r.addColumn(0)
	return r
}

func (r *regression) size() int { return len(r.groups) }

func (r *regression) penalty(column int) float64 { return r.penalties[r.groups[column]] }

func (r *regression) addColumn(group int) {
	r.groups = append(r.groups, group)
	r.shared = append(r.shared, 0)
	r.scratch = append(r.scratch, 0)
	zeros := make([]float64, r.size())
	for i := range r.arms {
		arm := &r.arms[i]
		arm.gram = append(arm.gram, zeros...)
		arm.moments = append(arm.moments, 0)
		arm.covariance = append(arm.covariance, zeros...)
		arm.covariance[len(arm.covariance)-1] = 1 / r.penalties[group]
		arm.coefficients = append(arm.coefficients, 0)
	}
}

func (r *regression) forgetColumn(column int) {
	r.shared[column] = 0
	for _, arm := range r.arms {
		arm.gram.clearColumn(column, r.size())
		arm.covariance.clearColumn(column, r.size())
		*arm.covariance.at(column, column) = 1 / r.penalty(column)
		arm.moments[column], arm.coefficients[column] = 0, 0
	}
}

// addArm adds an arm that is expected to be like the others.
func (r *regression) addArm() {
	size := r.size()
	arm := armFit{make(symmetric, triangle(size)), make([]float64, size), make(symmetric, triangle(size)), slices.Clone(r.shared)}
	for j := range size {
		*arm.covariance.at(j, j) = 1 / r.penalty(j)
	}
	r.arms = append(r.arms, arm)
}

// variance is that of all rewards. One more of the typical size keeps a few equal rewards from looking certain.
func (r *regression) variance() float64 {
	if r.reward < leastShare {
		return leastShare
	}
	typical := r.squares / r.reward
	return max(r.squares-r.reward*r.reward/r.trials+float64(typical*typical), leastShare) / (r.trials + 1)
}

func (r *regression) noise() float64 { return r.unexplained * r.variance() }

// learn updates one arm by recursive least squares.
func (r *regression) learn(place int, x []float64, reward float64) {
	r.trials++
	r.reward += reward
	r.squares += float64(reward * reward)
	arm := &r.arms[place]
	arm.gram.addOuter(x, 1)
	addScaled(arm.moments, x, reward)
	arm.covariance.multiply(r.scratch, x)
	step := 1 / (1 + max(0, vec.Dot(x, r.scratch)))
	addScaled(arm.coefficients, r.scratch, step*(reward-vec.Dot(x, arm.coefficients)))
	arm.covariance.addOuter(r.scratch, -step)
}

func (r *regression) fade(decay float64) {
	r.trials = float64(r.trials * decay)
	r.reward = float64(r.reward * decay)
	r.squares = float64(r.squares * decay)
	for _, arm := range r.arms {
		vec.Scale(arm.gram, arm.gram, decay)
		vec.Scale(arm.moments, arm.moments, decay)
	}
}

// refit chooses the penalties anew, and then solves for all the coefficients exactly.
func (r *regression) refit() {
	r.choosePenalties()
	size := r.size()
	precision, pull := make(symmetric, triangle(size)), make([]float64, size)
	for j := range size {
		*precision.at(j, j) = sharedPenalty
	}
	precision[0] = leastPenalty
	for _, arm := range r.arms {
		copy(arm.covariance, arm.gram)
		for j := range size {
			*arm.covariance.at(j, j) += r.penalty(j)
		}
		arm.covariance.invert(r.scratch)
		// With penalties Λ and covariance C, an arm tells of the shared effects with precision Λ − ΛCΛ.
		arm.covariance.multiply(r.scratch, arm.moments)
		for i := range size {
			pull[i] += float64(r.penalty(i) * r.scratch[i])
			row := precision.row(i)
			for j, c := range arm.covariance.row(i) {
				row[j] -= float64(r.penalty(i) * c * r.penalty(j))
			}
			row[i] += r.penalty(i)
		}
	}
	precision.invert(r.scratch)
	precision.multiply(r.shared, pull)
	for _, arm := range r.arms {
		for j := range size {
			r.scratch[j] = arm.moments[j] + float64(r.penalty(j)*r.shared[j])
		}
		arm.covariance.multiply(arm.coefficients, r.scratch)
	}
}

// choosePenalties takes one step of MacKay's evidence maximization: a penalty is the number of
// coefficients that the data determine, over their squared size in units of the noise.
func (r *regression) choosePenalties() {
	if r.reward < leastShare {
		return
	}
	determined, sizes := make([]float64, len(r.penalties)), make([]float64, len(r.penalties))
	fitted := 0.0
	for j, group := range r.groups {
		var sum, squares float64
		for _, arm := range r.arms {
			share := clamp(1-float64(r.penalty(j)**arm.covariance.at(j, j)), 0)
			sum += share
			squares += float64(share * share)
			own := arm.coefficients[j] - r.shared[j]
			sizes[group] += float64(own * own)
		}
		// The shared effect takes up to one of them.
		determined[group] += sum - squares/max(sum, leastShare)
		fitted += sum
	}
	residuals := r.squares
	for _, arm := range r.arms {
		residuals += arm.gram.quadratic(arm.coefficients) - float64(2*vec.Dot(arm.coefficients, arm.moments))
	}
	r.unexplained = within((residuals/r.variance()+1)/(max(r.trials-fitted, 0)+1), leastPenalty, 1)

	estimate := func(determined, size, doubt, fallback float64) float64 {
		return within((determined+doubt)/(size/r.noise()+doubt/fallback), leastPenalty, firstPenalty+r.trials*r.trials/patience)
	}
	r.penalties[0] = estimate(determined[0], sizes[0], interceptDoubt, firstPenalty)
	vec.Scale(determined, determined, scepticism)
	overall := estimate(vec.Sum(determined[1:]), vec.Sum(sizes[1:]), overallDoubt, firstPenalty)
	for group := 1; group < len(r.penalties); group++ {
		r.penalties[group] = estimate(determined[group], sizes[group], featureDoubt, overall)
	}
}
