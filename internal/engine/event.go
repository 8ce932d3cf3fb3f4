package engine

import "github.com/weighvane/weighvane/internal/engine/input"

// EventType says what an event asks for.
type EventType uint8

// The kinds of event. An outcome is the default.
const (
	OutcomeEvent EventType = iota
	AdviceEvent
	PredictEvent
	ControlEvent
	TickEvent
	// UnseenEvent says that one answer to a bandit's request never reached its caller.
	UnseenEvent
)

// TickSource says who wrote a tick.
type TickSource uint8

// The writers of ticks.
const (
	ProducerTick TickSource = iota
	// OwnerTick is from the instance that owns the partition.
	OwnerTick
	// EarlierOwnerTick is from an owner that ticked only when records' timestamps had not moved the
	// clock. Its log needs those timestamps to replay as it ran.
	EarlierOwnerTick
)

// Op is what a control event does.
type Op string

// The controls.
const (
	Freeze Op = "freeze"
	Resume Op = "resume"
	Pin    Op = "pin"
	Unpin  Op = "unpin"
	Retire Op = "retire"
	Add    Op = "add"
	Reset  Op = "reset"
	Watch  Op = "watch"
)

// Ops lists the controls.
func Ops() []Op { return []Op{Freeze, Resume, Pin, Unpin, Retire, Add, Reset, Watch} }

// NeedsExpert reports whether the control names an expert or arm.
func (op Op) NeedsExpert() bool { return op == Pin || op == Retire || op == Add }

// Origin is what the log knows about an event. The zero value suits events from a file.
type Origin struct {
	// Time is the record's timestamp in Unix milliseconds, or 0 if it has none.
	Time   int64
	Offset int64
	// Key is the record's Kafka key.
	Key []byte
	// Text is the record as it was written, kept for rejections.
	Text []byte
	// Writer and Sequence number the records of our own writers, whose retries can reach the
	// log twice. Writer is 0 for other producers.
	Writer, Sequence uint64
	// Source is set for a record that a relay wrote.
	Source *SourcePosition
}

// Event is one decoded record. The engine copies what it keeps, so its memory can be reused.
type Event struct {
	Origin Origin
	// Fault is set, in place of the fields below, for a record that could not be decoded.
	Fault *input.Fault

	Type  EventType
	Model []byte
	Key   []byte
	ID    []byte
	// Horizon is 0 when the event names none.
	Horizon int
	Quiet   bool

	// prefetched is the key that Prefetch found for the event.
	prefetched *keyState

	Value  input.Datum
	Advice []input.Named
	// PlainAdvice, if set, repeats Advice.
	PlainAdvice input.Plain
	Losses      []input.Named
	Features    []input.Named

	Unit []byte
	// Eligible is read only when HasEligible is set: an empty list is an error, not "all".
	Eligible    [][]byte
	HasEligible bool
	Choice      []byte
	P           input.Datum
	// EventID tells a reward from its retries. BadEventID marks one that was neither text nor a
	// number, which matters only to a reward.
	EventID    []byte
	BadEventID bool

	Op     Op
	Expert []byte
	All    bool
	Now    bool

	// Time is a tick's time in Unix milliseconds, or 0 to use the record's.
	Time       int64
	TickSource TickSource
	// Seen, in an owner's tick, is an offset that the log had reached before the owner read the time.
	Seen int64
}

// Release lets go of what Prefetch found for the event, which would otherwise stay in memory.
func (e *Event) Release() { e.prefetched = nil }

func (e *Event) isTick() bool { return e.Type == TickEvent && e.Fault == nil }

func (e *Event) isForAllKeys() bool { return e.Type == ControlEvent && e.All }
