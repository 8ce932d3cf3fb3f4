package input

import (
	"math"
	"unicode"
)

// Limits on what one event or learner may hold. Together they keep every output under
// Kafka's default record size of 1 MB.
const (
	// MaxEventBytes limits one record's value.
	MaxEventBytes = 512 << 10
	// MaxKeyBytes limits a key, id or unit.
	MaxKeyBytes = 1024
	// MaxNameBytes limits the name of a model, expert or arm, and a label.
	MaxNameBytes = 256
	// MaxExperts limits the experts or arms of one learner.
	MaxExperts = 10_000
	// MaxMagnitude limits a number's size, so that squares of squared errors stay finite.
	MaxMagnitude = 1e50
	// MaxHorizon is the largest horizon.
	MaxHorizon = 1_000_000_000
	// MaxHorizons limits how many different horizons a key or a round has.
	MaxHorizons = 1000
	// MaxWidth limits the numbers in one forecast: its quantiles or classes.
	MaxWidth = 10_000
	// MaxAdviceNumbers limits the numbers in all experts' forecasts for one prediction.
	MaxAdviceNumbers = 25_000
	// MaxEntryBytes limits what is stored for one key's learners, and for one round.
	MaxEntryBytes = 32 << 20

	maxRosterBytes = 128 << 10
	maxDetailBytes = 8 << 10
)

// CheckName checks the name of an expert or arm that the field gives.
func CheckName(field string, name []byte) *Fault {
	switch {
	case len(name) == 0:
		return Faultf(InvalidField, "%s: a name is empty", field)
	case len(name) > MaxNameBytes:
		return Faultf(TooLarge, "%s: the name %.40q… is longer than %d bytes", field, name, MaxNameBytes)
	}
	for _, c := range name {
		if c < unicode.MaxASCII && unicode.IsControl(rune(c)) {
			return Faultf(InvalidField, "%s: the name %q has a control character", field, name)
		}
	}
	return nil
}

// CheckRosterSize says whether one learner may have these experts, with width numbers in each forecast.
func CheckRosterSize(names []string, width int) *Fault {
	total := 0
	for _, name := range names {
		total += len(name)
	}
	switch {
	case len(names) > MaxExperts:
		return Faultf(TooMany, "a learner can have at most %d experts; retire some", MaxExperts)
	case total > maxRosterBytes:
		return Faultf(TooMany, "the names of a learner's experts can total at most %d bytes; retire some", maxRosterBytes)
	}
	return CheckAdviceSize(len(names), width)
}

// CheckAdviceSize says whether one round may have so many forecasts of width numbers each.
func CheckAdviceSize(experts, width int) *Fault {
	if experts*width > MaxAdviceNumbers {
		return Faultf(TooMany, "%d experts with %d numbers each are more than %d in a round", experts, width, MaxAdviceNumbers)
	}
	return nil
}

// Saturate brings a computed number within ±MaxMagnitude, so that its loss stays finite. NaN becomes 0.
func Saturate(x float64) float64 {
	if math.Abs(x) <= MaxMagnitude {
		return x
	}
	if math.IsNaN(x) {
		return 0
	}
	return math.Copysign(MaxMagnitude, x)
}
