// Package memory divides the setting memory among the parts of a process.
//
// Each part has a fixed share, so none can starve another, and none waits for memory that is held
// by one that waits for it. The state that is kept in memory is only a cache. Its share therefore
// gives way whenever the heap turns out larger than the parts had reckoned.
package memory

import "sync/atomic"

const (
	// reserved is for the program's code, the Go runtime and the mapped pages of the embedded store.
	reserved = 64 << 20
	// bytesPerWorker is the memory that each partition at work may count on.
	bytesPerWorker = 128 << 20
)

// DecompressorBytes is about what reading a compressed batch takes, beside its records.
const DecompressorBytes = 2 << 20

// A Budget is the memory of one process. It is safe for concurrent use.
type Budget struct {
	// Uploads is for the largest HTTP bodies and Bodies for others, which slow uploads thus cannot
	// hold up. Events is for what is parsed from either.
	Uploads, Bodies, Events *Pool
	// Fetches is for records from when they arrive until they are applied, and Checkpoints for the
	// copies of state that are on their way to the store.
	Fetches, Checkpoints *Pool

	total, usable int64
	// withheld is the part of the state's share that has given way.
	withheld atomic.Int64
}

// New divides so many bytes. The shares add up to about all of them, which is safe because few
// loads fill them all, and the state gives way to those that do.
func New(total int64) *Budget {
	usable := max(total-reserved, total*3/4)
	return &Budget{
		total: total, usable: usable,
		Uploads: NewPool(usable / 8), Bodies: NewPool(usable / 24), Events: NewPool(usable / 12),
		Fetches: NewPool(usable / 8), Checkpoints: NewPool(usable / 12),
	}
}

// State is the share for learners and rounds. It can change at any time.
func (b *Budget) State() int64 { return b.fullState() - b.withheld.Load() }

func (b *Budget) fullState() int64 { return b.usable / 2 }

// Outputs is the share for outputs on their way to Kafka.
func (b *Budget) Outputs() int64 { return b.usable / 24 }

// Broker is the share for the embedded broker's index of its log.
func (b *Budget) Broker() int64 { return b.usable / 12 }

// Workers is how many partitions may apply records at once. Each may overrun its share by what
// one event needs.
func (b *Budget) Workers() int { return int(max(b.total/bytesPerWorker, 2)) }
