package model

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// DefaultReward is the setting of that name: a number as JSON spells it, or SkipUnrewarded.
type DefaultReward string

// SkipUnrewarded makes a decision that gets no reward no trial.
const SkipUnrewarded DefaultReward = "skip"

// UnmarshalText reads a number or the word skip.
func (d *DefaultReward) UnmarshalText(text []byte) error {
	word := strings.ToLower(strings.TrimSpace(string(text)))
	if word == string(SkipUnrewarded) {
		*d = SkipUnrewarded
		return nil
	}
	number, err := strconv.ParseFloat(word, 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return fmt.Errorf("%q is not a number, such as 0.5, or skip", text)
	}
	spelling, err := json.Marshal(number)
	*d = DefaultReward(spelling)
	return err
}

// MarshalJSON writes a number as a number, which is how every release has stored it.
func (d DefaultReward) MarshalJSON() ([]byte, error) {
	if d == SkipUnrewarded {
		return json.Marshal(string(d))
	}
	return []byte(d), nil
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (d *DefaultReward) UnmarshalJSON(text []byte) error {
	return d.UnmarshalText(bytes.Trim(text, `"`))
}

// Payload is the JSON text of an arm's value.
type Payload string

// MarshalJSON writes the value itself.
func (p Payload) MarshalJSON() ([]byte, error) { return []byte(p), nil }

// UnmarshalJSON takes any value. It is kept as the stored settings spell it, so that a decision
// has the same bytes whether its settings came from a file or from the store.
func (p *Payload) UnmarshalJSON(text []byte) error {
	spelling, err := json.Marshal(json.RawMessage(text))
	*p = Payload(spelling)
	return err
}
