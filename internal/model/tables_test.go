package model

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestKindsListOnlyRealSettings(t *testing.T) {
	for _, row := range kinds {
		require.Subset(t, settingNames[Settings](), row.settings, row.Kind)
	}
}

func TestAnUnknownKindIsRefused(t *testing.T) {
	require.Zero(t, Kind("ensamble").Traits())
	require.EqualError(t, Models{"m": {Kind: "ensamble"}}.Check(), `m.kind: "ensamble" is not series, ensemble or bandit`)
}

func TestASettingOfAnotherKindIsRefused(t *testing.T) {
	err := Models{"m": {Kind: Ensemble, Arms: []string{"a", "b"}}}.Check()
	require.Equal(t, &SettingError{Path: []string{"m", "arms"}, Reason: "does not apply to a model of kind ensemble"}, err)
}

func TestEveryLossCompiles(t *testing.T) {
	for _, name := range LossNames() {
		settings := Settings{Kind: Ensemble, Loss: name}
		if name == Pinball {
			settings.Quantiles = []float64{0.1, 0.9}
		}
		compiled, err := Models{"m": settings}.Compile()
		require.NoError(t, err)
		require.Equal(t, name, compiled[0].Loss.Name)
		require.Len(t, compiled[0].Objectives, max(len(settings.Quantiles), 1))
	}
}

func TestAKeyDecidesItsPartitionAndElseTheModelDoes(t *testing.T) {
	require.Equal(t, "north", KafkaKey("load", "north"))
	require.Equal(t, []byte("load"), KafkaKey([]byte("load"), nil))
}
