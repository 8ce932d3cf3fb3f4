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

// Size is the amount that the pool has in all.
func (p *Pool) Size() int64 { return p.size }

// Borrow waits for an amount until ctx ends. One larger than the pool gets the whole pool, so that
// any work can be done, if only by itself.
func (p *Pool) Borrow(ctx context.Context, amount int64) (*Loan, error) {
	amount = min(amount, p.size)
	if err := p.free.Acquire(ctx, amount); err != nil {
		return nil, err
	}
	return &Loan{pool: p, amount: amount}, nil
}

// Take is Borrow for a caller that gives all back at once.
func (p *Pool) Take(ctx context.Context, amount int64) (release func(), err error) {
	loan, err := p.Borrow(ctx, amount)
	if err != nil {
		return nil, err
	}
	return loan.Release, nil
}

// TryTake is Take without the wait.
func (p *Pool) TryTake(amount int64) (release func(), ok bool) {
	amount = min(amount, p.size)
	if !p.free.TryAcquire(amount) {
		return nil, false
	}
	return (&Loan{pool: p, amount: amount}).Release, true
}

// A Loan is an amount that a pool has lent. It is safe for concurrent use.
type Loan struct {
	pool   *Pool
	mu     sync.Mutex
	amount int64
}

// Keep gives back what the loan has beyond an amount.
func (l *Loan) Keep(amount int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if amount < l.amount {
		l.pool.free.Release(l.amount - amount)
		l.amount = amount
	}
}

// Release gives all back. Later calls do nothing.
func (l *Loan) Release() { l.Keep(0) }
