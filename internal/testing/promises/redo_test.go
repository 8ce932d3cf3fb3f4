package promises

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/state"
)

// redoPage is a page of a swap as the first release that had them stored it. Never change it.
const redoPage = "\x01\x01\ak:m:old\x01\x05m:new\x01\x05m:old\x01\ak:m:new\x05state\x02\x05m:new\x04view\x05m:old\x00\xfa\xce!\xce"

// halfSwapped holds the second page of the swap in a fixture's mark, and records what is committed.
type halfSwapped struct {
	state.Lease
	commits []state.Checkpoint
}

func (h *halfSwapped) Load(_ context.Context, names []string) ([][]byte, error) {
	return [][]byte{map[string][]byte{"redo:1": []byte(redoPage)}[names[0]]}, nil
}

func (h *halfSwapped) Commit(_ context.Context, checkpoint *state.Checkpoint) error {
	h.commits = append(h.commits, *checkpoint)
	return nil
}

func TestASwapThatWasCutOffIsFinished(t *testing.T) {
	lease := &halfSwapped{}
	w := stored.NewWriter(t.Context(), nil, partition, *markOf(2), 10)
	w.Lease = lease
	require.NoError(t, w.FinishSwap(func() {}))

	applied := markOf(2)
	applied.Swap.Done = 2
	require.Equal(t, state.Checkpoint{
		Offset:  10,
		Put:     []state.Entry{{Name: "k:m:new", Value: []byte("state")}, applied.Entry()},
		Delete:  []string{"k:m:old", "redo:1"},
		Index:   []string{"m:new"},
		Unindex: []string{"m:old"},
		Views:   []state.Entry{{Name: "m:new", Value: []byte("view")}, {Name: "m:old"}},
	}, lease.commits[0])
	require.Nil(t, w.Mark.Swap)
}
