package engine

// EventType says what an event asks for.
type EventType uint8

// The kinds of event. An outcome is the default.
const (
	OutcomeEvent EventType = iota
	AdviceEvent
	PredictEvent
	ControlEvent
	TickEvent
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

// Shape says what a Datum holds.
type Shape uint8

// The shapes of a Datum.
const (
	Absent Shape = iota
	Number
	Text
	List
)

// Datum is one forecast, outcome or feature.
type Datum struct {
	Shape  Shape
	Number float64
	// Text is set for Text, and for a Number that was written in quotes.
	Text []byte
	List []float64
}

// Named is a Datum with the name of its expert or feature.
type Named struct {
	Name []byte
	Datum
}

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
}

// Event is one decoded record. The engine copies what it keeps, so its memory can be reused.
type Event struct {
	Origin Origin
	// Fault is set, in place of the fields below, for a record that could not be decoded.
	Fault *Fault

	Type  EventType
	Model []byte
	Key   []byte
	ID    []byte
	// Horizon is 0 when the event names none.
	Horizon int
	Quiet   bool

	Value    Datum
	Advice   []Named
	Losses   []Named
	Features []Named

	Unit []byte
	// Eligible is read only when HasEligible is set: an empty list is an error, not "all".
	Eligible    [][]byte
	HasEligible bool
	Choice      []byte
	P           Datum

	Op     Op
	Expert []byte
	All    bool

	// Time is a tick's time in Unix milliseconds, or 0 to use the record's.
	Time int64

	// found is the key that Prefetch found for the event.
	found *keyState
}
