package stored

import (
	"strconv"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/base/fence"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/service/admin"
)

// Swap is the progress of a change that is too large for one commit. The change is first stored as
// a redo log, in pages. Whoever finds a Swap in the mark applies the pages if it is committed, and
// otherwise deletes them. So a crash leaves all of the change or none.
type Swap struct {
	Pages     int  `json:"pages"`
	Done      int  `json:"done,omitempty"`
	Committed bool `json:"committed,omitempty"`
}

func pageName(number int) string { return "redo:" + strconv.Itoa(number) }

// Swap makes the changes that write gives to its batch, and adds the report to the mark. It calls
// progress after each page.
func (w *Writer) Swap(report *admin.Record, write func(*Batch) error, progress func()) error {
	swap := &Swap{}
	w.Mark.Swap = swap
	redo := &Batch{commit: func(changes *entries.Changes) error {
		page := entries.Stored{Name: pageName(swap.Pages), Value: encodePage(changes)}
		swap.Pages++
		progress()
		return w.Commit(&entries.Changes{Put: []entries.Stored{page}})
	}}
	if err := write(redo); err != nil {
		return err
	}
	if err := redo.Flush(); err != nil {
		return err
	}
	swap.Committed = true
	// This keeps out the other commands, and releases that know of no redo log.
	w.Mark.Repair = string(report.Repair.Op) + " beside the service"
	w.Mark.Report(report)
	if err := w.Flush(); err != nil {
		return err
	}
	return w.FinishSwap(progress)
}

// FinishSwap applies or deletes the pages that are left of the mark's Swap.
func (w *Writer) FinishSwap(progress func()) error {
	// Each step deletes a page at least as large as what it adds.
	w.Ctx = fence.Freeing(w.Ctx)
	for swap := w.Mark.Swap; swap.Done < swap.Pages; {
		name := pageName(swap.Done)
		changes := &entries.Changes{}
		if swap.Committed {
			values, err := w.Load([]string{name})
			if err != nil {
				return err
			}
			if changes, err = decodePage(name, values[0]); err != nil {
				return err
			}
		}
		changes.Delete = append(changes.Delete, name)
		swap.Done++
		if err := w.Commit(changes); err != nil {
			return err
		}
		progress()
	}
	w.Mark.Swap = nil
	w.Mark.Repair = ""
	return w.Flush()
}

func encodePage(changes *entries.Changes) []byte {
	var w codec.Writer
	w.Texts(changes.Delete)
	w.Texts(changes.Index)
	w.Texts(changes.Unindex)
	for _, values := range [...][]entries.Stored{changes.Put, changes.Views} {
		w.Len(len(values))
		for _, value := range values {
			w.Text(value.Name)
			w.Bytes(value.Value)
		}
	}
	return entries.Seal(entries.Version1, w)
}

func decodePage(name string, value []byte) (*entries.Changes, error) {
	payload, _, err := entries.Unseal(name, value, entries.Version1)
	if err != nil {
		return nil, err
	}
	r := codec.NewReader(payload)
	changes := &entries.Changes{Delete: r.Texts(), Index: r.Texts(), Unindex: r.Texts()}
	for _, values := range [...]*[]entries.Stored{&changes.Put, &changes.Views} {
		for range r.Len(2) {
			stored := entries.Stored{Name: r.Text()}
			// No entry is empty, and an empty view is one to delete.
			if data := r.Bytes(); len(data) > 0 {
				stored.Value = data
			}
			*values = append(*values, stored)
		}
	}
	if r.Close() != nil {
		return nil, &entries.StateError{Name: name}
	}
	return changes, nil
}
