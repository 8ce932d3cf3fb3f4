package learner_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
	"github.com/weighvane/weighvane/internal/model"
)

const eta = 0.5

// hedge learns from squared errors on [0, 1], which need no scaling.
func hedge(t *testing.T) *learner.Workspace {
	settings := model.Settings{
		Kind: model.Ensemble, Range: []float64{0, 1},
		Learning: model.Learning{Rule: "hedge", Eta: new(eta), Gradient: new(false)},
	}
	compiled, err := model.Models{"m": settings}.Compile()
	require.NoError(t, err)
	return learner.NewWorkspace(compiled[0])
}

func number(x float64) input.Datum { return input.Datum{Shape: input.Number, Number: x} }

func advice(a, b float64) *learner.Submission {
	return &learner.Submission{Fresh: 2, Forecasts: []input.Named{{Name: []byte("b"), Datum: number(b)}, {Name: []byte("a"), Datum: number(a)}}}
}

func predict(t *testing.T, w *learner.Workspace, set *learner.Set, s *learner.Submission) *learner.Prediction {
	p := &learner.Prediction{}
	l, _, fault := set.Accept(w, &p.Advice, s)
	require.Nil(t, fault)
	l.Predict(w, p, "")
	return p
}

func learn(t *testing.T, w *learner.Workspace, set learner.Set, p *learner.Prediction, outcome float64) (loss float64) {
	var score learner.Score
	p.Score(w, &score, new(number(outcome)))
	_, learned := set.At(p.Horizon).Learn(w, p, &score)
	require.True(t, learned)
	return score.Loss
}

func square(x float64) float64 { return x * x }

func TestLearnersThatShareAWorkspaceEachFollowTheFormula(t *testing.T) {
	type key struct {
		set          learner.Set
		lossA, lossB float64
	}
	w := hedge(t)
	random := rand.New(rand.NewPCG(1, 2))
	keys := make([]key, 3)
	for range 200 {
		k := &keys[random.IntN(len(keys))]
		a, b, outcome := random.Float64(), random.Float64(), random.Float64()
		weightA := 1 / (1 + math.Exp(eta*(k.lossA-k.lossB)))
		mix := weightA*a + (1-weightA)*b

		p := predict(t, w, &k.set, advice(a, b))
		require.InDelta(t, mix, p.Value(w).Number, 1e-12)
		require.InDelta(t, square(mix-outcome), learn(t, w, k.set, p, outcome), 1e-12)
		k.lossA += square(a - outcome)
		k.lossB += square(b - outcome)
	}
}

func TestALateRoundIsScoredOnWhatWasPredicted(t *testing.T) {
	w := hedge(t)
	var set learner.Set
	late := predict(t, w, &set, advice(0, 1))
	for range 10 {
		learn(t, w, set, predict(t, w, &set, advice(0, 1)), 1)
	}
	require.Equal(t, 0.25, learn(t, w, set, late, 1))
	require.InDelta(t, 1/(1+math.Exp(eta*11)), set.At(0).NamedWeights()["a"], 1e-12)
}

func TestRefusedAdviceMakesNoLearner(t *testing.T) {
	bad := advice(0, 1)
	bad.Forecasts[1].Datum = input.Datum{Shape: input.Text, Text: []byte("high")}
	var set learner.Set
	_, _, fault := set.Accept(hedge(t), &learner.Advice{}, bad)
	require.Equal(t, input.InvalidField, fault.Reason)
	require.Empty(t, set)
}
