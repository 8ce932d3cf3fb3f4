package repair

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/base/plural"
	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/state"
)

const importCommand = "import"

// Archive is an export that has been read and checked in full.
type Archive struct {
	work       state.Store
	partitions []*stored.Writer
	// layout is the mark of a partition that has state.
	layout stored.Mark
}

// ReadArchive copies an export to a temporary file, and checks every entry.
func ReadArchive(ctx context.Context, r io.Reader) (*Archive, error) {
	in, err := newArchiveReader(r)
	if err != nil {
		return nil, err
	}
	work, err := stored.OpenScratch()
	if err != nil {
		return nil, err
	}
	a := &Archive{work: work}
	if err = a.unpack(ctx, in); err == nil {
		err = a.verify()
	}
	if err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// Close removes the temporary file.
func (a *Archive) Close() { _ = a.work.Close() }

func (a *Archive) unpack(ctx context.Context, in *archiveReader) error {
	for partition, count := 0, int(in.number(maxPartitions)); partition < count && in.err == nil; partition++ {
		s, err := stored.OpenWriter(ctx, a.work, partition)
		if err != nil {
			return err
		}
		a.partitions = append(a.partitions, s)
		s.Offset = int64(in.number(math.MaxInt64))
		empty := true
		for name := in.bytes(); len(name) > 0 && in.err == nil; name = in.bytes() {
			value := in.bytes()
			empty = false
			switch {
			case in.err != nil:
			case string(name) == stored.MarkName:
				in.err = adoptMark(s, value)
			default:
				in.err = engine.Verify(string(name), value)
				if in.err == nil {
					err = s.Add(string(name), value)
				}
			}
			if err != nil {
				return err
			}
		}
		if !empty && in.err == nil {
			if err := s.Flush(); err != nil {
				return err
			}
			a.layout = s.Mark
		}
	}
	if unreadable, ok := errors.AsType[*entries.StateError](in.err); ok && unreadable.Version != 0 {
		return explain(unreadable)
	}
	return in.close()
}

func adoptMark(s *stored.Writer, value []byte) error {
	mark, err := stored.ReadMark(stored.Source(func([]string) ([][]byte, error) { return [][]byte{value}, nil }))
	if err == nil {
		s.Mark = *mark
	}
	return err
}

func (a *Archive) verify() error {
	if a.layout.Partitions != len(a.partitions) || len(a.partitions) == 0 {
		return damagedFile(errors.New("its partitions do not agree on their number"))
	}
	for _, s := range a.partitions {
		if s.Mark.Partitions == 0 {
			continue
		}
		e, err := engine.OpenStored(s)
		if err == nil {
			err = s.Scan(func(name string, value []byte) error { return e.Restore(name, value, &entries.Changes{}) })
		}
		if err != nil {
			return fmt.Errorf("partition %d of the file: %w", s.Partition, err)
		}
	}
	return nil
}

// Import makes an archive the deployment's state, with each key on the partition where it now
// belongs. State that has learned something is overwritten only with replace.
func (d *Deployment) Import(ctx context.Context, a *Archive, replace bool, from From) (Report, error) {
	before, err := d.begin(ctx)
	if err != nil {
		return nil, err
	}
	if !replace {
		if err := d.checkVacant(ctx); err != nil {
			return nil, err
		}
	}
	if err := d.checkSettings(a); err != nil {
		return nil, err
	}
	positions, err := d.survey(ctx, a.work)
	if err != nil {
		return nil, err
	}
	moving := d.CheckLayout(&a.layout, len(positions)) != nil
	report := Report{fmt.Sprintf("Imported the state of %s.", plural.Counted(len(a.partitions), "partition"))}
	offsets, reasons := make([]int64, len(positions)), make([]string, len(positions))
	for i := range positions {
		p := &positions[i]
		if i >= len(a.partitions) || p.replaced != "" {
			// Whatever the group has read there since, the file has not learned it.
			p.group, p.grouped = 0, false
		}
		if offsets[i], reasons[i], err = p.resume(from); err != nil {
			return nil, err
		}
	}
	staged := a.partitions
	if moving {
		for i, p := range positions[:min(len(positions), len(a.partitions))] {
			if p.replaced != "" {
				continue
			}
			if offsets[i], err = d.drain(a.partitions[i], &a.layout, len(positions), offsets[i], p.End, &report); err != nil {
				return nil, explain(err)
			}
		}
		work, err := stored.OpenScratch()
		if err != nil {
			return nil, err
		}
		defer work.Close()
		if staged, err = d.move(ctx, a.partitions, work, len(positions)); err != nil {
			return nil, err
		}
		report.addf("Moved each key to its place among %s, by %s.", plural.Counted(len(staged), "partition"), d.Partitioner)
	}
	for i, s := range staged {
		if err := d.settle(s, positions, offsets[i], moving); err != nil {
			return nil, err
		}
		report.resumes(s, reasons[i])
		if reached, _ := before[i].reached(); positions[i].replaced == "" && reached > s.Offset {
			report.addf("  The service had come to offset %d, so it will answer the records before that again.", reached)
		}
		if err := d.reconcile(s, &positions[i], positions[i].offset, s.Mark.Contradicts, &report); err != nil {
			return nil, err
		}
		if err := s.Flush(); err != nil {
			return nil, err
		}
	}
	return report, d.replaceAll(ctx, importCommand, before, staged)
}

// checkVacant lets an import overwrite only state that has seen no event, or an import's own.
func (d *Deployment) checkVacant(ctx context.Context) error {
	partitions, err := readAllSaved(ctx, d.Store)
	if err != nil || slices.ContainsFunc(partitions, func(p saved) bool { return p.mark != nil && p.mark.Repair == importCommand }) {
		return err
	}
	for i, p := range partitions {
		occupied := p.unreadable != nil
		if p.mark != nil {
			e, err := engine.OpenStored(stored.Unfenced(ctx, d.Store, i))
			occupied = err != nil
			if !occupied {
				for _, model := range e.Summary().Models {
					occupied = occupied || model.Events > 0
				}
			}
		}
		if occupied {
			return errors.New("the store already has state: pass --replace to overwrite it, after `weighvane state export` if you may want it back")
		}
	}
	return nil
}

func (d *Deployment) checkSettings(a *Archive) error {
	for _, s := range a.partitions {
		if _, err := engine.Open(d.Models, engine.Options{Source: s}); err != nil {
			return fmt.Errorf("the file does not fit the settings: %w. Import it under the settings that it was learned with", err)
		}
	}
	return nil
}

// move returns partitions in work that hold the same keys among another number of partitions.
func (d *Deployment) move(ctx context.Context, old []*stored.Writer, work state.Store, count int) ([]*stored.Writer, error) {
	moved, err := stored.OpenWriters(ctx, work, count)
	if err != nil {
		return nil, err
	}
	var from, to []engine.StoredPartition
	for _, s := range old {
		from = append(from, s)
	}
	for i, s := range moved {
		to = append(to, s)
		if i < len(old) {
			s.Mark, s.Offset = old[i].Mark, old[i].Offset
		}
	}
	return moved, engine.Move(from, to, func(key []byte) int { return d.Partitioner.Partition(key, count) })
}

// settle sets where a staged partition goes on. That takes effect at its next flush.
func (d *Deployment) settle(s *stored.Writer, positions []Position, offset int64, moved bool) error {
	if !moved && s.Mark.Partitions == 0 {
		if err := d.stageEmpty(s, nil); err != nil {
			return err
		}
	}
	if err := d.point(s, positions, offset); err != nil {
		return err
	}
	if moved || positions[s.Partition].replaced != "" {
		s.MarkInherited()
	}
	return nil
}
