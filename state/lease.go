package state

import (
	"context"
	"fmt"

	"github.com/weighvane/weighvane/internal/base/fence"
)

type (
	backend = fence.Backend[Checkpoint]
	change  = fence.Change[Checkpoint]
)

// partitions implements the methods of Store that are the same for every backend.
type partitions struct {
	backend backend
}

func (partitions) sealed() {}

func (p partitions) Acquire(ctx context.Context, partition int) (Lease, error) {
	fenced, err := p.backend.Acquire(ctx, partition)
	if err != nil {
		return nil, failed("acquire", partition, err)
	}
	return lease{fenced, partition}, nil
}

func (p partitions) Replace(ctx context.Context, partition int, checkpoint *Checkpoint) (Lease, error) {
	fenced, err := p.backend.Replace(ctx, partition, checkpoint.Offset, checkpoint)
	if err != nil {
		return nil, failed("replace", partition, err)
	}
	return lease{fenced, partition}, nil
}

func (p partitions) Read(ctx context.Context, partition int, names []string) ([][]byte, error) {
	_, values, err := p.backend.Read(ctx, partition, names)
	return values, failed("read", partition, err)
}

func (p partitions) Offset(ctx context.Context, partition int) (int64, bool, error) {
	offset, stored, err := p.backend.Offset(ctx, partition)
	return offset, stored, failed("read the offset of", partition, err)
}

type lease struct {
	*fence.Lease[Checkpoint]
	partition int
}

func (lease) sealed() {}

func (l lease) Load(ctx context.Context, names []string) ([][]byte, error) {
	values, err := l.Lease.Load(ctx, names)
	return values, failed("load from", l.partition, err)
}

func (l lease) Commit(ctx context.Context, checkpoint *Checkpoint) error {
	return failed("commit", l.partition, l.Lease.Commit(ctx, checkpoint.Offset, checkpoint))
}

func (l lease) Clear(ctx context.Context) error {
	return failed("clear", l.partition, l.Lease.Clear(ctx))
}

func failed(verb string, partition int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("state: %s partition %d: %w", verb, partition, err)
}
