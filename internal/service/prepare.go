package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weighvane/weighvane/internal/base/clock"
	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

const (
	retryPause = 250 * time.Millisecond
	// warnEvery spaces the log lines about one outage.
	warnEvery = 10 * time.Second
)

// ensureTopic creates a topic that is missing, if the settings allow that.
func ensureTopic(ctx context.Context, client *stream.Client, settings *config.Kafka, topic string) error {
	if settings.CreateTopics {
		err := client.CreateTopic(ctx, topic, settings.Partitions)
		if errors.Is(err, stream.ErrDenied) {
			return fmt.Errorf("%w; `weighvane check` shows which login or permission is missing", err)
		}
		return err
	}
	_, err := client.Partitions(ctx, topic)
	if errors.Is(err, stream.ErrUnknownTopic) {
		return fmt.Errorf("%w: create it, or set kafka.create_topics to true", err)
	}
	return err
}

// prepareTopics waits for Kafka, and returns once every topic exists and the events topic can serve as a log.
func (s *Service) prepareTopics(ctx context.Context) error {
	settings := &s.options.Settings.Kafka
	outputs := settings.Topics.Outputs()
	for _, topic := range slices.Concat(outputs[:], []string{settings.Topics.Events}, topicsOfSources(s.options.Settings)) {
		err := await(ctx, s.options.Logger, "Kafka", func() (bool, error) {
			err := ensureTopic(ctx, s.Client, settings, topic)
			return errors.Is(err, stream.ErrDenied) || errors.Is(err, stream.ErrUnknownTopic), err
		})
		if err != nil {
			return err
		}
	}
	described, err := s.Client.TopicSettings(ctx, settings.Topics.Events)
	if err != nil && ctx.Err() == nil {
		s.options.Logger.Warn("cannot tell whether the events topic is compacted, which would lose events", "error", err)
	}
	if described.Compacted {
		return fmt.Errorf("the events topic %s is compacted, which keeps only each key's last event: "+
			"set its cleanup.policy to delete, or name another in kafka.topics.events", settings.Topics.Events)
	}
	return nil
}

// prepareStore waits for Redis, and logs what puts the state at risk there.
func (s *Service) prepareStore(ctx context.Context) error {
	err := await(ctx, s.options.Logger, "Redis", func() (bool, error) {
		_, _, err := s.Store.Offset(ctx, 0)
		if errors.Is(err, state.ErrUnreadable) {
			return false, nil // that partition will stop, and name the remedy
		}
		if redis.IsAuthError(err) || redis.IsPermissionError(err) {
			return true, fmt.Errorf("%w; check the login in the redis settings, or run `weighvane check`", err)
		}
		return false, err
	})
	if err != nil {
		return err
	}
	for _, name := range s.options.Settings.ModelNames() {
		if s.options.Settings.Models[name].RedisView && s.options.Settings.Redis.Embedded() {
			s.options.Logger.Warn("redis_view has no effect without redis", "model", name)
		}
	}
	findings, _ := s.Store.Check(ctx) // an outage from here on is the runner's to wait out
	for _, finding := range findings {
		s.options.Logger.Warn(finding.Cause, "remedy", finding.Remedy)
	}
	return nil
}

// await repeats attempt until it succeeds, fails for good, or the context ends.
func await(ctx context.Context, logger *slog.Logger, server string, attempt func() (final bool, err error)) error {
	var warned time.Time
	for {
		final, err := attempt()
		if err == nil && !warned.IsZero() {
			logger.Info(server + " is up")
		}
		if err == nil || final || ctx.Err() != nil {
			return err
		}
		if time.Since(warned) >= warnEvery {
			logger.Warn("waiting for "+server, "error", err)
			warned = time.Now()
		}
		clock.Sleep(ctx, retryPause)
	}
}
