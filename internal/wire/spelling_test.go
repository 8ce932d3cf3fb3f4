package wire

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOneNumberIsOneName(t *testing.T) {
	for want, spellings := range map[string][]string{
		"42": {"42", "42.0", "42.000", "4.2e1", "420E-1"}, "0": {"0", "-0", "-0.0", "0e5"}, "100": {"100", "100.0", "1e2", "1e+02"},
		"-0.05": {"-0.050", "-5e-2"}, "12345678901234567891": {"12345678901234567891.0"}, "1e999999999": {"1e999999999"},
	} {
		for _, spelling := range spellings {
			assert.Equal(t, want, string(NumberName([]byte(spelling))), spelling)
		}
	}
}

func TestPaths(t *testing.T) {
	for _, text := range []string{`a.0['b.c']`, `$.a[0]["b.c"]`, `$['a'][0].['b.c']`, `["a"].0["b.c"]`} {
		assert.Equal(t, []string{"a", "0", "b.c"}, ParsePath(text), text)
	}
	for _, text := range []string{"", "a..b", "a.", ".a", "a[", "a['b'", "a[]", "$."} {
		assert.Nil(t, ParsePath(text), text)
	}
	for _, path := range [][]string{{"a b", "c"}, {"it's", "x.y"}, {"$", "a"}, {"a[0]"}} {
		assert.Equal(t, path, ParsePath(FormatPath(path)))
	}
}
