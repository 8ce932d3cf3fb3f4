package engine

import (
	"cmp"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
)

// decisionNotes is what a bandit's round keeps beside its decision. A plain one needs none.
type decisionNotes struct {
	// unit is empty where the id is the unit.
	unit string
	// time is the decision's, in Unix milliseconds. It is kept only to be published.
	time    int64
	context learner.Context
	// receipts holds the rewards that had an event_id.
	receipts []receipt
	repeats  repeatCount
	// replaces is the arm that the id or its unit had before. void marks a decision that is no trial.
	replaces string
	void     bool
	// scored marks a decision that was scored when its reward came.
	scored bool
}

// receipt is one reward, under the hash of its event_id.
type receipt struct {
	id     uint64
	amount float64
}

// note returns the round's notes, to be changed.
func (r *round) note() *decisionNotes {
	if r.notes == nil {
		r.notes = &decisionNotes{}
	}
	return r.notes
}

// noted returns the round's notes, to be read.
func (r *round) noted() decisionNotes {
	if r.notes == nil {
		return decisionNotes{}
	}
	return *r.notes
}

func (r *round) unit() string { return cmp.Or(r.noted().unit, r.id) }

// encode also writes that there are no notes.
func (n *decisionNotes) encode(w *codec.Writer) {
	w.Bool(n != nil)
	if n == nil {
		return
	}
	w.Text(n.unit)
	w.Int(n.time)
	n.context.Encode(w)
	w.Len(len(n.receipts))
	for _, receipt := range n.receipts {
		w.Uint(receipt.id)
		w.Float(receipt.amount)
	}
	w.Uint(uint64(n.repeats))
	w.Text(n.replaces)
	w.Bool(n.void)
	w.Bool(n.scored)
}

func decodeNotes(r *codec.Reader) *decisionNotes {
	if !r.Bool() {
		return nil
	}
	n := &decisionNotes{unit: r.Text(), time: r.Int(), context: learner.DecodeContext(r)}
	for range r.Index(maxReceipts + 1) {
		n.receipts = append(n.receipts, receipt{r.Uint(), input.Saturate(r.Float())})
	}
	n.repeats = decodeRepeatCount(r)
	n.replaces = r.Text()
	n.void = r.Bool()
	n.scored = r.Bool()
	return n
}

// storedBytes estimates the size of the parts that can grow.
func (n *decisionNotes) storedBytes() int {
	if n == nil {
		return 0
	}
	return len(n.unit) + 18*len(n.receipts) + n.context.StoredBytes()
}

// footprint estimates the bytes in memory beyond those of the stored form.
func (n *decisionNotes) footprint() int {
	if n == nil {
		return 0
	}
	return 128 + n.context.Footprint()
}
