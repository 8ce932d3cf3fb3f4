package runner

import (
	"context"
	"slices"
	"sync"

	"github.com/weighvane/weighvane/internal/base/memory"
)

// A ledger shares a budget among the sessions of one assignment.
//
// Nobody can tell beforehand how much memory an event needs. So sessions apply records in turns,
// a few at a time, and report what they hold afterwards. No turn begins while they hold too much
// in all, which passes by itself: outputs get published, and state gets stored and evicted.
type ledger struct {
	budget     *memory.Budget
	partitions int64

	mu sync.Mutex
	// state and outputs sum the accounts'.
	state, outputs int64
	// working counts the turns under way, and queue holds those who wait for one.
	working int
	queue   []*account
	// borrowing counts the waits for a loan, and returns the times that memory was given back.
	borrowing int
	returns   uint64
}

// An account is one session's part of a ledger. Its fields are under the ledger's lock.
type account struct {
	*ledger
	// granted says that a turn has begun.
	granted chan struct{}

	ownState, ownOutputs int64
	queued, hasTurn      bool
	ownBorrowing         int
	// loans holds the number of users of each.
	loans map[*memory.Loan]int
}

func (l *ledger) newAccount() *account {
	return &account{ledger: l, granted: make(chan struct{}, 1), loans: map[*memory.Loan]int{}}
}

// askTurn returns the channel that tells when the account's turn begins. Asking again does nothing.
func (a *account) askTurn() <-chan struct{} {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.queued && !a.hasTurn {
		a.queued = true
		a.queue = append(a.queue, a)
		a.grant()
	}
	return a.granted
}

// endTurn also gives up a turn that has been asked for.
func (a *account) endTurn() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.leave()
}

func (a *account) leave() {
	if a.hasTurn {
		a.working--
		a.returns++
	}
	select {
	case <-a.granted:
	default:
	}
	a.queue = slices.DeleteFunc(a.queue, func(other *account) bool { return other == a })
	a.hasTurn, a.queued = false, false
	a.grant()
}

func (l *ledger) grant() {
	excess := max(l.state-l.budget.State(), 0) + l.outputs
	for len(l.queue) > 0 && l.working < l.budget.Workers() && excess <= l.budget.Outputs() {
		next := l.queue[0]
		l.queue = slices.Delete(l.queue, 0, 1)
		l.working++
		next.queued, next.hasTurn = false, true
		next.granted <- struct{}{}
	}
}

// stateShare returns how much state the account may keep: an even share, or what the others leave.
// An idle account keeps more than its share only while there is plenty.
func (a *account) stateShare(idle bool) int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	all := a.budget.State()
	even, left := all/a.partitions, all-(a.state-a.ownState)
	if idle {
		left -= all / 2
	}
	return max(even, left)
}

func (a *account) setState(bytes int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.state += bytes - a.ownState
	a.ownState = bytes
	a.grant()
}

// addOutputs counts outputs that await publishing or, with a negative size, no longer do.
func (a *account) addOutputs(bytes int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.outputs += bytes
	a.ownOutputs += bytes
	a.grant()
}

// borrow waits for a loan, which then has one user.
func (a *account) borrow(ctx context.Context, pool *memory.Pool, bytes int64) (*memory.Loan, error) {
	a.mu.Lock()
	a.borrowing++
	a.ownBorrowing++
	a.mu.Unlock()
	loan, err := pool.Borrow(ctx, bytes)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.borrowing--
	a.ownBorrowing--
	if err == nil {
		a.loans[loan] = 1
	}
	return loan, err
}

// addUser counts one more user of a loan, which may be nil.
func (a *account) addUser(loan *memory.Loan) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if loan != nil {
		a.loans[loan]++
	}
}

// repay counts one user less, and gives the loan back after the last. The loan may be nil.
func (a *account) repay(loan *memory.Loan) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.loans[loan] > 1 {
		a.loans[loan]--
	} else if loan != nil {
		delete(a.loans, loan)
		loan.Release()
		a.returns++
	}
}

// close gives back all that a session has left.
func (a *account) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for loan := range a.loans {
		loan.Release()
	}
	clear(a.loans)
	a.state -= a.ownState
	a.outputs -= a.ownOutputs
	a.ownState, a.ownOutputs = 0, 0
	a.leave()
}

// standing is how an account stands toward the others.
type standing struct {
	// waits is set while it waits for memory, and blocks while it holds some and another waits.
	waits, blocks bool
	returns       uint64
}

func (a *account) standing() standing {
	a.mu.Lock()
	defer a.mu.Unlock()
	othersQueued := slices.ContainsFunc(a.queue, func(other *account) bool { return other != a })
	holds := a.hasTurn || len(a.loans) > 0 || a.ownOutputs > 0 || a.ownState > a.budget.State()/a.partitions
	return standing{
		waits:   a.queued || a.ownBorrowing > 0,
		blocks:  holds && (othersQueued || a.borrowing > a.ownBorrowing),
		returns: a.returns,
	}
}
