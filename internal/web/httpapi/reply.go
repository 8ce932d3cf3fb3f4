package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/service/inspect"
	"github.com/weighvane/weighvane/internal/service/intake"
	"github.com/weighvane/weighvane/stream"
)

// refusal is an error reply. Its body has the reason and detail that a rejection has.
type refusal struct {
	status int
	input.Fault
}

func (r *refusal) Error() string { return r.Detail }

func refusef(status int, reason input.Reason, format string, args ...any) *refusal {
	return &refusal{status, *input.Faultf(reason, format, args...)}
}

func refusalFor(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	status, reason := http.StatusServiceUnavailable, input.Reason("unavailable")
	switch {
	case errors.Is(err, inspect.ErrUnknownModel):
		status, reason = http.StatusNotFound, input.UnknownModel
	case errors.Is(err, inspect.ErrUnknownLearner):
		status, reason = http.StatusNotFound, "unknown_learner"
	case errors.Is(err, inspect.ErrCursor):
		status, reason = http.StatusBadRequest, input.InvalidField
	case errors.Is(err, intake.ErrNoPrediction):
		status, reason = http.StatusBadRequest, "no_prediction"
	case errors.Is(err, stream.ErrTooLarge):
		status, reason = http.StatusRequestEntityTooLarge, input.TooLarge
	case errors.Is(err, intake.ErrBusy):
		reason = "busy"
	case errors.Is(err, context.DeadlineExceeded):
		reason = "timeout"
	}
	return refusef(status, reason, "%v", err)
}

// statusOf returns the status that goes with a rejection.
func statusOf(reason input.Reason) int {
	switch reason {
	case input.UnknownModel:
		return http.StatusNotFound
	case input.Duplicate, input.Late:
		return http.StatusConflict
	case input.TooLarge:
		return http.StatusRequestEntityTooLarge
	}
	return http.StatusBadRequest
}

func fail(w http.ResponseWriter, err error) {
	r := refusalFor(err)
	switch r.status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	_ = reply(w, r.status, r.Fault) // text always encodes
}

// reply sends nothing if it fails.
func reply[T any](w http.ResponseWriter, status int, body T) error {
	text, err := json.Marshal(body)
	if err != nil {
		return refusef(http.StatusInternalServerError, "internal", "encoding the reply: %v", err)
	}
	send(w, status, append(text, '\n'))
	return nil
}

func send(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body) // a client that has gone needs no reply
}
