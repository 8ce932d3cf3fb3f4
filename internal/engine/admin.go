package engine

import (
	"maps"
	"slices"
)

// The admin files serve the commands that rewrite stored state while no instance runs.

// MetaName is the entry that holds a partition's settings, totals and clock.
const MetaName = metaName

// ModelOf returns the model that a stored entry belongs to, or "" for one of the whole partition.
func ModelOf(name string) string {
	_, model, _ := splitName(name)
	return model
}

// Erase adds the removal of a stored entry, and of its view, to the changes.
func (c *Changes) Erase(name string) {
	c.Delete = append(c.Delete, name)
	if kind, model, key := splitName(name); kind == keyEntry {
		c.Views = append(c.Views, Stored{Name: model + ":" + key})
	}
}

// OpenStored opens a partition under the settings that it was stored with, including the models
// that have left the settings. It is for looking: such an engine must not apply events.
func OpenStored(source Source) (*Engine, error) {
	stored, err := loadMeta(source)
	if err != nil {
		return nil, err
	}
	if len(stored.Models) == 0 {
		return nil, &StateError{Name: metaName}
	}
	models := Models{}
	for name, state := range stored.Models {
		models[name] = state.Settings
	}
	return Open(models, Options{Source: source})
}

// Restore checks one stored entry of the engine's partition, and adds it to the changes together
// with what follows from it: a key's place in the index, and its view.
func (e *Engine) Restore(name string, value []byte, changes *Changes) error {
	changes.Put = append(changes.Put, Stored{name, value})
	blank := e.blank(name)
	if blank == nil {
		_, err := Unseal(name, value)
		return err
	}
	if err := decodeEntry(blank, value); err != nil {
		return err
	}
	k, isKey := blank.(*keyState)
	if !isKey {
		return nil
	}
	k.indexed = 0
	k.reindex(changes)
	return k.appendView(changes)
}

// HighestIDs returns, by model, the highest automatic id that a partition has given out.
func HighestIDs(source Source) (map[string]uint64, error) {
	stored, err := loadMeta(source)
	if err != nil {
		return nil, err
	}
	highest := map[string]uint64{}
	for name, state := range stored.Models {
		highest[name] = state.HighestID
	}
	return highest, nil
}

// ReserveIDs makes a model's new keys count their automatic ids from above highest.
func (e *Engine) ReserveIDs(model string, highest uint64) {
	if m := e.byName[model]; m != nil {
		m.IDFloor, m.HighestID = max(m.IDFloor, highest), max(m.HighestID, highest)
	}
}

// Graft returns the live partition's MetaName entry, with one model's share taken from the donor.
// If the donor has no such model, only the count of its automatic ids is kept.
func Graft(live, donor Source, model string) (Stored, error) {
	to, err := loadMeta(live)
	if err != nil {
		return Stored{}, err
	}
	from, err := loadMeta(donor)
	if err != nil {
		return Stored{}, err
	}
	if grafted := from.Models[model]; grafted != nil {
		to.Models[model] = grafted
		to.Clock = max(to.Clock, from.Clock)
		to.Running = to.Running && !grafted.awaitsTick()
	} else if old := to.Models[model]; old != nil {
		to.Models[model] = &modelState{Settings: old.Settings, Dormant: true, HighestID: old.HighestID, IDFloor: old.HighestID}
	}
	value, err := to.encode()
	return Stored{metaName, value}, err
}

// awaitsTick reports whether some timer has no date yet, so that the clock must not run.
func (s *modelState) awaitsTick() bool {
	return slices.ContainsFunc(s.Queues[:], func(q queue) bool { return q.Live > 0 && q.Dated < q.Last })
}

// KafkaKey returns the key that decides an event's partition, or nil if any partition will do.
func (e *Engine) KafkaKey(event *Event) []byte {
	m := e.byName[string(event.Model)]
	if m == nil || event.Fault != nil || event.Type == TickEvent || event.Type == ControlEvent && event.All {
		return nil
	}
	if key := m.keyOf(event); len(key) > 0 {
		return key
	}
	return event.Model
}

// Add includes another partition's totals.
func (t *Totals) Add(other Totals) {
	t.Events += other.Events
	t.Keys += other.Keys
	t.Learned += other.Learned
	t.Skipped += other.Skipped
	t.Expired += other.Expired
	t.Clamps += other.Clamps
	t.FormulaFailures += other.FormulaFailures
	t.Rejections = addCounts(t.Rejections, other.Rejections)
	t.LearnedAt = max(t.LearnedAt, other.LearnedAt)
	t.Overall.Add(other.Overall)
	t.Recent.Add(other.Recent)
}

func addCounts(a, b map[Reason]uint64) map[Reason]uint64 {
	sum := map[Reason]uint64{}
	maps.Copy(sum, a)
	for reason, count := range b {
		sum[reason] += count
	}
	return sum
}
