package engine

import (
	"encoding/json"
	"fmt"
	"slices"
)

const metaName = "meta"

// meta is the part of a partition's state that belongs to no key. Every checkpoint stores it.
type meta struct {
	// Clock is the log's time in Unix milliseconds. It follows records only while Running.
	Clock   int64 `json:"clock"`
	Running bool  `json:"running"`
	// Ahead is how far ticks from the future have put Clock before real time. LeaptAt is the
	// timestamp of the last such tick, until Ahead has been measured after it.
	Ahead   int64 `json:"ahead,omitempty"`
	LeaptAt int64 `json:"leapt_at,omitempty"`
	// Writers holds the latest record of each of our own recent writers, newest writer first.
	Writers []writerMark `json:"writers,omitempty"`
	// Strays counts rejected records that belong to no model.
	Strays map[Reason]uint64      `json:"strays,omitempty"`
	Models map[string]*modelState `json:"models"`
}

type writerMark struct {
	Writer   uint64 `json:"writer"`
	Sequence uint64 `json:"sequence"`
}

// modelState is one model's share of meta.
type modelState struct {
	// Settings are those that the model's state was learned under.
	Settings Model `json:"settings"`
	// Dormant marks a model that has left the settings. Its state waits for its return.
	Dormant bool `json:"dormant,omitempty"`
	Totals  `json:"totals"`
	Queues  [queueCount]queue `json:"queues"`

	// ControlCount numbers controls. Controls holds those for all keys that still matter.
	ControlCount uint64    `json:"control_count"`
	Controls     []control `json:"controls,omitempty"`
	// HighestID is the highest automatic id of any key. New keys count from IDFloor, so a key
	// that was deleted and comes back never reuses one.
	HighestID uint64 `json:"highest_id"`
	IDFloor   uint64 `json:"id_floor"`
	// WatchCount numbers the keys whose history has been recorded.
	WatchCount uint64 `json:"watch_count"`
}

func loadMeta(source Source) (*meta, error) {
	stored := &meta{}
	if source != nil {
		values, err := source.Load([]string{metaName})
		if err != nil {
			return nil, err
		}
		if values[0] != nil {
			if err := stored.decode(values[0]); err != nil {
				return nil, err
			}
		}
	}
	if stored.Models == nil {
		stored.Models = map[string]*modelState{}
	}
	for _, state := range stored.Models {
		if state == nil || slices.ContainsFunc(state.Queues[:], queue.damaged) {
			return nil, &StateError{Name: metaName}
		}
	}
	return stored, nil
}

func (s *meta) decode(value []byte) error {
	payload, err := Unseal(metaName, value)
	if err == nil && json.Unmarshal(payload, s) != nil {
		err = &StateError{Name: metaName}
	}
	return err
}

func (s *meta) encode() ([]byte, error) {
	text, err := json.Marshal(s)
	if err != nil {
		return nil, fmt.Errorf("encoding the partition's state: %w", err)
	}
	return Seal(text), nil
}

// adopt gives each model its stored state, if its settings still fit.
func (s *meta) adopt(models []*model) error {
	for _, state := range s.Models {
		state.Dormant = true
	}
	for _, m := range models {
		state := s.Models[m.name]
		if state == nil {
			state = &modelState{}
			s.Models[m.name] = state
		}
		if state.Keys > 0 || slices.ContainsFunc(state.Queues[:], func(q queue) bool { return q.Live > 0 }) {
			if changes := conflicts(state.Settings, m); changes != nil {
				return &ConflictError{Model: m.name, Changes: changes}
			}
		}
		state.Settings, state.Dormant, m.modelState = m.settings, false, state
	}
	return nil
}

// StoredModels returns the settings in force at the source's last checkpoint; none if it is empty.
func StoredModels(source Source) (Models, error) {
	stored, err := loadMeta(source)
	if err != nil {
		return nil, err
	}
	models := Models{}
	for name, state := range stored.Models {
		if !state.Dormant {
			models[name] = state.Settings
		}
	}
	return models, nil
}

const maxWriters = 256

// repeats reports whether a record is the retry of one that the log already has.
func (s *meta) repeats(origin *Origin) bool {
	if origin.Writer == 0 {
		return false
	}
	i := slices.IndexFunc(s.Writers, func(w writerMark) bool { return w.Writer == origin.Writer })
	if i >= 0 && origin.Sequence <= s.Writers[i].Sequence {
		return true
	}
	if i < 0 {
		if len(s.Writers) < maxWriters {
			s.Writers = append(s.Writers, writerMark{})
		}
		i = len(s.Writers) - 1
	}
	copy(s.Writers[1:], s.Writers[:i])
	s.Writers[0] = writerMark{origin.Writer, origin.Sequence}
	return false
}
