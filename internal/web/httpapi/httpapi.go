// Package httpapi is the service's HTTP interface: events in, predictions and decisions on
// request, views of what was learned, and probes.
package httpapi

import (
	"context"
	"net/http"
	"time"

	"github.com/weighvane/weighvane/internal/base/access"
	"github.com/weighvane/weighvane/internal/base/memory"
	"github.com/weighvane/weighvane/internal/service/inspect"
	"github.com/weighvane/weighvane/internal/service/intake"
	"github.com/weighvane/weighvane/internal/service/relay"
	"github.com/weighvane/weighvane/internal/service/runner"
	"github.com/weighvane/weighvane/internal/web/dashboard"
)

// How long a request waits for Kafka, the store or its answer.
const (
	answerTimeout = 5 * time.Second
	writeTimeout  = 15 * time.Second
	viewTimeout   = 10 * time.Second
)

// Config holds what the routes serve. Every field but Sources is needed.
type Config struct {
	Access    access.Policy
	Intake    *intake.Intake
	Inspector *inspect.Inspector
	Status    func() runner.Status
	Sources   func(context.Context) []relay.View
	Metrics   http.Handler
	Memory    *memory.Budget
	Reload    func(context.Context) (*Reloaded, error)
	// Serving returns why the instance should be sent no requests.
	Serving func() error
}

type server struct {
	Config
	guard *guard
}

// request is an HTTP request that has passed the guard.
type request struct {
	*http.Request
	// held is every right of its token.
	held rights
	// timeout is for each wait: for memory, and then for Kafka or the store.
	timeout time.Duration
	// memory is the process's, and taken gives back what the request has drawn from it.
	memory *memory.Budget
	taken  []func()
}

// take waits for memory, which is the request's until it has been answered.
func (r *request) take(pool *memory.Pool, bytes int64) error {
	ctx, cancel := r.waiting()
	defer cancel()
	release, err := pool.Take(ctx, bytes)
	if err != nil {
		return refusef(http.StatusServiceUnavailable, "busy", "other requests hold the memory that this one needs; none of its events was written")
	}
	r.taken = append(r.taken, release)
	return nil
}

func (r *request) releaseMemory() {
	for _, release := range r.taken {
		release()
	}
}

func (r *request) waiting() (context.Context, context.CancelFunc) {
	return context.WithTimeout(r.Context(), r.timeout)
}

type route struct {
	method, path string
	// anyOf is empty for a route that is open to all.
	anyOf   rights
	timeout time.Duration
	handle  func(http.ResponseWriter, *request) error
}

// New returns the handler of every route. It fails as access.Policy.Check does.
func New(config Config) (http.Handler, error) {
	if err := config.Access.Check(); err != nil {
		return nil, err
	}
	s := &server{Config: config, guard: newGuard(config.Access)}
	mux := http.NewServeMux()
	for _, r := range s.routes() {
		mux.Handle(r.path, s.serve(r))
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		fail(w, refusef(http.StatusNotFound, "unknown_route", "there is no route %.200q", r.URL.Path))
	})
	return mux, nil
}

func (s *server) routes() []route {
	const get, post = http.MethodGet, http.MethodPost
	return []route{
		{post, "/v1/events", write | control, writeTimeout, s.events},
		{post, "/v1/predict", decide | write, answerTimeout, s.predict},
		{post, "/ofrep/v1/evaluate/flags/{model}", decide, answerTimeout, s.flag},
		{post, "/ofrep/v1/evaluate/flags", decide, 0, refuseBulk},
		{post, "/v1/reload", control, 0, s.reload},
		{get, "/v1/models", read, viewTimeout, view(s.models)},
		{get, "/v1/models/{model}/keys", read, viewTimeout, view(s.keys)},
		{get, "/v1/models/{model}/learner", read, viewTimeout, view(s.learner)},
		{get, "/v1/models/{model}/history", read, viewTimeout, view(s.history)},
		{get, "/v1/models/{model}/experts", read, viewTimeout, view(s.experts)},
		{get, "/v1/rejections", read, viewTimeout, view(s.rejections)},
		{get, "/v1/status", read, viewTimeout, view(s.status)},
		{get, "/metrics", read, 0, mount(s.Metrics)},
		{get, "/{$}", 0, 0, mount(http.HandlerFunc(dashboard.Serve))},
		{get, "/assets/", 0, 0, mount(http.HandlerFunc(dashboard.Serve))},
		{get, "/healthz", 0, 0, healthz},
		{get, "/readyz", 0, 0, s.readyz},
		{get, "/servingz", 0, 0, s.servingz},
	}
}

func (s *server) serve(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		held, err := s.guard.admit(r, route.anyOf)
		switch {
		case r.Method != route.method && (r.Method != http.MethodHead || route.method != http.MethodGet):
			w.Header().Set("Allow", route.method)
			err = refusef(http.StatusMethodNotAllowed, "wrong_method", "this route takes %s", route.method)
		case err == nil:
			admitted := &request{Request: r, held: held, timeout: route.timeout, memory: s.Memory}
			defer admitted.releaseMemory()
			err = route.handle(w, admitted)
		}
		if err != nil {
			fail(w, err)
		}
	}
}

func mount(handler http.Handler) func(http.ResponseWriter, *request) error {
	return func(w http.ResponseWriter, r *request) error {
		handler.ServeHTTP(w, r.Request)
		return nil
	}
}
