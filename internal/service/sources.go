package service

import (
	"context"

	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/relay"
	"github.com/weighvane/weighvane/internal/service/stored"
)

func (s *Service) newRelay(settings *config.Settings) (*relay.Relay, error) {
	registry, err := settings.Registry()
	if err != nil {
		return nil, err
	}
	kafka := &settings.Kafka
	r := relay.New(s.Client, relay.Config{
		Group: kafka.Group, Events: kafka.Topics.Events, Partitioner: kafka.Partitioner, Store: s.Store,
		MemoryBytes: s.options.budget().Fetches.Size() / 2, Logger: s.options.Logger,
	})
	r.Update(relay.Plan{Sources: settings.Sources, Models: settings.Models, Registry: registry})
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
