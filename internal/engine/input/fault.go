package input

import (
	"fmt"
	"strings"
)

// Reason is the stable name of why an event was rejected or a round expired.
type Reason string

// Why an event is rejected.
const (
	InvalidJSON    Reason = "invalid_json"
	InvalidField   Reason = "invalid_field"
	TooLarge       Reason = "too_large"
	UnknownModel   Reason = "unknown_model"
	WrongPartition Reason = "wrong_partition"
	WrongKind      Reason = "wrong_kind"
	NoValue        Reason = "no_value"
	NoAdvice       Reason = "no_advice"
	NoID           Reason = "no_id"
	ReservedID     Reason = "reserved_id"
	OutOfRange     Reason = "out_of_range"
	UnknownExpert  Reason = "unknown_expert"
	NoEligibleArm  Reason = "no_eligible_arm"
	Unsupported    Reason = "unsupported"
	TooMany        Reason = "too_many"
	Duplicate      Reason = "duplicate"
	Late           Reason = "late"
	UnknownRound   Reason = "unknown_round"
)

// Why a round expires.
const (
	NoOutcome Reason = "no_outcome"
	NoPredict Reason = "no_predict"
)

// Reasons lists every reason for a rejection.
func Reasons() []Reason {
	return []Reason{
		InvalidJSON, InvalidField, TooLarge, UnknownModel, WrongPartition, WrongKind, NoValue, NoAdvice, NoID,
		ReservedID, OutOfRange, UnknownExpert, NoEligibleArm, Unsupported, TooMany, Duplicate, Late, UnknownRound,
	}
}

// Fault is a reason with a sentence that names the field and the remedy.
type Fault struct {
	Reason Reason `json:"reason"`
	Detail string `json:"detail"`
	// The parts of Detail, for a caller that has other names for an event's fields. They are set by
	// Of and OfExpert, and are neither published nor stored.
	Field   string `json:"-"`
	Expert  string `json:"-"`
	Problem string `json:"-"`
}

// Faultf makes a Fault with a formatted detail.
func Faultf(reason Reason, format string, args ...any) *Fault {
	return &Fault{Reason: reason, Detail: shorten(fmt.Sprintf(format, args...), maxDetailBytes)}
}

// Of names the field that a fault is about. A nil fault stays nil.
func (f *Fault) Of(field string) *Fault {
	if f == nil {
		return nil
	}
	return &Fault{Reason: f.Reason, Detail: field + ": " + f.Detail, Field: field, Problem: f.Detail}
}

// OfExpert is Of for one expert's entry in a field.
func (f *Fault) OfExpert(field string, expert []byte) *Fault {
	named := f.Of(field + "." + Clip(expert))
	if named != nil {
		named.Field, named.Expert = field, Clip(expert)
	}
	return named
}

// Clip shortens a user's text for a message.
func Clip(text []byte) string { return shorten(string(text), MaxNameBytes) }

func shorten(text string, limit int) string {
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return text
}
