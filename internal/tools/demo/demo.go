// Package demo runs the whole service in a temporary directory, and feeds it through its broker.
package demo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/internal/service"
	"github.com/weighvane/weighvane/internal/service/intake"
)

// DefaultPace is slow enough to watch.
const DefaultPace = 200 * time.Millisecond

const (
	forecastModel = "unemployment"
	testModel     = "simulated_checkout"
	settingsText  = `
models:
  ` + forecastModel + `: {kind: series}
  ` + testModel + `: {kind: bandit, arms: [plain, reviews, free_shipping], window: 1s}
metrics:
  keys: {` + forecastModel + `: [` + shownKey + `]}
`
)

// Options says how to run the demo.
type Options struct {
	// Listen is the HTTP address. When it is empty the usual one is used, or a free port if that is taken.
	Listen string
	// Pace is the time given to each month of data.
	Pace time.Duration
	// Stay keeps the service and the simulated visitors going until the context ends.
	Stay         bool
	Version      string
	Output, Logs io.Writer
}

// Run removes everything it made before it returns. The end of ctx is no error.
func Run(ctx context.Context, options Options) error {
	settings, err := config.Parse("the demo's settings", []byte(settingsText), config.Flags{Listen: options.Listen})
	if err != nil {
		return err
	}
	if options.Listen == "" {
		settings.HTTP.Listen = service.OrFreePort(settings.HTTP.Listen)
	}
	dir, err := os.MkdirTemp("", "weighvane-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	settings.Log.Level = config.Level(slog.LevelWarn)
	// The broker keeps off the usual port, where it could be taken for one that keeps its records.
	instance, err := service.Open(service.Options{Settings: settings, DataDir: dir, Logger: settings.Log.Logger(options.Logs)}, "", options.Version)
	if err != nil {
		return err
	}
	defer instance.Close()

	running, stop := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() {
		defer stop()
		served <- instance.Run(running)
	}()
	s := show{Options: options, service: instance, topic: settings.Kafka.Topics.Predictions, dir: dir}
	err = s.play(running)
	if errors.Is(err, context.Canceled) {
		err = nil
	}
	stop()
	return cmp.Or(<-served, err)
}

// show is the producer and consumer of one demo.
type show struct {
	Options
	service *service.Service
	dir     string
	// topic holds the predictions, and offset is the next to read.
	topic  string
	offset int64
}

func (s *show) printf(format string, args ...any) { fmt.Fprintf(s.Output, format, args...) }

func (s *show) play(ctx context.Context) error {
	months, err := readMonths()
	if err != nil {
		return err
	}
	s.printf("Dashboard: http://%s/\nBroker:    %s (try: weighvane tail --data-dir %s)\n\n", s.service.HTTPAddr, s.service.BrokerAddr, s.dir)
	forecasts, visitors := scoreboard{}, newVisitors()
	s.introduceForecasts(months)
	for i, month := range months {
		due := time.After(s.Pace)
		if err := s.forecast(ctx, forecasts, month, i == len(months)-1); err != nil {
			return err
		}
		if err := s.visit(ctx, visitors, due); err != nil {
			return err
		}
		// At a fast pace every visitor would have come before the first window closed.
		if i == len(months)/4 && s.Pace < DefaultPace/4 {
			if _, err := s.results(ctx, visitors); err != nil {
				return err
			}
		}
	}
	s.reportForecasts(forecasts)
	if err := s.reportTest(ctx, visitors); err != nil || !s.Stay {
		return err
	}
	s.printf("\nSimulated visitors keep coming at http://%s/ until you press Ctrl-C.\n", s.service.HTTPAddr)
	for err == nil {
		err = s.visit(ctx, visitors, time.After(max(s.Pace, DefaultPace)))
	}
	return err
}

// event is what the demo writes.
type event struct {
	Type  string   `json:"type,omitempty"`
	Model string   `json:"model"`
	Key   string   `json:"key,omitempty"`
	ID    string   `json:"id,omitempty"`
	Value *float64 `json:"value,omitempty"`
}

// prediction is what it reads.
type prediction struct {
	Model, Key, ID, Choice string
	Value                  float64
	Weights                map[string]float64
}

func (s *show) write(ctx context.Context, events []event) error {
	parsed := make([]intake.Event, len(events))
	for i := range events {
		text, err := json.Marshal(&events[i])
		if err != nil {
			return err
		}
		parsed[i] = s.service.Intake.Parse(text)
	}
	return s.service.Intake.Write(ctx, parsed)
}

// exchange writes events of one model that each get a prediction, and reads those from the topic.
func (s *show) exchange(ctx context.Context, events []event) (answers []prediction, err error) {
	if err := s.write(ctx, events); err != nil {
		return nil, err
	}
	awaited := map[[3]string]bool{}
	for _, e := range events {
		awaited[[3]string{e.Model, e.Key, e.ID}] = true
	}
	for len(awaited) > 0 {
		batch, err := s.service.Client.Fetch(ctx, s.topic, 0, s.offset, time.Second)
		if err != nil {
			return nil, err
		}
		s.offset = batch.Next
		for _, record := range batch.Records {
			// Whoever tries the demo may write events too.
			var p prediction
			if json.Unmarshal(record.Value, &p) != nil {
				continue
			}
			subject := [3]string{p.Model, p.Key, p.ID}
			if p.Model == forecastModel {
				subject[2] = ""
			}
			if awaited[subject] {
				delete(awaited, subject)
				answers = append(answers, p)
			}
		}
	}
	return answers, nil
}

func wait(ctx context.Context, due <-chan time.Time) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-due:
		return nil
	}
}
