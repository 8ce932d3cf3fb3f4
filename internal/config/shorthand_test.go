package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestShorthandsMeanTheLongForm(t *testing.T) {
	for short, long := range map[string]string{
		"kind: ensemble, shadows: boa":          "kind: ensemble, shadows: {boa: {}}",
		"kind: ensemble, shadows: [boa, mlpol]": "kind: ensemble, shadows: {boa: {}, mlpol: {}}",
		"kind: ensemble, shadows: {old: boa}":   "kind: ensemble, shadows: {old: {rule: boa}}",
		"kind: ensemble, shadows: [{rule: hedge, eta: 1}, {rule: hedge, eta: 2}, {name: old, rule: boa}]": "kind: ensemble, " +
			"shadows: {hedge: {eta: 1}, hedge_2: {rule: hedge, eta: 2}, old: {rule: boa}}",
		"kind: series, experts: {naive: last}":                     "kind: series, experts: {naive: {kind: last}}",
		"kind: ensemble, fields: {value: y, advice: {gam: p.gam}}": "kind: ensemble, fields: {value: y, advice.gam: p.gam}",
		"kind: bandit, prior: [0.9, 0.1], arms: [b, a]":            "kind: bandit, arms: [b, a], prior: {a: 0.1, b: 0.9}",
		"kind: bandit, arms: [a, b], sticky: off":                  "kind: bandit, arms: [a, b]",
	} {
		assert.Equal(t, mustParse(t, "models: {m: {"+long+"}}").Models, mustParse(t, "models: {m: {"+short+"}}").Models, short)
	}
}

func TestMistakesInShorthandsNameTheirLine(t *testing.T) {
	_, err := parse("models:\n  m:\n    kind: ensemble\n    prior: [0.9, 0.1]\n")
	assert.ErrorContains(t, err, "w.yaml:4: models.m.prior: give weights by name")
	_, err = parse("models:\n  m:\n    kind: ensemble\n    shadows:\n      - boa\n      - best\n")
	assert.ErrorContains(t, err, "w.yaml:6: models.m.shadows.best.rule")
}
