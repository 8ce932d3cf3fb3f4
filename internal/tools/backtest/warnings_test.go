package backtest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
