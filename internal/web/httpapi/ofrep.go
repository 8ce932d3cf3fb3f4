package httpapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"

	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
)

// flagRequest keeps the context's values raw, so that they are judged as an event's fields are.
type flagRequest struct {
	Context map[string]json.RawMessage `json:"context"`
}

type flagEvent struct {
	Type     string                     `json:"type"`
	Model    string                     `json:"model"`
	Key      json.RawMessage            `json:"key,omitempty"`
	ID       json.RawMessage            `json:"id"`
	Eligible json.RawMessage            `json:"eligible,omitempty"`
	Features map[string]json.RawMessage `json:"features,omitempty"`
}

type flagValue struct {
	Key      string          `json:"key"`
	Value    json.RawMessage `json:"value"`
	Variant  string          `json:"variant"`
	Reason   string          `json:"reason"`
	Metadata struct {
		P float64 `json:"p"`
	} `json:"metadata"`
}

type flagFailure struct {
	status  int
	Key     string `json:"key,omitempty"`
	Code    string `json:"errorCode"`
	Details string `json:"errorDetails"`
}

func flagFailed(status int, code, details string) *flagFailure {
	return &flagFailure{status: status, Code: code, Details: details}
}

// flag serves a bandit through OpenFeature's remote evaluation protocol.
func (s *server) flag(w http.ResponseWriter, r *request) error {
	model := r.PathValue("model")
	event, failure := s.readFlag(w, r, model)
	var value flagValue
	if failure == nil {
		value, failure = s.evaluate(r, event)
	}
	if failure != nil {
		failure.Key = model
		return reply(w, failure.status, failure)
	}
	return reply(w, http.StatusOK, value)
}

func (s *server) readFlag(w http.ResponseWriter, r *request, modelName string) (*flagEvent, *flagFailure) {
	switch kind, err := s.Inspector.Kind(modelName); {
	case err != nil:
		return nil, flagFailed(http.StatusNotFound, "FLAG_NOT_FOUND", err.Error())
	case kind.Traits().Feedback != model.BanditFeedback:
		return nil, flagFailed(http.StatusNotFound, "FLAG_NOT_FOUND", fmt.Sprintf("model %s is of kind %s; only a bandit is a flag", modelName, kind))
	}
	body, err := readBody(w, r, input.MaxEventBytes)
	if err != nil {
		return nil, flagFailed(refusalFor(err).status, "GENERAL", err.Error())
	}
	var asked flagRequest
	if len(body) > 0 && json.Unmarshal(body, &asked) != nil {
		code := "INVALID_CONTEXT"
		if !json.Valid(body) {
			code = "PARSE_ERROR"
		}
		return nil, flagFailed(http.StatusBadRequest, code, `the body must be JSON such as {"context":{"targetingKey":"user42"}}`)
	}
	id := asked.Context["targetingKey"]
	if text := string(id); text == "" || text == `""` || text == "null" {
		return nil, flagFailed(http.StatusBadRequest, "TARGETING_KEY_MISSING", "the context needs a targetingKey, which is the id that its reward will name")
	}
	// Attributes may be personal, so only those that the model lists go into the log.
	features := map[string]json.RawMessage{}
	for _, name := range s.Inspector.Settings(modelName).Context {
		if value, given := asked.Context[name]; given {
			features[name] = value
		}
	}
	return &flagEvent{"predict", modelName, asked.Context["key"], id, asked.Context["eligible"], features}, nil
}

func (s *server) evaluate(r *request, asked *flagEvent) (flagValue, *flagFailure) {
	text, _ := json.Marshal(asked) // its parts have been read as JSON
	event := s.Intake.Parse(text)
	var answer []byte
	var err error
	fault := event.Fault
	if fault == nil {
		answer, fault, err = s.ask(r, event)
	}
	var decision struct {
		Choice  string
		P       float64
		Payload json.RawMessage
	}
	if err == nil && fault == nil {
		err = json.Unmarshal(answer, &decision)
	}
	switch {
	case err != nil && refusalFor(err).status == http.StatusBadRequest:
		return flagValue{}, flagFailed(http.StatusBadRequest, "GENERAL", err.Error())
	case err != nil:
		// The protocol has no 503, and its providers drop the details of a status that it lacks.
		return flagValue{}, flagFailed(http.StatusInternalServerError, "GENERAL", err.Error())
	case fault != nil:
		return flagValue{}, flagFailed(http.StatusBadRequest, "INVALID_CONTEXT", fmt.Sprintf("%s: %s", fault.Reason, fault.Detail))
	}
	value := flagValue{Key: asked.Model, Value: decision.Payload, Variant: decision.Choice, Reason: "SPLIT"}
	value.Metadata.P = decision.P
	switch {
	case decision.Payload == nil:
		value.Value, _ = json.Marshal(decision.Choice) // text always encodes
	case wholeNumber.Match(decision.Payload) && hasFractions(s.Inspector.Settings(asked.Model).Values):
		// Some providers refuse 10 where they expect a float, so a price of 10 beside 14.99 is 10.0.
		value.Value = append(value.Value, ".0"...)
	}
	return value, nil
}

var (
	wholeNumber      = regexp.MustCompile(`^-?\d+$`)
	fractionalNumber = regexp.MustCompile(`^-?\d+[.eE]`)
)

func hasFractions(values map[string]model.Payload) bool {
	for _, value := range values {
		if fractionalNumber.MatchString(string(value)) {
			return true
		}
	}
	return false
}

func refuseBulk(w http.ResponseWriter, _ *request) error {
	return reply(w, http.StatusBadRequest, flagFailure{Code: "GENERAL", Details: "each evaluation counts as a trial, " +
		"so evaluating every flag at once would count trials that nobody saw; ask for one flag, where it is shown"})
}
