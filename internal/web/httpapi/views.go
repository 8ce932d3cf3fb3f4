package httpapi

import (
	"context"
	"net/http"
	"strconv"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/service/inspect"
	"github.com/weighvane/weighvane/internal/service/relay"
)

// view makes a route of a function that looks something up.
func view[T any](look func(context.Context, *request) (T, error)) func(http.ResponseWriter, *request) error {
	return func(w http.ResponseWriter, r *request) error {
		ctx, cancel := r.waiting()
		defer cancel()
		body, err := look(ctx, r)
		if err != nil {
			return err
		}
		return reply(w, http.StatusOK, body)
	}
}

type overview struct {
	*inspect.Overview
	Sources []relay.View `json:"sources,omitempty"`
}

func (s *server) models(ctx context.Context, _ *request) (all overview, err error) {
	// Sources come first, so that lags of 0 promise totals that cover them.
	if s.Sources != nil {
		all.Sources = s.Sources(ctx)
	}
	all.Overview, err = s.Inspector.Overview(ctx)
	return all, err
}

func (s *server) keys(ctx context.Context, r *request) (*inspect.KeyPage, error) {
	limit, err := r.number("limit", 1, inspect.MaxPage, inspect.DefaultPage)
	if err != nil {
		return nil, err
	}
	query := inspect.KeyQuery{Prefix: r.FormValue("prefix"), After: r.FormValue("after"), Limit: limit}
	return s.Inspector.Keys(ctx, r.PathValue("model"), query)
}

func (s *server) experts(ctx context.Context, r *request) (*inspect.Fleet, error) {
	return s.Inspector.Experts(ctx, r.PathValue("model"))
}

// firstHorizon asks for whichever horizon a key has first.
const firstHorizon = -1

func (s *server) learner(ctx context.Context, r *request) (*engine.LearnerView, error) {
	horizon, err := r.number("horizon", 0, input.MaxHorizon, firstHorizon)
	if err != nil {
		return nil, err
	}
	return s.Inspector.Learner(ctx, r.PathValue("model"), r.FormValue("key"), horizon)
}

func (s *server) history(ctx context.Context, r *request) (engine.History, error) {
	horizon, err := r.number("horizon", 0, input.MaxHorizon, firstHorizon)
	if err != nil {
		return engine.History{}, err
	}
	return s.Inspector.History(ctx, r.PathValue("model"), r.FormValue("key"), horizon)
}

type rejectionList struct {
	Rejections []inspect.Rejection `json:"rejections"`
}

func (s *server) rejections(ctx context.Context, r *request) (rejectionList, error) {
	rejections, err := s.Inspector.Rejections(ctx, r.FormValue("model"))
	return rejectionList{rejections}, err
}

// number reads a parameter of the query.
func (r *request) number(name string, least, most, fallback int) (int, error) {
	text := r.FormValue(name)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, refusef(http.StatusBadRequest, input.InvalidField, "%s: must be a whole number from %d to %d", name, least, most)
	}
	return n, nil
}
