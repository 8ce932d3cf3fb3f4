package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnchorsMeanWhatIsWrittenOut(t *testing.T) {
	const hedge, bandit = "kind: ensemble, rule: hedge, eta: ", "kind: bandit, arms: [x, y], "
	for _, c := range []struct{ name, anchored, plain string }{
		{
			"a name used again",
			"a: {" + hedge + "&e 0.1}\n  b: {" + hedge + "*e}\n  c: {" + hedge + "&e 5}\n  d: {" + hedge + "*e}",
			"a: {" + hedge + "0.1}\n  b: {" + hedge + "0.1}\n  c: {" + hedge + "5}\n  d: {" + hedge + "5}",
		},
		{
			"on one line",
			"{a: {" + hedge + "&e 0.1}, b: {" + hedge + "*e}, c: {" + hedge + "&e 5}}",
			"{a: {" + hedge + "0.1}, b: {" + hedge + "0.1}, c: {" + hedge + "5}}",
		},
		{
			"in a block that is merged later",
			"a: {" + hedge + "&e 0.1}\n  b: &b {" + hedge + "*e}\n  c: {" + hedge + "&e 5}\n  d: {<<: *b}",
			"a: {" + hedge + "0.1}\n  b: {" + hedge + "0.1}\n  c: {" + hedge + "5}\n  d: {" + hedge + "0.1}",
		},
		{
			"a listed prior",
			"a: {" + bandit + "prior: &p [3, 1]}\n  b: {" + bandit + "prior: *p}",
			"a: {" + bandit + "prior: {x: 3, y: 1}}\n  b: {" + bandit + "prior: {x: 3, y: 1}}",
		},
		{
			"a merged prior",
			"a: &a {" + bandit + "prior: [3, 1]}\n  b: {<<: *a}\n  c: {<<: [*a], prior: {x: 1, y: 2}}",
			"a: {" + bandit + "prior: [3, 1]}\n  b: {" + bandit + "prior: [3, 1]}\n  c: {" + bandit + "prior: [1, 2]}",
		},
		{
			"nested fields",
			"a: {kind: ensemble, fields: {value: y, advice: &f {gam: g}}}",
			"a: {kind: ensemble, fields: {value: y, advice.gam: g}}",
		},
	} {
		assert.Equal(t, mustParse(t, "models:\n  "+c.plain).Models, mustParse(t, "models:\n  "+c.anchored).Models, c.name)
	}
}
