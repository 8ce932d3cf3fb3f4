package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const twoModels = "models: {load: {kind: ensemble}, demand: {kind: series}}\n"

func TestTheDefaultModelAndSourcesAreMarkedInTheModels(t *testing.T) {
	settings := mustParse(t, twoModels+"default_model: load\nsources: {s: {topic: t}}")
	assert.Equal(t, "load", settings.Models.Fallback())
	assert.Equal(t, []string{"load"}, settings.Sources["s"].Models)
	assert.True(t, settings.Models["load"].Sourced)
	assert.False(t, settings.Models["demand"].Sourced)
}

func TestWrongSourcesAreNamedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		twoModels + "default_model: laod":                                   `w.yaml:2: default_model: "laod" is not one of demand, load`,
		twoModels + "sources: {s: {topic: t}}":                              "w.yaml:2: sources.s.models: is required",
		"sources: {s: {topic: t, format: avro}}":                            "sources.s.format: avro needs schema_registry.url",
		"sources: {s: {topic: weighvane.rejected}}":                         "sources.s.topic: is the same as kafka.topics.rejected",
		"schema_registry: {url: 'localhost:8081'}":                          "schema_registry.url: must start with http://",
		"schema_registry: {url: 'http://me:secret@localhost'}":              "schema_registry.url: must hold no login",
		"models: {load: {kind: ensemble, default: true}}":                   "models.load.default: is not a setting",
		"models: {load: {kind: ensemble, predict_when: {after: 1d, n: 2}}}": "models.load.predict_when.n: is not a setting",
	} {
		_, err := parse(text)
		assert.ErrorContains(t, err, want)
	}
}

func TestAddingAModelWarnsOfEventsThatNameNone(t *testing.T) {
	earlier := mustParse(t, "models: {load: {kind: ensemble}}").Models
	assert.Contains(t, mustParse(t, twoModels).LostDefault(earlier), "have gone to load, and will now be rejected as unknown_model")
	assert.Contains(t, mustParse(t, "models: {load: {kind: ensemble}, default: {kind: series}}").LostDefault(earlier), "will now go to default")
	assert.Empty(t, mustParse(t, twoModels+"default_model: load").LostDefault(earlier))
	assert.Empty(t, mustParse(t, twoModels).LostDefault(mustParse(t, twoModels).Models))
}
