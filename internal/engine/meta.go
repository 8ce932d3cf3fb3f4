package engine

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/timers"
	"github.com/weighvane/weighvane/internal/model"
)

// MetaName is the entry that holds a partition's settings, totals and clock.
const MetaName = "meta"

// meta is the part of a partition's state that belongs to no key. Every checkpoint stores it.
type meta struct {
	clock
	// PausedAt is the offset of the record whose timers have yet to be finished.
	PausedAt *int64 `json:"paused_at,omitempty"`
	// Writers holds the latest record of each of our own recent writers, newest writer first.
	Writers []writerMark `json:"writers,omitempty"`
	Sources sourceMarks  `json:"sources,omitempty"`
	// Strays counts rejected records that belong to no model.
	Strays map[input.Reason]uint64 `json:"strays,omitempty"`
	// StrayAt is the log's time, in Unix milliseconds, of the last of them.
	StrayAt int64                  `json:"stray_at,omitempty"`
	Shards  map[string]*shardState `json:"models"`
}

// shardState is one model's part of meta.
type shardState struct {
	// LearnedUnder has the settings that the model's state was learned under.
	LearnedUnder model.Settings   `json:"settings"`
	Promotion    *model.Promotion `json:"promotion,omitempty"`
	// Dormant marks a model that has left the settings. Its state waits for its return.
	Dormant     bool `json:"dormant,omitempty"`
	Totals      `json:"totals"`
	Activity    Activity    `json:"activity,omitzero"`
	QueueStates queueStates `json:"queues"`
	// SetBack is how far the clock has been put back in all. The timers' dates have stayed as they were.
	SetBack int64 `json:"set_back,omitempty"`
	sourceClock

	// ControlCount numbers controls. Controls holds those for all keys that still matter.
	ControlCount uint64    `json:"control_count"`
	Controls     []control `json:"controls,omitempty"`
	// HighestID is the highest automatic id of any key. New keys count from IDFloor, so a key
	// that was deleted and comes back never reuses one.
	HighestID uint64 `json:"highest_id"`
	IDFloor   uint64 `json:"id_floor"`
	// WatchCount numbers the keys whose history has been recorded.
	WatchCount uint64 `json:"watch_count"`
	// LargestEntry is the greatest size that a key or round has been reckoned at, if that is large.
	LargestEntry int `json:"largest_entry,omitempty"`
}

func loadMeta(source entries.Source) (*meta, error) {
	stored := &meta{}
	if source != nil {
		values, err := source.Load([]string{MetaName})
		if err != nil {
			return nil, err
		}
		if values[0] != nil {
			if err := stored.decode(values[0]); err != nil {
				return nil, err
			}
		}
	}
	if stored.Shards == nil {
		stored.Shards = map[string]*shardState{}
	}
	for _, state := range stored.Shards {
		if state == nil || slices.ContainsFunc(state.QueueStates[:], timers.State.Damaged) {
			return nil, &entries.StateError{Name: MetaName}
		}
	}
	return stored, nil
}

func (m *meta) decode(value []byte) error {
	payload, _, err := entries.Unseal(MetaName, value, metaVersion)
	if err == nil && json.Unmarshal(payload, m) != nil {
		err = &entries.StateError{Name: MetaName}
	}
	return err
}

func (m *meta) encode() ([]byte, error) {
	text, err := json.Marshal(m)
	if err != nil {
		return nil, fmt.Errorf("encoding the partition's state: %w", err)
	}
	return entries.Seal(m.version(), text), nil
}

// version is above 1 where an earlier release would lose timers, the positions of sources or a promotion.
func (m *meta) version() entries.Version {
	fits := m.Sources == nil
	for _, state := range m.Shards {
		fits = fits && state.QueueStates.fitsVersion1() && state.Promotion == nil
	}
	if fits {
		return entries.Version1
	}
	return metaVersion
}

// adopt gives each model a state: the stored one, if its settings still fit.
func (m *meta) adopt(models []*model.Model) error {
	if err := m.admits(models); err != nil {
		return err
	}
	for _, state := range m.Shards {
		state.Dormant = true
	}
	for _, present := range models {
		state := m.Shards[present.Name]
		if state == nil {
			state = &shardState{}
			m.Shards[present.Name] = state
		}
		state.Promotion = present.PromotionAfter(state.LearnedUnder, state.Promotion)
		present.Promotion = state.Promotion
		state.LearnedUnder = present.Settings
		state.Dormant = false
	}
	return nil
}

func (m *meta) admits(models []*model.Model) error {
	for _, present := range models {
		if state := m.Shards[present.Name]; state != nil && state.hasEntries() {
			if err := present.CheckLearnedUnder(state.LearnedUnder); err != nil {
				return err
			}
		}
	}
	return nil
}

// Admits returns the error that Open would give for the models, were the engine to be stored now.
func (e *Engine) Admits(models model.Models) error {
	compiled, err := models.Compile()
	if err != nil {
		return err
	}
	return e.meta.admits(compiled)
}

// isForgotten reports whether the model has left the settings, and left nothing but its count of ids.
func (s *shardState) isForgotten() bool { return s.Dormant && s.Events == 0 && !s.hasEntries() }

func (s *shardState) hasEntries() bool {
	return s.Keys > 0 || slices.ContainsFunc(s.QueueStates[:], func(q timers.State) bool { return q.Live > 0 })
}

// StoredModels returns the settings in force at the source's last checkpoint; none if it is empty.
func StoredModels(source entries.Source) (model.Models, error) {
	stored, err := loadMeta(source)
	if err != nil {
		return nil, err
	}
	models := model.Models{}
	for name, state := range stored.Shards {
		if !state.Dormant {
			models[name] = state.LearnedUnder
		}
	}
	return models, nil
}

const maxWriters = 256

type writerMark struct {
	Writer   uint64 `json:"writer"`
	Sequence uint64 `json:"sequence"`
}

// repeats reports whether a record is the retry of one that the log already has.
func (m *meta) repeats(origin *Origin) bool {
	if origin.Writer == 0 {
		return false
	}
	i := slices.IndexFunc(m.Writers, func(w writerMark) bool { return w.Writer == origin.Writer })
	if i >= 0 && origin.Sequence <= m.Writers[i].Sequence {
		return true
	}
	if i < 0 {
		if len(m.Writers) < maxWriters {
			m.Writers = append(m.Writers, writerMark{})
		}
		i = len(m.Writers) - 1
	}
	copy(m.Writers[1:], m.Writers[:i])
	m.Writers[0] = writerMark{origin.Writer, origin.Sequence}
	return false
}
