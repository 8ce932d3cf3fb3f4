package backtest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/model"
)

func TestWarnings(t *testing.T) {
	for text, want := range map[string]string{
		"time,outcome,a\n2026-02-01,1,2\n2026-01-01,1,2\n": "oldest first",
		"time,outcome,a\n10,1,2\n9,1,2\n":                  "oldest first",
		"key,outcome,a\nParis,1,2\nparis.,1,2\n":           `"Paris" and "paris."`,
		"key,outcome,a\n\u00e9,1,2\ne\u0301,1,2\n":         "look alike",
		"outcome,a,b,code\n10,11,8,5001\n10,9,12,5002\n":   `column "code"`,
	} {
		warnings := run(t, text, Options{}).Warnings
		require.Len(t, warnings, 1, text)
		assert.Contains(t, warnings[0], want)
	}
	assert.Empty(t, run(t, "time,key,outcome,a,b\n9,x,1,2,5\n10,x,1,2,5\n1,y,1,2,5\n", Options{}).Warnings)
}

func TestSettingsThatNeedAClockChangeNoResult(t *testing.T) {
	const text = "ds,cutoff,y,a,b\n2,1,1,1,3\n3,1,2,2,5\n3,2,2,2,4\n4,2,,1,3\n4,3,,1,2\n5,3,1,1,4\n5,4,1,1,3\n"
	plain := run(t, text, Options{})
	var options Options
	options.Model.Settle = model.Duration(72 * time.Hour)
	options.Model.PredictWhen = &model.PredictWhen{Experts: 3, After: model.Duration(time.Minute)}
	options.Model.DefaultOutcome = "0"
	result := run(t, text, options)
	assert.Equal(t, plain.RMSE, result.RMSE)
	require.Len(t, result.Warnings, 2)
	assert.Contains(t, result.Warnings[0], "each outcome 3d later")
	assert.Contains(t, result.Warnings[1], "write 0 in the rows")
	assert.Contains(t, result.Settings, "settle: 3d")
}

func TestPrintedSettingsLeaveOutWhatNoFileMaySet(t *testing.T) {
	const text = "y,a,b\n1,1,3\n2,2,5\n"
	derived := Options{Model: model.Settings{Default: true, Sourced: true}}
	assert.Equal(t, run(t, text, Options{}).Settings, run(t, text, derived).Settings)
}
