package config_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/stream"
)

func parse(text string) (*config.Settings, error) {
	return config.Parse("w.yaml", []byte(text), config.Flags{})
}

func mustParse(t require.TestingT, text string) *config.Settings {
	settings, err := parse(text)
	require.NoError(t, err)
	return settings
}

const sample = `# A comment with ${UNSET} in it.
kafka:
  brokers: [one:9092, "two:9092"]
  partitioner: crc32
  session_timeout: 10s
  topics: {events: readings}
  sasl: {mechanism: plain, username: me, password: 0123}
  tls: true
redis:
  url: redis://localhost:6379/0
memory: 1.5GiB
log: {level: DEBUG, format: json}
models:
  demand: &base
    kind: series
    window: 2d
    publish: []
    experts:
      weekly: {kind: seasonal, period: 7}
  copy:
    <<: *base
    window: 1h
    max_rounds: 1e6
    shadows:
      mlpol:
  button:
    kind: bandit
    arms: [1.0, no, café]
    floor: 1e-2
`

func TestSettingsAreReadAsWritten(t *testing.T) {
	s := mustParse(t, sample)
	assert.Equal(t, config.Kafka{
		Brokers: []string{"one:9092", "two:9092"}, Group: "weighvane", Partitioner: stream.CRC32, CreateTopics: true,
		Topics:         config.Topics{Events: "readings", Predictions: "weighvane.predictions", Scores: "weighvane.scores", Rejected: "weighvane.rejected"},
		SessionTimeout: model.Duration(10 * time.Second), TLS: config.TLS{Enabled: true},
		SASL: config.SASL{Mechanism: "plain", Username: "me", Password: "0123"},
	}, s.Kafka)
	assert.EqualValues(t, 3<<29, s.Memory)
	assert.EqualValues(t, slog.LevelDebug, s.Log.Level)
	weekly := map[string]model.Expert{"weekly": {Kind: "seasonal", Period: new(7)}}
	assert.Equal(t, model.Models{
		"demand": {Kind: model.Series, Window: new(model.Duration(48 * time.Hour)), Publish: &[]string{}, Experts: weekly},
		"copy": {
			Kind: model.Series, Window: new(model.Duration(time.Hour)), Publish: &[]string{}, Experts: weekly,
			MaxRounds: new(1_000_000), Shadows: model.Shadows{"mlpol": {}},
		},
		"button": {Kind: model.Bandit, Arms: []string{"1.0", "no", "café"}, Floor: new(0.01)},
	}, s.Models)
}

