package engine

import (
	"github.com/weighvane/weighvane/internal/engine/learner"
)

func (k *keyState) subject(id []byte, horizon int) Subject {
	return Subject{Model: k.shard.model.Name, Key: k.text(), ID: id, Horizon: horizon}
}

// publishPrediction hands a prediction to the sink.
func (k *keyState) publishPrediction(p *learner.Prediction, id []byte) {
	s := k.shard
	out := &s.prediction
	*out = Prediction{
		Subject:   k.subject(id, p.Horizon),
		Value:     p.Value(s.workspace),
		Forecasts: PerExpert{Names: p.Roster.Names, Columns: p.Width, Values: p.Forecasts, Awake: p.Awake},
	}
	out.Correction, out.Corrected = p.Correction()
	out.Intervals = p.Intervals()
	out.Choice, out.P = p.Drawn()
	if s.model.Publishes.Weights {
		out.Weights = PerExpert{Names: p.Roster.Names, Columns: max(len(s.model.Objectives), 1), Values: p.Weights(s.workspace)}
	}
	s.sink.Prediction(out)
}

// publishScore hands the score of a forecast to the sink.
func (k *keyState) publishScore(p *learner.Prediction, id []byte, score *learner.Score, defaulted bool) {
	s := k.shard
	out := &s.score
	*out = Score{Subject: k.subject(id, p.Horizon), Prediction: p.Value(s.workspace), Outcome: score.Outcome, Loss: score.Loss, HasLoss: true}
	out.Defaulted = defaulted
	out.MixLoss, out.CorrectedLoss, out.Intervals = score.MixLoss, score.CorrectedLoss, p.Intervals()
	out.Choice, out.P = p.Drawn()
	if s.model.Publishes.Losses {
		out.Losses = PerExpert{Names: p.Roster.Names, Columns: len(s.model.Objectives), Values: score.LossVector(s.workspace), Awake: p.Awake}
	}
	s.sink.Score(out)
}
