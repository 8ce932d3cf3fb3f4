package repair

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/relearn"
	"github.com/weighvane/weighvane/internal/service/runner"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

// saved is what a store says about a partition.
type saved struct {
	// offset is that of the last checkpoint, if stored.
	offset int64
	stored bool
	// mark is nil when nothing is stored, or what is stored is unreadable.
	mark       *stored.Mark
	unreadable error
}

func readSaved(ctx context.Context, store state.Store, partition int) (s saved, err error) {
	s.offset, s.stored, err = store.Offset(ctx, partition)
	if s.stored {
		s.mark, err = stored.ReadMark(stored.Unfenced(ctx, store, partition))
		if s.mark == nil && err == nil {
			err = &entries.StateError{Name: stored.MarkName}
		}
	}
	if relearn.IsUnreadable(err) {
		s.unreadable, err = err, nil
	}
	return s, err
}

// readAllSaved returns every partition that the store knows of. It needs no Kafka.
func readAllSaved(ctx context.Context, store state.Store) ([]saved, error) {
	// Any one mark gives the count, but the first partitions may be the ones that were lost.
	const probed = 64
	var all []saved
	count := 0
	for len(all) < max(count, probed) {
		s, err := readSaved(ctx, store, len(all))
		if err != nil {
			return nil, err
		}
		all = append(all, s)
		if s.stored || s.unreadable != nil {
			count = max(count, len(all))
		}
		if s.mark != nil {
			count = max(count, s.mark.Partitions)
		}
	}
	return all[:count], nil
}

// Position sets one partition's stored state beside its log.
type Position struct {
	Partition int
	// First is the oldest offset that the log retains, and End the next that it will give.
	First, End int64
	topicID    string
	saved
	// group is the consumer group's offset, if grouped.
	group   int64
	grouped bool
	// confirmed is set when the log has the last record that was learned. replaced says why the
	// log cannot be the one that was learned from. With little to go by, neither is set.
	confirmed bool
	replaced  string
}

// Survey returns the position of each partition of the events topic.
func (d *Deployment) Survey(ctx context.Context) ([]Position, error) { return d.survey(ctx, d.Store) }

func (d *Deployment) survey(ctx context.Context, store state.Store) ([]Position, error) {
	topic, err := d.Kafka.DescribeTopic(ctx, d.Group.Topic)
	if err != nil {
		return nil, err
	}
	group, err := d.Kafka.GroupOffsets(ctx, d.Group.Name, d.Group.Topic)
	if err != nil {
		return nil, err
	}
	positions := make([]Position, len(topic.Partitions))
	for i := range positions {
		p := &positions[i]
		p.Partition = i
		p.topicID = topic.ID
		p.group, p.grouped = group[i]
		// The store is read first: beside a running instance, it could otherwise overtake End.
		if p.saved, err = readSaved(ctx, store, i); err != nil {
			return nil, err
		}
		if p.First, p.End, err = d.Kafka.Offsets(ctx, d.Group.Topic, i); err != nil {
			return nil, err
		}
		if err := d.compare(ctx, p, topic); err != nil {
			return nil, err
		}
	}
	// A topic is replaced as a whole, so partitions with nothing to go by follow the others.
	witness := slices.IndexFunc(positions, func(p Position) bool { return p.replaced != "" })
	if witness >= 0 && !slices.ContainsFunc(positions, func(p Position) bool { return p.confirmed }) {
		for i := range positions {
			if positions[i].replaced == "" {
				positions[i].replaced = fmt.Sprintf("on partition %d, %s", witness, positions[witness].replaced)
			}
		}
	}
	return positions, nil
}

func (d *Deployment) compare(ctx context.Context, p *Position, topic stream.TopicInfo) error {
	if reached, known := p.reached(); known && reached > p.End {
		p.replaced = fmt.Sprintf("offset %d has been learned, but the log ends at %d", reached-1, p.End)
		return nil
	}
	if p.mark == nil {
		return nil
	}
	if last := p.mark.Last; last != nil && last.Offset >= p.First {
		found, err := d.lastBetween(ctx, p, last.Offset, last.Offset+1)
		if err != nil {
			return err
		}
		stop := runner.CheckLast(*last, found)
		p.confirmed = stop == nil
		if !p.confirmed {
			p.replaced = stop.Detail
		}
	}
	recreated := runner.CheckTopicID(p.mark, topic.ID, p.offset)
	switch {
	case p.confirmed:
	case p.mark.Topic != d.Group.Topic:
		p.replaced = fmt.Sprintf("the state was learned from topic %q", p.mark.Topic)
	case p.mark.Partitions > len(topic.Partitions):
		p.replaced = fmt.Sprintf("the state was learned from a topic with %d partitions", p.mark.Partitions)
	case recreated != nil && p.replaced == "":
		p.replaced = recreated.Detail
	}
	return nil
}

