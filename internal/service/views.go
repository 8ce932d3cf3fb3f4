package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/inspect"
	"github.com/weighvane/weighvane/state"
)

// Views is what a command can see of a running service's state. Its methods are inspect.Inspector's.
type Views interface {
	Overview(ctx context.Context) (*inspect.Overview, error)
	Keys(ctx context.Context, model string, query inspect.KeyQuery) (*inspect.KeyPage, error)
	Learner(ctx context.Context, model, key string, horizon int) (*engine.LearnerView, error)
	Experts(ctx context.Context, model string) (*inspect.Fleet, error)
}

// Look calls look with the views of the deployment that w writes to. They come from Redis or,
// since only one process can open the embedded store, from that process over HTTP.
func (w *Writer) Look(ctx context.Context, look func(Views) error) error {
	if w.Settings.Redis.Embedded() {
		address := w.Settings.HTTP.Listen
		if w.Settings.Kafka.Embedded() {
			found, err := readNotice(ctx, w.dataDir)
			if err != nil {
				return err
			}
			address = cmp.Or(found.HTTP, address)
		}
		return look(httpViews{address, w.Settings.HTTP.Access().Tokens.Read})
	}
	settings, err := w.Settings.RedisConfig()
	if err != nil {
		return err
	}
	store, err := state.OpenRedis(settings)
	if err != nil {
		return err
	}
	defer store.Close()
	kafka := &w.Settings.Kafka
	return look(inspect.New(w.client, inspect.Config{Store: store, Events: kafka.Topics.Events, Partitioner: kafka.Partitioner, Models: w.Settings.Models}))
}

type httpViews struct {
	address, token string
}

func (v httpViews) Overview(ctx context.Context) (*inspect.Overview, error) {
	return getView[inspect.Overview](ctx, v, "", nil)
}

func (v httpViews) Keys(ctx context.Context, model string, query inspect.KeyQuery) (*inspect.KeyPage, error) {
	values := url.Values{"prefix": {query.Prefix}, "after": {query.After}}
	if query.Limit > 0 {
		values.Set("limit", strconv.Itoa(query.Limit))
	}
	return getView[inspect.KeyPage](ctx, v, "/"+model+"/keys", values)
}

func (v httpViews) Learner(ctx context.Context, model, key string, horizon int) (*engine.LearnerView, error) {
	values := url.Values{"key": {key}}
	if horizon >= 0 {
		values.Set("horizon", strconv.Itoa(horizon))
	}
	view, err := getView[engine.LearnerView](ctx, v, "/"+model+"/learner", values)
	if errors.Is(err, errNotFound) {
		err = inspect.ErrUnknownLearner
	}
	return view, err
}

func (v httpViews) Experts(ctx context.Context, model string) (*inspect.Fleet, error) {
	return getView[inspect.Fleet](ctx, v, "/"+model+"/experts", nil)
}

var errNotFound = errors.New("the service has no such view")

func getView[T any](ctx context.Context, v httpViews, path string, query url.Values) (*T, error) {
	address := url.URL{Scheme: "http", Host: v.address, Path: "/v1/models" + path, RawQuery: query.Encode()}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(v.token))
	// The service is on this machine, so no proxy may come between.
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		view := new(T)
		return view, json.NewDecoder(response.Body).Decode(view)
	case http.StatusNotFound:
		return nil, errNotFound
	}
	return nil, fmt.Errorf("the service answered %s", response.Status)
}
