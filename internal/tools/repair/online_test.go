package repair_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/tools/repair"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

func TestAMistypedRepairCanBeCorrectedAtOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fileStore(t), 1)
	w.Models = model.Models{"load": {Kind: model.Ensemble}}
	w.send(rounds("load", 50)...)
	require.Nil(t, w.run(func() {
		rebuild := func(offsets string) error {
			what := admin.Repair{Op: admin.Rebuild, Model: "load", Skip: []admin.Stretch{must(admin.ParseOffsets(offsets))(t)}}
			_, err := repair.Online{Log: w.Kafka, Group: w.Group, Logger: w.Logger}.Repair(t.Context(), what)
			return err
		}
		assert.ErrorContains(t, rebuild("1000..1900"), "no event to leave out")
		assert.NoError(t, rebuild("10..19"))
	}))
	assert.EqualValues(t, 40, w.learner("load", "k").Rounds)
}

// doubtingStore stores the first checkpoint that has a certain entry, and then ends the session with an error.
type doubtingStore struct {
	state.Store
	entry   string
	doubted atomic.Bool
}

type doubtingLease struct {
	state.Lease
	store *doubtingStore
}

func (s *doubtingStore) Acquire(ctx context.Context, partition int) (state.Lease, error) {
	lease, err := s.Store.Acquire(ctx, partition)
	return doubtingLease{lease, s}, err
}

func (l doubtingLease) Commit(ctx context.Context, checkpoint *state.Checkpoint) error {
	err := l.Lease.Commit(ctx, checkpoint)
	if slices.ContainsFunc(checkpoint.Put, func(e state.Entry) bool { return e.Name == l.store.entry }) && !l.store.doubted.Swap(true) {
		return state.ErrRolledBack
	}
	return err
}

func TestAnOnlineResetForgetsWhatAFailedSessionHadStored(t *testing.T) {
	t.Parallel()
	store := &doubtingStore{Store: fileStore(t), entry: "k:load:k"}
	w := newWorld(t, store, 1)
	what := &admin.Repair{ID: "one", Op: admin.Reset, Model: "load"}
	askUntil := func(request, reply admin.Type) {
		require.Eventually(t, func() (replied bool) {
			record := admin.Record{Type: request, Repair: what}
			require.NoError(t, w.Kafka.Publish(t.Context(), w.Group.Topic, 0, []stream.Record{record.Encode(w.Group.Name)}))
			_, end, err := w.Kafka.Offsets(t.Context(), w.Group.Topic, 0)
			require.NoError(t, err)
			require.NoError(t, w.Read(t.Context(), w.Group.Topic, 0, 0, end, func(records []stream.Record) error {
				replied = replied || slices.ContainsFunc(records, func(r stream.Record) bool {
					found, _ := admin.Decode(&r, w.Group.Name)
					return found != nil && found.Type == reply
				})
				return nil
			}))
			return replied
		}, 25*time.Second, 100*time.Millisecond)
	}
	require.Nil(t, w.run(func() {
		askUntil(admin.Prepare, admin.Prepared)
		w.send(rounds("load", 5)...)
		require.Eventually(t, store.doubted.Load, 25*time.Second, 5*time.Millisecond)
		askUntil(admin.Swap, admin.Repaired)
	}))
	_, left := w.dump()["0 k:load:k"]
	assert.False(t, left, "the key is still stored")
}
