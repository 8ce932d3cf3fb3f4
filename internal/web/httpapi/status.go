package httpapi

import (
	"context"

	"github.com/weighvane/weighvane/internal/base/access"
)

// instanceStatus adds to readiness what a person would want to know, but no load balancer.
type instanceStatus struct {
	readiness
	// Unsaved lists the partitions whose checkpoints do not reach the store. They go on answering for a while.
	Unsaved []unsaved `json:"unsaved"`
	// TakesControls is false if no token has the right to send one.
	TakesControls bool `json:"takes_controls"`
}

type unsaved struct {
	Partition int    `json:"partition"`
	Detail    string `json:"detail"`
}

func (s *server) status(context.Context, *request) (instanceStatus, error) {
	running, tokens := s.Status(), s.Access.Tokens
	status := instanceStatus{readiness: readinessOf(running), Unsaved: []unsaved{}, TakesControls: tokens == access.Tokens{} || tokens.Control != ""}
	for _, p := range running.Partitions {
		if p.SaveError != "" {
			status.Unsaved = append(status.Unsaved, unsaved{p.Partition, p.SaveError})
		}
	}
	return status, nil
}
