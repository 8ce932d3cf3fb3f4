package stored

import (
	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/state"
)

// Scanner visits entries, and stops at the first error.
type Scanner func(visit func(name string, value []byte) error) error

// EraseModel removes a model's entries, which scan must visit, and its part of the writer's index.
func (b *Batch) EraseModel(model string, scan Scanner, indexed *Writer) error {
	err := scan(func(name string, _ []byte) error {
		if entries.ModelOf(name) == model {
			b.Erase(name)
		}
		return b.flushIfFull(0)
	})
	span := state.Span{From: model + ":", To: model + ";"}
	for more := true; more && err == nil; {
		b.Unindex, err = indexed.Store.Range(indexed.Ctx, indexed.Partition, []state.Span{span}, batchEntries)
		if err != nil {
			return err
		}
		more = len(b.Unindex) == batchEntries
		if more {
			span.From = b.Unindex[batchEntries-1] + "\x00"
		}
		err = b.Flush()
	}
	return err
}

// Copy adds the wanted entries of another partition, with the index and views that go with them.
func (b *Batch) Copy(from *Writer, wanted func(name string) bool) error {
	e, err := engine.OpenStored(from)
	if err != nil {
		return err
	}
	err = from.Scan(func(name string, value []byte) error {
		if !wanted(name) {
			return nil
		}
		if err := e.Restore(name, value, &b.Changes); err != nil {
			return err
		}
		return b.flushIfFull(len(value))
	})
	if err != nil {
		return err
	}
	return b.Flush()
}

// ReplaceModel turns a model's state in live, whose entries old must visit, into that in staged.
func (b *Batch) ReplaceModel(model string, live *Writer, old Scanner, staged *Writer) error {
	meta, err := engine.ReplaceModel(live, staged, model)
	if err != nil {
		return err
	}
	if err := b.EraseModel(model, old, live); err != nil {
		return err
	}
	if err := b.Copy(staged, func(name string) bool { return entries.ModelOf(name) == model }); err != nil {
		return err
	}
	b.Put = append(b.Put, meta)
	return nil
}
