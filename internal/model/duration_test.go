package model_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/model"
)

func TestDurationsAcceptDays(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"7d": 168 * time.Hour, "1d12h": 36 * time.Hour, "0.5d": 12 * time.Hour, "90s": 90 * time.Second, "250ms": time.Second / 4, "0": 0,
	} {
		var read, reread model.Duration
		require.NoError(t, read.UnmarshalText([]byte(text)))
		require.Equal(t, want, time.Duration(read))
		require.NoError(t, reread.UnmarshalText([]byte(read.String())))
		require.Equal(t, read, reread)
	}
	for _, text := range []string{"", "7", "d", "-1h", "1d-1h", "12h1d", "1 day", "99999d"} {
		require.ErrorContains(t, new(model.Duration).UnmarshalText([]byte(text)), "is not a duration", text)
	}
}
