package engine

import (
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
	"github.com/weighvane/weighvane/internal/model"
)

// These names have moved. They stay until their callers use the new packages.

// Types that have moved.
type (
	Datum          = input.Datum            //nolint:revive
	Named          = input.Named            //nolint:revive
	Shape          = input.Shape            //nolint:revive
	Fault          = input.Fault            //nolint:revive
	Reason         = input.Reason           //nolint:revive
	Kind           = model.Kind             //nolint:revive
	Models         = model.Models           //nolint:revive
	Model          = model.Settings         //nolint:revive
	Learning       = model.Learning         //nolint:revive
	Shadows        = model.Shadows          //nolint:revive
	Expert         = model.Expert           //nolint:revive
	SettingError   = model.SettingError     //nolint:revive
	ConflictError  = model.ConflictError    //nolint:revive
	Duration       = model.Duration         //nolint:revive
	Source         = entries.Source         //nolint:revive
	Stored         = entries.Stored         //nolint:revive
	Changes        = entries.Changes        //nolint:revive
	StateError     = entries.StateError     //nolint:revive
	Comparison     = learner.Comparison     //nolint:revive
	Certificate    = learner.Certificate    //nolint:revive
	ExpertView     = learner.ExpertView     //nolint:revive
	ShadowView     = learner.ShadowView     //nolint:revive
	ExperimentView = learner.ExperimentView //nolint:revive
	ArmView        = learner.ArmView        //nolint:revive
	Shelf          = StoredPartition        //nolint:revive
)

// Constants that have moved.
const (
	Absent         = input.Absent
	Number         = input.Number
	Text           = input.Text
	List           = input.List
	InvalidJSON    = input.InvalidJSON
	InvalidField   = input.InvalidField
	TooLarge       = input.TooLarge
	UnknownModel   = input.UnknownModel
	WrongPartition = input.WrongPartition
	WrongKind      = input.WrongKind
	NoValue        = input.NoValue
	NoAdvice       = input.NoAdvice
	NoID           = input.NoID
	ReservedID     = input.ReservedID
	OutOfRange     = input.OutOfRange
	UnknownExpert  = input.UnknownExpert
	NoEligibleArm  = input.NoEligibleArm
	Unsupported    = input.Unsupported
	TooMany        = input.TooMany
	Duplicate      = input.Duplicate
	Late           = input.Late
	UnknownRound   = input.UnknownRound
	NoOutcome      = input.NoOutcome
	NoPredict      = input.NoPredict
	MaxEventBytes  = input.MaxEventBytes
	MaxKeyBytes    = input.MaxKeyBytes
	MaxNameBytes   = input.MaxNameBytes
	MaxExperts     = input.MaxExperts
	MaxMagnitude   = input.MaxMagnitude
	MaxHorizon     = input.MaxHorizon
	Series         = model.Series
	Ensemble       = model.Ensemble
	Bandit         = model.Bandit
)

// Faultf has moved to package input.
func Faultf(reason Reason, format string, args ...any) *Fault {
	return input.Faultf(reason, format, args...)
}

// Reasons has moved to package input.
func Reasons() []Reason { return input.Reasons() }

// ModelOf has moved to package entries.
func ModelOf(name string) string { return entries.ModelOf(name) }

// Graft is now ReplaceModel.
func Graft(live, donor Source, name string) (Stored, error) { return ReplaceModel(live, donor, name) }

// Seal has moved to package entries.
func Seal(payload []byte) []byte { return entries.Seal(entries.Version1, payload) }

// Unseal has moved to package entries. To check any entry, use Verify.
func Unseal(name string, value []byte) ([]byte, error) {
	payload, _, err := entries.Unseal(name, value, entries.Version(FormatVersion))
	return payload, err
}

// Forecasts is now a field of Prediction.
func (e *Engine) Forecasts(of *Prediction) PerExpert { return of.Forecasts }
