package check_test

import (
	"context"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weighvane/weighvane/internal/service"
	"github.com/weighvane/weighvane/internal/tools/check"
	"github.com/weighvane/weighvane/stream"
)

func (s *site) awaitMember() {
	_, err := s.kafka.Fake.WaitGroupStable(s.Context(), s.Settings.Kafka.Group, 1)
	require.NoError(s, err)
}

func TestPartitionsThatHaveAnOwnerButStandStillFail(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.store()
	s.produce("1", by(stream.Murmur2, 4))
	s.kafka.Client(s, kgo.ConsumerGroup(s.Settings.Kafka.Group), kgo.ConsumeTopics(s.Settings.Kafka.Topics.Events), kgo.Balancers(kgo.RangeBalancer()))
	s.awaitMember()
	report := check.Run(t.Context(), s.Options)
	assert.Error(t, report.Err())
	assert.Contains(t, report.String(), "partitions [0 1 2 3] of weighvane.events have records to apply, but have saved nothing")
}

func TestABacklogThatIsBeingAppliedPasses(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Settings.HTTP.Listen = "127.0.0.1:0"
	s.Logger = slog.New(slog.DiscardHandler)
	running, err := service.Open(s.Options, "", "test")
	require.NoError(t, err)
	defer running.Close()
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- running.Run(ctx) }()
	s.awaitMember()
	for range 3 {
		s.produce("1", by(stream.Murmur2, 4))
		assert.Empty(t, problems(check.Run(t.Context(), s.Options)))
	}
	stop()
	assert.NoError(t, <-ended)
}
