package check_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/tools/check"
)

func TestAKeyForEachUserIsFoundWithoutTheStore(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Settings.Models = model.Models{"button": {Kind: model.Bandit, Arms: []string{"a", "b"}}}
	var records []*kgo.Record
	for user := range 40 {
		key := fmt.Append(nil, "user", user)
		records = append(records, &kgo.Record{
			Topic: s.Settings.Kafka.Topics.Events, Partition: int32(s.Settings.Kafka.Partitioner.Partition(key, 4)),
			Key: key, Value: fmt.Appendf(nil, `{"type":"predict","key":%q,"id":1}`, key),
		})
	}
	require.NoError(t, s.kafka.Client(s).ProduceSync(t.Context(), records...).FirstErr())
	s.redis.Kill()
	assert.Contains(t, check.Run(t.Context(), s.Options).String(), "model button seems to have a key for each user: 40 keys")
}
