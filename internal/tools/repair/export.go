package repair

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/state"
)

var errNoState = errors.New("the store has no state: check that the settings and --data-dir are the service's")

// Export writes a store's whole state. It changes nothing and needs no Kafka. It fails rather than
// write a partition that changed while it was being read.
func Export(ctx context.Context, store state.Store, w io.Writer) (Report, error) {
	partitions, err := readAllSaved(ctx, store)
	if err != nil {
		return nil, err
	}
	if len(partitions) == 0 {
		return nil, errNoState
	}
	for _, p := range partitions {
		if err := p.checkUsable(""); err != nil {
			return nil, err
		}
	}
	archive, err := newArchiveWriter(w, len(partitions))
	if err != nil {
		return nil, err
	}
	var report Report
	for partition := range partitions {
		offset, entries, err := exportPartition(ctx, store, partition, archive)
		switch {
		case err != nil:
			return nil, explain(err)
		case entries == 0:
			report.addf("Partition %d has no stored state.", partition)
		default:
			report.addf("Exported partition %d as of offset %d: %d entries.", partition, offset, entries)
		}
	}
	return report, archive.close()
}

func exportPartition(ctx context.Context, store state.Store, partition int, archive *archiveWriter) (offset int64, entries int, err error) {
	// Every checkpoint that changes anything changes one of these.
	witnesses := []string{stored.MarkName, engine.MetaName}
	before, err := store.Read(ctx, partition, witnesses)
	if err != nil {
		return 0, 0, err
	}
	if offset, _, err = store.Offset(ctx, partition); err != nil {
		return 0, 0, err
	}
	archive.beginPartition(offset)
	err = store.Scan(ctx, partition, func(name string, value []byte) error {
		if err := engine.Verify(name, value); err != nil {
			return err
		}
		entries++
		return archive.entry(name, value)
	})
	if err != nil {
		return 0, 0, err
	}
	archive.endPartition()
	after, err := store.Read(ctx, partition, witnesses)
	if err == nil && !slices.EqualFunc(before, after, bytes.Equal) {
		err = fmt.Errorf("partition %d changed while it was being read: stop every instance, then export again", partition)
	}
	return offset, entries, err
}
