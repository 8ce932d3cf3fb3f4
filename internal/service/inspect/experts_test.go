package inspect

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weighvane/weighvane/internal/engine"
)

func TestOnlyExpertsThatStoppedLatelyAreNews(t *testing.T) {
	const hour, now = 3_600_000, 1000 * 3_600_000
	summary := engine.ModelSummary{Totals: engine.Totals{LearnedAt: now}, Switches: engine.Switches{Retired: []string{"retired"}}}
	summary.Activity.Experts = []engine.ExpertTotals{
		{Name: "gone", SeenAt: now - 49*hour}, {Name: "present", SeenAt: now - hour/2},
		{Name: "retired", SeenAt: now - 2*hour}, {Name: "stopped", SeenAt: now - 2*hour},
	}
	assert.Equal(t, []string{"stopped"}, newlySilent(&summary))
}
