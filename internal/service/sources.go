package service

import (
	"context"
	"slices"

	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/broker"
	"github.com/weighvane/weighvane/internal/service/relay"
	"github.com/weighvane/weighvane/internal/service/sources/format"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/internal/web/httpapi"
)

func (s *Service) newRelay(settings *config.Settings) (*relay.Relay, error) {
	var err error
	if s.registry, err = settings.Registry(); err != nil {
		return nil, err
	}
	kafka := &settings.Kafka
	r := relay.New(s.Client, relay.Config{
		Group: kafka.Group, Events: kafka.Topics.Events, Partitioner: kafka.Partitioner, Store: s.Store,
		MemoryBytes: s.options.budget().Fetches.Size() / 2, Logger: s.options.Logger,
	})
	r.Update(relay.Plan{Sources: settings.Sources, Models: settings.Models, Registry: s.registry})
	return r, nil
}

// warnOfLostDefault logs when events that name no model had one under the stored settings, and
// will now be rejected or go to another.
func (s *Service) warnOfLostDefault(ctx context.Context) {
	before, err := engine.StoredModels(stored.Unfenced(ctx, s.Store, 0))
	if warning := s.options.Settings.LostDefault(before); err == nil && warning != "" {
		s.options.Logger.Warn(warning, "remedy", "if any producer leaves out model, set default_model: "+before.Fallback())
	}
}

// prepareSources returns the registry for settings that have been read again, and creates the
// topics of their sources on the embedded broker.
func (s *Service) prepareSources(ctx context.Context, next *config.Settings) (registry *format.Registry, err error) {
	// The relay restarts every source that gets another registry.
	registry = s.registry
	if next.SchemaRegistry != s.settings.SchemaRegistry {
		if registry, err = next.Registry(); err != nil {
			return nil, &httpapi.SettingsError{Code: "invalid_settings", Detail: err.Error()}
		}
	}
	for _, topic := range topicsOfSources(next) {
		if err := ensureTopic(ctx, s.Client, &next.Kafka, topic); err != nil {
			return nil, err
		}
	}
	return registry, nil
}

// topicsOfSources returns those that the service creates, since producers cannot on the embedded broker.
func topicsOfSources(settings *config.Settings) (topics []string) {
	if settings.Kafka.Embedded() && settings.Kafka.CreateTopics {
		for _, source := range settings.Sources {
			topics = append(topics, source.Topic)
		}
	}
	return topics
}

// readersOfSources says what the embedded broker must keep until it has been relayed. It leaves out
// our own outputs: holding those back would stop the learning that makes room for the relay.
func readersOfSources(settings *config.Settings) broker.Readers {
	readers, outputs := broker.Readers{}, settings.Kafka.Topics.Outputs()
	for name, source := range settings.Sources {
		if !slices.Contains(outputs[:], source.Topic) {
			readers[source.Topic] = append(readers[source.Topic], relay.GroupOf(settings.Kafka.Group, name))
		}
	}
	return readers
}
