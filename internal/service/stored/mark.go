package stored

import (
	"encoding/binary"
	"encoding/json"
	"maps"

	"github.com/cespare/xxhash/v2"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

// MarkName is the entry that holds a partition's Mark.
const MarkName = "mark"

// Mark ties a partition's state to the log it was learned from. Every checkpoint stores it.
type Mark struct {
	Topic       string             `json:"topic"`
	Partitions  int                `json:"partitions"`
	Partitioner stream.Partitioner `json:"partitioner"`
	// TopicID is empty if the broker gave none, or a version that knew of none wrote the mark.
	TopicID string `json:"topic_id,omitempty"`
	// Last is the last record applied. A topic that was created again has another in its place.
	Last *Fingerprint `json:"last,omitempty"`

	// Open is set from an owner's first checkpoint to its last. An owner that finds it set
	// cannot tell how far past the checkpoint records were answered.
	Open bool `json:"open,omitempty"`
	// Answered is the offset before which records may have been answered already. Answers must
	// repeat exactly, so changed settings wait in Pending until then.
	Answered int64    `json:"answered,omitempty"`
	Pending  []Change `json:"pending,omitempty"`

	// Repair names the command that is rewriting the partition. Nothing runs on it meanwhile.
	Repair string `json:"repair,omitempty"`
	// Swap is set while the partition's owner replaces a model's state.
	Swap *Swap `json:"swap,omitempty"`

	// SettingsAt is when the settings in force were read, in Unix milliseconds.
	SettingsAt int64 `json:"settings_at,omitempty"`
	// Unlogged holds the reports that the owner has yet to append to the log.
	Unlogged []*admin.Record `json:"unlogged,omitempty"`
	// LastRepair is the id of the latest repair beside the service, whose command may repeat itself.
	LastRepair string `json:"last_repair,omitempty"`
	// Exclusions copies what the log says of them, for commands that read only the store.
	Exclusions admin.Exclusions `json:"exclusions,omitempty"`

	// Taken lists the latest reported changes that the state has.
	Taken []Stamp `json:"taken,omitempty"`
	// Checked is the offset before which a command has set the log's reports right for this state.
	Checked int64 `json:"checked,omitempty"`
	// Lost holds, by model, the repairs that the store has lost. The empty name stands for every model.
	Lost map[string]admin.Op `json:"lost,omitempty"`
}

// Report notes a change of settings or a repair, and queues it for the log.
func (m *Mark) Report(report *admin.Record) {
	m.Unlogged = append(m.Unlogged, report)
	m.SettingsAt = max(m.SettingsAt, report.SettingsAt())
	if report.ReportsChange() {
		m.take(report)
	}
	if report.Type != admin.Repaired {
		return
	}
	maps.DeleteFunc(m.Lost, func(name string, _ admin.Op) bool { return report.Repair.Covers(name) })
	m.LastRepair = report.Repair.ID
	m.Exclusions = m.Exclusions.After(report)
	// Settings that wait for their offset must not take the model back to those it had.
	for i := range m.Pending {
		m.Pending[i].Models = report.Changes.Applied(m.Pending[i].Models)
	}
}

// Change holds settings and the offset from which they apply.
type Change struct {
	Offset int64        `json:"offset"`
	Models model.Models `json:"models"`
}

// Fingerprint identifies a record.
type Fingerprint struct {
	Offset int64  `json:"offset"`
	Hash   uint64 `json:"hash"`
}

// FingerprintOf hashes the timestamp, key and value of the last of the records. With none it gives nil.
func FingerprintOf(records []stream.Record) *Fingerprint {
	if len(records) == 0 {
		return nil
	}
	record := &records[len(records)-1]
	var hash xxhash.Digest
	hash.Reset()
	var stamp [8]byte
	binary.LittleEndian.PutUint64(stamp[:], uint64(record.Time.UnixMilli()))
	for _, part := range [...][]byte{stamp[:], record.Key, record.Value} {
		_, _ = hash.Write(part) // never fails
	}
	return &Fingerprint{record.Offset, hash.Sum64()}
}

// ReadMark returns a partition's mark, or nil if it has none.
func ReadMark(source entries.Source) (*Mark, error) {
	values, err := source.Load([]string{MarkName})
	if err != nil || values[0] == nil {
		return nil, err
	}
	payload, _, err := entries.Unseal(MarkName, values[0], entries.Version1)
	if err != nil {
		return nil, err
	}
	mark := &Mark{}
	if json.Unmarshal(payload, mark) != nil {
		return nil, &entries.StateError{Name: MarkName}
	}
	return mark, nil
}

// OfOtherTopic reports whether the mark, which may be nil, is known to be of a topic with another id.
func (m *Mark) OfOtherTopic(id string) bool {
	return m != nil && m.TopicID != "" && id != "" && m.TopicID != id
}

// Options returns those of the engine that owns a partition under the mark's layout.
func (m *Mark) Options(source entries.Source, partition int) engine.Options {
	options := engine.Options{Source: source, Partition: partition}
	if partitioner, count := m.Partitioner, m.Partitions; count > 1 {
		options.Place = func(key []byte) int { return partitioner.Partition(key, count) }
	}
	return options
}

// Entry returns the mark as it is stored.
func (m *Mark) Entry() state.Entry {
	text, _ := json.Marshal(m) // checked settings hold only finite numbers
	return state.Entry{Name: MarkName, Value: entries.Seal(entries.Version1, text)}
}
