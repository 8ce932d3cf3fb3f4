package memory

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// A Pool lends out a fixed amount, to callers in the order they asked.
type Pool struct {
	size int64
	free *semaphore.Weighted
}

// NewPool returns a pool of at least 1.
func NewPool(size int64) *Pool {
	size = max(size, 1)
	return &Pool{size, semaphore.NewWeighted(size)}
}

// Take waits for an amount until ctx ends. One larger than the pool gets the whole pool, so that
// any work can be done, if only by itself. Calls of release after the first do nothing.
func (p *Pool) Take(ctx context.Context, amount int64) (release func(), err error) {
	amount = min(amount, p.size)
	if err := p.free.Acquire(ctx, amount); err != nil {
		return nil, err
	}
	return p.releaser(amount), nil
}

// TryTake is Take without the wait.
func (p *Pool) TryTake(amount int64) (release func(), ok bool) {
	amount = min(amount, p.size)
	if !p.free.TryAcquire(amount) {
		return nil, false
	}
	return p.releaser(amount), true
}

func (p *Pool) releaser(amount int64) func() {
	return sync.OnceFunc(func() { p.free.Release(amount) })
}
