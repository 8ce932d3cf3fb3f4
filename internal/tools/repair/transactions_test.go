package repair_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weighvane/weighvane/internal/service/runner"
)

func (w *world) transact(end kgo.TransactionEndTry, events []event) {
	producer := w.kafka.Client(w, kgo.TransactionalID("producer"))
	require.NoError(w, producer.BeginTransaction())
	var records []*kgo.Record
	for _, e := range events {
		r := e.record()
		records = append(records, &kgo.Record{Topic: w.Group.Topic, Key: r.Key, Value: r.Value, Timestamp: r.Time})
	}
	require.NoError(w, producer.ProduceSync(w.Context(), records...).FirstErr())
	require.NoError(w, producer.EndTransaction(w.Context(), end))
}

func TestALogOfTransactionsIsLearnedRebuiltAndRecognized(t *testing.T) {
	t.Parallel()
	w, events := newWorld(t, fileStore(t), 1), traffic(21, 120)
	twin := newTwin(t, w.Models)
	for _, committed := range [][]event{events[:60], events[60:]} {
		w.transact(kgo.TryCommit, committed)
		w.transact(kgo.TryAbort, traffic(22, 30))
		require.Equal(t, twin.apply(committed...), w.answer())
	}

	must(rebuild(w))(t)
	assert.Empty(t, w.diagnose())
	w.recreate(1)
	w.send(traffic(23, 300)...)
	stop := w.run()
	require.NotNil(t, stop, "the rebuild found the last record behind the markers")
	assert.Equal(t, runner.LogReplaced, stop.Cause)
}
