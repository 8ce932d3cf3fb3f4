package httpapi

import (
	"errors"
	"net/http"

	"github.com/weighvane/weighvane/internal/engine/input"
)

// Reloaded says how the settings that an instance has read again differ from those it had.
type Reloaded struct {
	// Added, Changed and Removed name models.
	Added   []string `json:"added"`
	Changed []string `json:"changed"`
	Removed []string `json:"removed"`
	// Pending lists the partitions that have a backlog to work through before the change.
	Pending []int  `json:"pending_partitions"`
	Warning string `json:"warning,omitempty"`
}

// SettingsError says why a settings file was not taken. Nothing has changed.
type SettingsError struct {
	Code, Detail string
}

func (e *SettingsError) Error() string { return e.Detail }

func (s *server) reload(w http.ResponseWriter, r *request) error {
	reloaded, err := s.Reload(r.Context())
	if bad, refused := errors.AsType[*SettingsError](err); refused {
		return refusef(http.StatusBadRequest, input.Reason(bad.Code), "%s", bad.Detail)
	}
	if err != nil {
		return refusef(http.StatusServiceUnavailable, "unavailable", "Kafka or the store did not answer: %v", err)
	}
	return reply(w, http.StatusOK, reloaded)
}