// lastBetween identifies the last record that the log has from one offset up to another, if any.
func (d *Deployment) lastBetween(ctx context.Context, p *Position, from, to int64) (found *stored.Fingerprint, err error) {
	err = d.Read(ctx, d.Group.Topic, p.Partition, max(from, p.First), min(to, p.End), func(records []stream.Record) error {
		found = cmp.Or(stored.FingerprintOf(records), found)
		return nil
	})
	return found, err
}

// reached returns how far the service has come: the stored offset, or else the group's.
func (p *Position) reached() (offset int64, known bool) {
	if p.stored {
		return p.offset, true
	}
	return p.group, p.grouped
}

// Lag returns how many offsets of the log have yet to be applied.
func (p *Position) Lag() int64 {
	reached, _ := p.reached()
	return max(p.End-max(reached, p.First), 0)
}

// LostRepairs returns the commands whose work the store has lost, and that have not been run again.
func (p *Position) LostRepairs() (commands []string) {
	if p.mark == nil {
		return nil
	}
	for name, op := range p.mark.Lost {
		lost := admin.Repair{Op: op, Model: name}
		commands = append(commands, lost.Command())
	}
	slices.Sort(commands)
	return commands
}

// resume returns where the partition goes on with the state that it has, and why if that is news.
// State that fits the log is never taken back, since it would learn records twice.
func (p *Position) resume(from From) (offset int64, why string, err error) {
	reached, known := p.reached()
	switch {
	case from == Latest:
		return p.End, "the end of the log", nil
	case p.replaced != "" && from == "" && p.First < p.End:
		return 0, "", fmt.Errorf("partition %d is not the log that the state was learned from (%s), and it has records: "+
			"pass --from earliest to learn and answer them, or --from latest if they have been learned already", p.Partition, p.replaced)
	case p.replaced != "" || !known:
		return p.First, "the start of the log", nil
	case reached < p.First:
		return p.First, fmt.Sprintf("offsets %d to %d left the log unlearned", reached, p.First-1), nil
	}
	return reached, "where it had come", nil
}

// Diagnose returns what would stop one of the surveyed partitions from starting, or nil.
func (d *Deployment) Diagnose(ctx context.Context, positions []Position, partition int) (*runner.Stop, error) {
	p := &positions[partition]
	if p.unreadable != nil {
		return runner.StopFor(p.unreadable), nil
	}
	switch stop := d.CheckMark(cmp.Or(p.mark, positions[0].mark), len(positions)); {
	case stop != nil:
		return stop, nil
	case !p.stored:
		return d.CheckEmpty(p.group), nil
	case p.replaced != "":
		return runner.LogReplaced.Stop(p.replaced), nil
	}
	if stop := runner.CheckOffset(p.offset, p.First, p.End); stop != nil {
		return stop, nil
	}
	_, err := engine.Open(d.Models, engine.Options{Source: stored.Unfenced(ctx, d.Store, partition)})
	if stop := runner.StopFor(err); stop != nil {
		return stop, nil
	}
	return nil, err
}

// checkUsable refuses state that a command cannot build on: unreadable, or half rewritten by another.
func (s *saved) checkUsable(command string) error {
	switch {
	case s.unreadable != nil:
		return runner.StopFor(s.unreadable)
	case s.mark != nil && s.mark.Swap != nil:
		return &runner.Stop{
			Cause: runner.RepairUnfinished, Detail: "the service is swapping a model's state, or was stopped while it did",
			Remedy: "Wait a moment or, if no instance is running, start one, which finishes the swap",
		}
	case s.mark != nil && s.mark.Repair != "" && s.mark.Repair != command:
		return runner.Unfinished(s.mark.Repair)
	}
	return nil
}

// explain adds the remedy to an error that would stop a partition.
func explain(err error) error {
	if stop := runner.StopFor(err); stop != nil {
		return stop
	}
	return err
}
