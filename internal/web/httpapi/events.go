package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/service/intake"
	"github.com/weighvane/weighvane/internal/wire"
)

const (
	// eventOverhead is about what an event takes in memory beside its text.
	eventOverhead = 400
	maxWarnings   = 10
)

type receipt struct {
	Accepted int `json:"accepted"`
	// Warnings holds the first few events that are sure to be rejected.
	Warnings []warning `json:"warnings,omitempty"`
}

type warning struct {
	Line int `json:"line"`
	input.Fault
}

func (s *server) events(w http.ResponseWriter, r *request) error {
	body, err := readBody(w, r, maxBodyBytes)
	if err != nil {
		return err
	}
	pieces, err := split(body)
	if err != nil {
		return err
	}
	if err := r.take(r.memory.Events, int64(min(len(body), smallBodyBytes)+eventOverhead*len(pieces))); err != nil {
		return err
	}

	events, result := make([]intake.Event, len(pieces)), receipt{Accepted: len(pieces)}
	for i, p := range pieces {
		events[i] = s.Intake.Parse(p.text)
		if err := mayWrite(r.held, &events[i]); err != nil {
			refused := refusalFor(err)
			return refusef(refused.status, refused.Reason, "line %d: %s", p.line, refused.Detail)
		}
		if fault := events[i].Fault; fault != nil && len(result.Warnings) < maxWarnings {
			result.Warnings = append(result.Warnings, warning{p.line, *fault})
		}
	}
	ctx, cancel := r.waiting()
	defer cancel()
	if err := s.Intake.Write(ctx, events); err != nil {
		return fmt.Errorf("some of the events may have been written, but Kafka did not confirm them all: %w", err)
	}
	return reply(w, http.StatusAccepted, result)
}

// mayWrite lets an event that is only wrong go on to the rejected topic, as it would from Kafka.
func mayWrite(held rights, event *intake.Event) error {
	switch fault := event.Fault; {
	case fault != nil && (fault.Reason == input.InvalidJSON || fault.Reason == input.TooLarge):
		return &refusal{statusOf(fault.Reason), *fault}
	case event.Type == engine.ControlEvent || event.Type == engine.TickEvent:
		return held.require(control, "a control or tick")
	}
	return held.require(write, "an event")
}

func (s *server) predict(w http.ResponseWriter, r *request) error {
	body, err := readBody(w, r, input.MaxEventBytes)
	if err != nil {
		return err
	}
	pieces, err := split(body)
	if err != nil {
		return err
	}
	if len(pieces) > 1 {
		return refusef(http.StatusBadRequest, input.InvalidJSON, "this route takes one event, and the body has %d", len(pieces))
	}
	event := s.Intake.ParseQuestion(pieces[0].text)
	if fault := event.Fault; fault != nil {
		send(w, statusOf(fault.Reason), wire.AppendRejection(nil, &engine.Rejection{Fault: *fault, Event: event.Text}))
		return nil
	}
	if event.Teaches {
		err = r.held.require(write, "anything but a plain predict")
	} else {
		err = r.held.require(decide, "a predict")
	}
	if err != nil {
		return err
	}
	answer, fault, err := s.ask(r, event)
	switch {
	case err != nil:
		return err
	case fault != nil:
		send(w, statusOf(fault.Reason), answer)
	default:
		send(w, http.StatusOK, answer)
	}
	return nil
}

// ask returns the output that answers an event, with its fault if that is a rejection.
func (s *server) ask(r *request, event intake.Event) ([]byte, *input.Fault, error) {
	if err := r.takeCallersTimeout(); err != nil {
		return nil, nil, err
	}
	ctx, cancel := r.waiting()
	defer cancel()
	answer, err := s.Intake.Ask(ctx, event)
	if errors.Is(err, context.DeadlineExceeded) {
		err = refusef(http.StatusServiceUnavailable, "timeout", "no prediction came within %v. The event may still be applied, "+
			"and a retry with the same id is safe. /readyz names any partition that is stopped", r.timeout)
	}
	if err != nil || !answer.Rejected {
		return answer.Body, nil, err
	}
	fault := &input.Fault{}
	err = json.Unmarshal(answer.Body, fault)
	// This instance has the model, or the event would not have been written.
	if fault.Reason == input.UnknownModel {
		return nil, nil, refusef(http.StatusServiceUnavailable, "rollout",
			"the key's partition does not have this model yet, because instances differ in their settings: retry shortly")
	}
	return answer.Body, fault, err
}
