package stream

import (
	"sync"
	"time"
)

// A Record is one Kafka message. Publish ignores Partition and Offset.
type Record struct {
	Partition int
	Offset    int64
	// Time is kept to the millisecond.
	Time time.Time
	// Kafka tells a nil Key or Value from an empty one, and so does this package.
	Key, Value []byte
	Headers    []Header
}

// A Header is a named value that travels beside a record's body.
type Header struct {
	Key   string
	Value []byte
}

// A Batch is the result of one Fetch. It belongs to the caller. Its records share memory, so
// keeping one keeps them all.
type Batch struct {
	Records []Record
	// Next is the offset to fetch next. It steps past transaction markers and aborted
	// records, so it can advance when Records is empty.
	Next int64
	// End is the offset after the last committed record. The reader has caught up when Next reaches it.
	End int64
	// Held counts the offsets from End on, which cannot be read until a producer's open transaction ends.
	Held int64
	// TopicID changes when the topic is deleted and created again, and LeaderEpoch with each
	// election, after which an unclean leader may lack records. When either differs from the last
	// batch's, check that the log still has the last record that you read. Old brokers give "" and -1.
	TopicID     string
	LeaderEpoch int
	// Bytes is about the memory that the batch keeps in use.
	Bytes int

	memory *batchMemory
}

// Release lets a later Fetch reuse the batch's memory, which spares the garbage collector. It is
// optional. Call it on one copy of the batch only, when nothing refers to its records, their
// keys, values or headers any more.
func (b *Batch) Release() {
	if b.memory != nil {
		batchMemories.Put(b.memory)
	}
	b.Records, b.memory = nil, nil
}

// batchMemory is what a Batch points into.
type batchMemory struct {
	reply   []byte
	records []Record
}

var batchMemories = sync.Pool{New: func() any { return new(batchMemory) }}

// Positions in the header of a record batch, format 2.
const (
	batchLengthAt     = 8
	batchLengthEnd    = 12
	batchMagicAt      = 16
	batchChecksumFrom = 21
	batchHeaderSize   = 61
	batchMagic        = 2
)

// Bits of a record batch's attributes.
const (
	codecBits        = 0x07
	logAppendTimeBit = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
)
