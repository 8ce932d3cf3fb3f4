package metrics

import (
	"slices"

	"github.com/weighvane/weighvane/internal/engine/learner"
)

var (
	armRewardDesc   = describeLearner("weighvane_arm_mean_reward", "An arm's estimated reward per trial.", "expert")
	armLiftDesc     = describeLearner("weighvane_arm_lift", "An arm's rate less the baseline's, and the ends of its interval.", "expert", "part")
	armShipDesc     = describeLearner("weighvane_arm_ship", "1 for the arm that the verdict says to ship, and 0 for the others.", "expert")
	sampleRatioDesc = describeLearner("weighvane_learner_sample_ratio_warning", "1 if a bandit's trials do not fit the probabilities they were drawn with.")
)

// experiment writes the results of the arms that are shown, and of the one to ship.
func (out scrape) experiment(view *learner.ExperimentView, shown []string, model, key, horizon string) {
	out.flag(sampleRatioDesc, view.SampleRatioWarning, model, key, horizon)
	for _, arm := range view.Arms {
		ship := view.Verdict.Ship != nil && *view.Verdict.Ship == arm.Arm
		if !ship && !slices.Contains(shown, arm.Arm) {
			continue
		}
		out.gauge(armRewardDesc, arm.Rate, model, key, horizon, arm.Arm)
		out.flag(armShipDesc, ship, model, key, horizon, arm.Arm)
		out.gauge(armLiftDesc, arm.Lift.Value, model, key, horizon, arm.Arm, "value")
		out.gauge(armLiftDesc, arm.Lift.Low, model, key, horizon, arm.Arm, "low")
		out.gauge(armLiftDesc, arm.Lift.High, model, key, horizon, arm.Arm, "high")
	}
}
