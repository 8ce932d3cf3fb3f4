package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/internal/tools/check"
	"github.com/weighvane/weighvane/stream"
)

func (s *site) useSources(block string) {
	settings, err := config.Parse("w.yaml", []byte("models: {load: {kind: ensemble}}\n"+block), config.Flags{})
	require.NoError(s, err)
	s.Settings.Models, s.Settings.Sources = settings.Models, settings.Sources
}

func TestASourceIsProposedAndItsRecordsAreShown(t *testing.T) {
	t.Parallel()
	s := newSite(t, kfake.SeedTopics(2, "ml.forecasts"))
	const record = `{"meter":17.0,"target_time":"2026-01-05 11:00+01:00","model_name":"gam","yhat":101}`
	const event = `{"model":"load","type":"advice","key":"17","id":"2026-01-05T10:00:00Z","advice":{"gam":101}}`
	require.NoError(t, s.kafka.Client(s).ProduceSync(t.Context(), &kgo.Record{Topic: "ml.forecasts", Value: []byte(record)}).FirstErr())

	s.useSources("")
	proposal := check.Propose(t.Context(), s.Options, "ml.forecasts").Findings[0].Detail
	s.useSources(strings.Split(proposal, "\n\n")[1])
	report := check.Run(t.Context(), s.Options)
	assert.Empty(t, problems(report))
	assert.Contains(t, report.String(), "record "+record)
	assert.Contains(t, report.String(), "event "+event)
	assert.Nil(t, s.kafka.Fake.GroupInfo("weighvane.source.forecasts"))

	for block, want := range map[string]string{
		"topic: ml.forecast":                          "failure .*the topic ml.forecast does not exist",
		"topic: ml.forecasts, fields: {key: station}": "failure .*1 of the last 1 records would be rejected .*nothing at station",
		"topic: ml.forecasts, where: 'yhat > 200'":    "warning .*all of the last 1 records would be skipped",
	} {
		s.useSources(fmt.Sprintf("sources: {s: {%s}}", block))
		assert.Regexp(t, want, check.Run(t.Context(), s.Options).String())
	}
}

func TestKafkaKeysInQuotesAreNamed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for i := range 10 {
		key := fmt.Appendf(nil, `"s%d"`, i)
		record := &kgo.Record{Topic: "weighvane.events", Partition: int32(stream.Murmur2.Partition(key, 4)), Key: key, Value: fmt.Appendf(nil, `{"key":%s,"value":1}`, key)}
		require.NoError(t, s.kafka.Client(s).ProduceSync(t.Context(), record).FirstErr())
	}
	assert.Regexp(t, `wrong_partition; .*with the quotes.*\s+Remedy: .*read it as a source`, check.Run(t.Context(), s.Options).String())
}
