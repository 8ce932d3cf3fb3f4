package httpapi

import (
	"net/http"
	"time"

	"github.com/weighvane/weighvane/internal/engine/input"
)

const timeoutHeader = "Request-Timeout"

// takeCallersTimeout lets a header shorten the wait for an answer.
func (r *request) takeCallersTimeout() error {
	text := r.Header.Get(timeoutHeader)
	if text == "" {
		return nil
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 {
		return refusef(http.StatusBadRequest, input.InvalidField, "%s: %.50q is not a time with its unit, such as 200ms", timeoutHeader, text)
	}
	r.timeout = min(r.timeout, timeout)
	return nil
}
