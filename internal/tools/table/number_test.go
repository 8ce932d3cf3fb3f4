package table

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestNumbersAreThoseOfStrconv(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`-?[0-9]{1,9}(\.[0-9]{1,12})?(e-?[0-9]{1,2})?`).Draw(t, "number")
		want, err := strconv.ParseFloat(text, 64)
		require.NoError(t, err)
		if got, ok := plainNumber(text, '.'); ok {
			require.Equal(t, want, got)
		}
		got, _, err := parseNumber(strings.ReplaceAll(text, ".", ","), comma)
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}

func TestNearNumbersAreRefused(t *testing.T) {
	for _, cell := range []string{"-", ".", "1.2.3", "24.11.2019", "1 2", "1,23.4", "0x10", "1_000", "--1", "1e", "e5", "$", "12:30", "#DIV/0!"} {
		_, plain := plainNumber(cell, '.')
		_, _, err := parseNumber(cell, point)
		assert.False(t, plain, cell)
		assert.ErrorIs(t, err, errNotNumber, cell)
	}
}

func TestAnyTextIsReadOrRefused(t *testing.T) {
	piece := rapid.SampledFrom([]string{"outcome", "time", "tau", "a", ",", ";", "\t", "\n", "\r", `"`, "1", "0.5", " ", "sep=", "\xff"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(piece, 0, 40).Draw(t, "text"), "")
		if _, err := describe(text, ForecastOptions{OptionalOutcome: true}); err != nil {
			require.ErrorContains(t, err, "standard input")
		}
	})
}
