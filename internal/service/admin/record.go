// Package admin defines the records with which weighvane changes settings and repairs models
// through the events topic. Their place in the log is what gives each change one offset.
// They never reach the engine.
package admin

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/stream"
)

// Header marks an admin record, and holds the name of its consumer group. An event cannot pass for
// one by its text, and deployments that share a topic ignore each other's.
const Header = "weighvane-admin"

// Type says what a record asks or tells.
type Type string

// The requests, which a partition's owner obeys when it reaches them.
const (
	// ChangeSettings puts Changes in force from the next offset.
	ChangeSettings Type = "change_settings"
	// Prepare has a repair made ready in the background, and Swap puts it in place.
	Prepare Type = "prepare_repair"
	Swap    Type = "swap_repair"
	// Abandon throws away what has been made ready, so that another repair need not wait.
	Abandon Type = "abandon_repair"
)

// The owner's replies to Prepare.
const (
	Preparing Type = "repair_preparing"
	Prepared  Type = "repair_prepared"
	Refused   Type = "repair_refused"
)

// The reports, which say what has held since an earlier offset.
const (
	SettingsChanged Type = "settings_changed"
	Repaired        Type = "repaired"
	// SettingsRefused takes back the ChangeSettings that would have held from its offset.
	SettingsRefused Type = "settings_refused"
	// Undone repeats a SettingsChanged or a Repaired that the state no longer has, to take it back.
	Undone Type = "undone"
	// Skipped says that a command moved the partition forward to its offset, past unlearned records.
	Skipped Type = "records_skipped"
)

// Record is the value of an admin record.
type Record struct {
	Type Type `json:"type"`
	// At is when the settings were read or the repair was asked for, in Unix milliseconds.
	// Settings never give way to older ones.
	At int64 `json:"at"`
	// Since is the offset that a report is about.
	Since   int64    `json:"since,omitempty"`
	Changes Changes  `json:"changes,omitempty"`
	Repair  *Repair  `json:"repair,omitempty"`
	Outcome *Outcome `json:"outcome,omitempty"`
}

// ReportsChange tells whether the record reports a change of the settings or of the state.
func (r *Record) ReportsChange() bool { return r.Type == SettingsChanged || r.Type == Repaired }

// Opposite returns the report that takes back the report of a change, or an Undone.
func (r *Record) Opposite() *Record {
	opposite := *r
	if r.Type != Undone {
		opposite.Type = Undone
		return &opposite
	}
	opposite.Type = SettingsChanged
	if r.Repair != nil {
		opposite.Type = Repaired
	}
	opposite.At++ // or the Undone would take this one back as well
	return &opposite
}

// Op is a kind of repair.
type Op string

// The repairs.
const (
	Rebuild Op = "rebuild"
	Reset   Op = "reset"
	Drop    Op = "drop"
)

// Repair says what to do to a model's state.
type Repair struct {
	// ID tells a command's repeats from another command.
	ID string `json:"id,omitempty"`
	Op Op     `json:"op"`
	// Model is empty only in a rebuild or reset of every model.
	Model string `json:"model,omitempty"`
	// Settings, if set, become the model's.
	Settings *model.Settings `json:"settings,omitempty"`

	// The rest is for a rebuild. Skip adds to the stretches that earlier ones left out, and Withdraw
	// names those to learn from again, by id or as AllStretches.
	Skip     []Stretch `json:"skip,omitempty"`
	Withdraw []string  `json:"withdraw,omitempty"`
	// AllowPartial accepts that the log no longer accounts for all that was learned.
	AllowPartial bool `json:"allow_partial,omitempty"`
	// PresentSettings relearns everything under the final settings, whatever was in force.
	PresentSettings bool `json:"present_settings,omitempty"`
}

// AllStretches stands for every remembered stretch in Repair.Withdraw.
const AllStretches = "all"

// Covers reports whether the repair is of this model.
func (r *Repair) Covers(name string) bool { return r.Model == "" || r.Model == name }

// Command returns what follows "weighvane" in the command that asks for the repair.
func (r *Repair) Command() string {
	switch {
	case r.Op == Drop:
		return "control drop --model " + r.Model
	case r.Model == "" && r.Op == Reset:
		return "state reset --all"
	case r.Model == "":
		return "state " + string(r.Op)
	}
	return fmt.Sprintf("state %s --model %s", r.Op, r.Model)
}

// Outcome is what a repair has found on one partition.
type Outcome struct {
	// Lines are for the operator. A refusal has its cause here.
	Lines []string `json:"lines,omitempty"`
	// Known is set if the partition has the model in its settings or its state. If not, Models lists those that it has.
	Known  bool     `json:"known,omitempty"`
	Models []string `json:"models,omitempty"`
	// Keys and Rounds count what a reset or drop forgets.
	Keys   uint64 `json:"keys,omitempty"`
	Rounds uint64 `json:"rounds,omitempty"`
	// Skipped counts, for each stretch in Repair.Skip, the records left out, and Ahead those that
	// the service has yet to apply.
	Skipped []int `json:"skipped,omitempty"`
	Ahead   []int `json:"ahead,omitempty"`
	// Withdrawn holds the remembered stretches that were learned from again.
	Withdrawn []Stretch `json:"withdrawn,omitempty"`
	// Exclusions holds all that is left out from now on, for the models of the repair.
	Exclusions Exclusions `json:"exclusions,omitempty"`
}

// Exclusions holds, by model, the stretches that rebuilds leave out.
type Exclusions map[string][]Stretch

// After returns the exclusions that hold once a repair has been reported.
func (e Exclusions) After(report *Record) Exclusions {
	after := Exclusions{}
	for name, stretches := range e {
		if report.Repair.Op == Reset || !report.Repair.Covers(name) {
			after[name] = stretches
		}
	}
	for name, stretches := range report.Outcome.Exclusions {
		after[name] = stretches
	}
	return after
}

// Encode returns the record as it is written for a consumer group.
func (r *Record) Encode(group string) stream.Record {
	text, _ := json.Marshal(r) // checked settings hold only finite numbers
	return stream.Record{Value: text, Headers: []stream.Header{{Key: Header, Value: []byte(group)}}}
}

// GroupOf returns the consumer group of an admin record. For an event, isAdmin is false.
func GroupOf(record *stream.Record) (group string, isAdmin bool) {
	for i := range record.Headers {
		if record.Headers[i].Key == Header {
			return string(record.Headers[i].Value), true
		}
	}
	return "", false
}

// Decode returns nil for an event, and for an admin record of another group. It fails on settings
// that this version does not know, since obeying half of them would give wrong answers.
func Decode(record *stream.Record, group string) (*Record, error) {
	if owner, isAdmin := GroupOf(record); !isAdmin || owner != group {
		return nil, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(record.Value))
	decoder.DisallowUnknownFields()
	r := &Record{}
	if err := decoder.Decode(r); err != nil {
		return nil, fmt.Errorf("the admin record at offset %d is damaged, or from a newer version: %w", record.Offset, err)
	}
	ofSettings := r.Type == ChangeSettings || r.Type == SettingsChanged || r.Type == SettingsRefused || r.Type == Undone && r.Repair == nil
	isRequest := r.Type == Prepare || r.Type == Swap || r.Type == Abandon
	if !ofSettings && r.Type != Skipped && (r.Repair == nil || !isRequest && r.Outcome == nil) {
		return nil, fmt.Errorf("the admin record at offset %d is incomplete", record.Offset)
	}
	return r, nil
}