func TestNoSettingsGiveTwoModelsOnTheEmbeddedParts(t *testing.T) {
	for _, text := range []string{"", "# nothing\n", "---\n", "kafka:\nmodels:\n", "%YAML 1.2\n---\nlog: {}\n"} {
		s := mustParse(t, text)
		assert.Equal(t, model.Models{"default": {Kind: model.Series}, "ensemble": {Kind: model.Ensemble}}, s.Models, text)
		assert.True(t, s.Kafka.Embedded() && s.Redis.Embedded())
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"bom": "\ufeff" + sample, "utf-16": utf16, "crlf": strings.ReplaceAll(sample, "\n", "\r\n"),
		"latin-1 comment": "# caf\xe9\n" + sample, "no last line end": strings.TrimSpace(sample),
	} {
		file := filepath.Join(t.TempDir(), "w.yaml")
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		s, err := config.Load(file, config.Flags{})
		require.NoError(t, err, name)
		assert.Equal(t, mustParse(t, sample).Models, s.Models, name)
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	t.Setenv("EMPTY", "")
	const model = "models:\n  m:\n    kind: series\n"
	for text, want := range map[string]string{
		"kafak: {}":                                       "w.yaml:1: kafak: is not a setting: did you mean kafka?",
		model + "    halfLife: 5":                         "w.yaml:4: models.m.halfLife: is not a setting: did you mean half_life?",
		model + "    period: 7":                           "w.yaml:4: models.m.period: is not a setting here: it belongs under models.NAME.experts.NAME",
		"http:\n  port: 80":                               "w.yaml:2: http.port: is not a setting: use hosts, insecure, listen, tokens",
		model + "    kind: bandit":                        "w.yaml:4: models.m.kind: is already set on line 3",
		model + "    eta: 0,5":                            `w.yaml:4: models.m.eta: "0,5" is not a number, such as 0.5`,
		model + "    eta: .nan":                           "is not a number",
		model + "    eta:":                                "w.yaml:4: models.m.eta: has no value",
		model + "    seed: 1.5":                           "is not a whole number",
		model + "    window: 60":                          `w.yaml:4: models.m.window: "60" is not a duration`,
		model + "    range: 5":                            "w.yaml:4: models.m.range: must be a list",
		model + "    redis_view: maybe":                   "is not true or false",
		model + "\n    floor: 0.1":                        "w.yaml:5: models.m.floor: does not apply to a model of kind series",
		model + "    experts:\n      w: {kind: seasonal}": "w.yaml:5: models.m.experts.w.period: is required",
		model + "    fields:\n      vale: x":              "w.yaml:5: models.m.fields.vale: is not one of",
		"models:\n  a.b:\n    rule: auto":                 "w.yaml:2: models.a.b.kind: is required",
		"models:\n\tm: {kind: series}":                    "w.yaml:2: is indented with a tab",
		"models: {m: {kind: caf\xe9}}":                    "save it as UTF-8",
		"log: {}\n---\nlog: {}":                           "w.yaml:3: starts a second document",
		"log: {}\nhttp: [a":                               "w.yaml:2: is not valid YAML",
		"log:\n  level:\u00a0warn":                        "w.yaml:2: has a non-breaking space",
		"- a":                                             "w.yaml: must be a block",
		"log: &a {<<: *a}":                                "<< must refer to another block",
		"log: " + strings.Repeat("[", 9999):               "nests brackets",
		"memory: 512":                                     "is not a size such as 512MiB",
		"log: {level: loud}":                              "is not debug, info, warn or error",
		"kafka:\n  brokers: [localhost]":                  "w.yaml:2: kafka.brokers: the broker address",
		"kafka:\n  brokers: ${EMPTY}":                     "w.yaml:2: kafka.brokers: is empty",
		"kafka:\n  tls: true":                             "w.yaml:2: kafka.tls: needs kafka.brokers",
		"kafka:\n  compression: zip":                      "w.yaml:2: kafka.compression:",
		"kafka:\n  partitioner: random":                   "w.yaml:2: kafka.partitioner:",
		"kafka: {partitions: 3, create_topics: no}":       "contradicts create_topics",
		"kafka:\n  topics: {scores: weighvane.events}":    "w.yaml:2: kafka.topics.scores: is the same as kafka.topics.events",
		"redis:\n  url: ${EMPTY}":                         "w.yaml:1: redis: needs url",
		"redis:\n  sentinels: [a:1]":                      "w.yaml:1: redis: the Sentinel addresses and the master name",
		"redis:\n  url: ${NOT_SET_HERE}":                  "w.yaml:2: redis.url: the environment variable NOT_SET_HERE is not set",
		"redis:\n  url: ${A:-b}":                          "w.yaml:2: redis.url: write ${NAME}",
		"http:\n  listen: 8080":                           "w.yaml:2: http.listen:",
		"http:\n  listen: 0.0.0.0:8080":                   "w.yaml:2: http.listen: other machines can reach",
		"http:\n  tokens: {read: '${EMPTY}'}":             "w.yaml:2: http.tokens.read: is empty",
		"http: {insecure: true, tokens: {read: x}}":       "contradicts http.tokens",
		"metrics:\n  keys:\n    load: [a]":                "w.yaml:3: metrics.keys.load: is not a model: use default, ensemble",
	} {
		_, err := parse(text)
		assert.ErrorContains(t, err, want, "%.80s", text)
	}
}

func TestFlagsReplaceTheFile(t *testing.T) {
	s, err := config.Parse("w.yaml", []byte(sample), config.Flags{Listen: "localhost:1", Brokers: []string{"three:9092"}})
	require.NoError(t, err)
	assert.Equal(t, "localhost:1", s.HTTP.Listen)
	assert.EqualValues(t, []string{"three:9092"}, s.Kafka.Brokers)
	_, err = config.Load("", config.Flags{Listen: "8080"})
	assert.ErrorContains(t, err, `--listen: "8080" is not of the form host:port`)
}

func TestTheEnvironmentFillsValues(t *testing.T) {
	t.Setenv("HOST", "one")
	t.Setenv("BOTH", "a:1, b:2")
	t.Setenv("ETA", "0.25")
	s := mustParse(t, "kafka: {brokers: [${HOST}:9092], group: $${HOST}-$HOST}\nredis: {cluster: ${BOTH}}\n"+
		"models: {m: {kind: series, rule: hedge, eta: ${ETA}}}")
	assert.EqualValues(t, []string{"one:9092"}, s.Kafka.Brokers)
	assert.Equal(t, "${HOST}-$HOST", s.Kafka.Group)
	assert.EqualValues(t, []string{"a:1", "b:2"}, s.Redis.Cluster)
	assert.Equal(t, new(0.25), s.Models["m"].Eta)
}

// awkward draws text full of what YAML gives a meaning.
var awkward = rapid.StringOfN(rapid.RuneFrom([]rune("a1 \n\t:,#-?&*!|>'\"%@`[]{}$\\=")), 0, 4, -1)

func TestTheEnvironmentNeverChangesTheStructure(t *testing.T) {
	t.Setenv("SECRET", "")
	rapid.Check(t, func(t *rapid.T) {
		secret := awkward.Draw(t, "start") + "${SECRET}\nmemory: 1GiB"
		require.NoError(t, os.Setenv("SECRET", secret))
		s := mustParse(t, "redis: {url: 'redis://host', password: ${SECRET}}")
		require.Equal(t, secret, s.Redis.Password)
		require.Equal(t, config.Default().Memory, s.Memory)
	})
}

func TestErrorsNeverRepeatASecret(t *testing.T) {
	places := []string{
		"redis:\n  url: redis://host\n  password: SECRET\n  bogus: 1", "redis:\n  url: redis://me:SECRET@host:x/y",
		"redis:\n  url: redis://host\n  password:SECRET", "redis: SECRET", "http:\n  tokens: SECRET",
		"kafka: {brokers: [a:1], sasl: {mechanism: md5, username: me, password:SECRET}}", "redis:\n  password: 'SECRET\n  url: x",
	}
	rapid.Check(t, func(t *rapid.T) {
		secret := strings.ReplaceAll(awkward.Draw(t, "start"), "\n", "") + "hunter2"
		for _, place := range places {
			if _, err := parse(strings.ReplaceAll(place, "SECRET", secret)); err != nil {
				require.NotContains(t, err.Error(), "hunter2", place)
			}
		}
	})
}

func TestCertificatesAreFoundBesideTheSettings(t *testing.T) {
	certificate := testenv.NewCertificate(t)
	name, key := filepath.Base(certificate.CertFile), certificate.KeyFile
	text := "kafka:\n  brokers: [a:1]\n  tls: {ca_file: " + name + ", cert_file: " + name + ", key_file: '" + key + "', server_name: b}\n" +
		"redis:\n  url: redis://a\n  tls:\n    ca_file: missing.pem"
	s, err := config.Parse(filepath.Join(filepath.Dir(certificate.CertFile), "w.yaml"), []byte(text), config.Flags{})
	require.NoError(t, err)
	kafka, err := s.StreamConfig()
	require.NoError(t, err)
	assert.Equal(t, "b", kafka.TLS.ServerName)
	assert.Equal(t, certificate.Config().Certificates[0].Certificate, kafka.TLS.Certificates[0].Certificate)
	assert.True(t, kafka.TLS.RootCAs.Equal(certificate.Config().RootCAs))
	_, err = s.RedisConfig()
	assert.ErrorContains(t, err, "w.yaml:7: redis.tls.ca_file: open ")
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parse(text); err != nil {
			require.True(t, strings.HasPrefix(err.Error(), "w.yaml:"), err)
		}
	})
}
