package service

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/relay"
	"github.com/weighvane/weighvane/internal/service/runner"
	"github.com/weighvane/weighvane/internal/web/httpapi"
)

// reloadTimeout is how long a reload waits for Kafka and the store.
const reloadTimeout = 20 * time.Second

// Reload reads the settings again, and takes all of them or none. A file that cannot be taken
// gives an *httpapi.SettingsError.
func (s *Service) Reload(ctx context.Context) (*httpapi.Reloaded, error) {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	// A caller that hangs up must not leave the change half made.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reloadTimeout)
	defer cancel()
	reloaded, err := s.reload(ctx)
	s.metrics.Reloaded(err == nil)
	if err != nil {
		s.options.Logger.Error("cannot reload the settings; going on with those read before", "error", err)
		return nil, err
	}
	s.options.Logger.Info("reloaded the settings", "added", fmt.Sprint(reloaded.Added), "changed", fmt.Sprint(reloaded.Changed),
		"removed", fmt.Sprint(reloaded.Removed), "pending_partitions", fmt.Sprint(reloaded.Pending))
	return reloaded, nil
}

func (s *Service) reload(ctx context.Context) (*httpapi.Reloaded, error) {
	next, err := s.readAgain()
	if err != nil {
		return nil, err
	}
	registry, err := s.prepareSources(ctx, next)
	if err != nil {
		return nil, err
	}
	pending, err := s.Runner.Reload(ctx, next.Models)
	if stop, conflict := errors.AsType[*runner.Stop](err); conflict {
		return nil, &httpapi.SettingsError{Code: string(stop.Cause), Detail: stop.Detail + ". " + stop.Remedy}
	}
	if err != nil {
		return nil, err
	}
	reloaded := describeReload(s.settings, next, pending)
	if warning := next.LostDefault(s.settings.Models); warning != "" {
		s.options.Logger.Warn(warning, "remedy", "if any producer leaves out model, set default_model: "+s.settings.Models.Fallback())
		reloaded.Warning = warning
	}
	s.registry = registry
	// Only now are the events for a new model sure to follow it in the log.
	return reloaded, s.adopt(next)
}

func (s *Service) readAgain() (*config.Settings, error) {
	if s.options.Load == nil {
		return nil, &httpapi.SettingsError{Code: "invalid_settings", Detail: "the service was started without --config, so there is no file to read"}
	}
	next, err := s.options.Load()
	if err != nil {
		return nil, &httpapi.SettingsError{Code: "invalid_settings", Detail: err.Error()}
	}
	if names := s.settings.NeedRestart(next); len(names) > 0 {
		return nil, &httpapi.SettingsError{
			Code:   "restart_needed",
			Detail: "these settings need a restart: " + strings.Join(names, ", ") + ". Restart, or put them back and reload",
		}
	}
	return next, nil
}

// adopt hands new settings to all that writes events or shows models.
func (s *Service) adopt(next *config.Settings) error {
	if err := s.Intake.SetModels(next.Models); err != nil {
		return err
	}
	s.settings = next
	if s.embedded != nil {
		s.embedded.SetSources(readersOfSources(next))
	}
	s.Relay.Update(relay.Plan{Sources: next.Sources, Models: next.Models, Registry: s.registry})
	s.metrics.Reconfigure(s.metricsConfig(""))
	if err := s.route(); err != nil || s.BrokerAddr == "" {
		return err
	}
	return writeNotice(s.options.DataDir, next, s.BrokerAddr, s.HTTPAddr)
}

func describeReload(before, after *config.Settings, pending []int) *httpapi.Reloaded {
	reloaded := &httpapi.Reloaded{Added: []string{}, Changed: []string{}, Removed: []string{}, Pending: append([]int{}, pending...)}
	changes := admin.Between(before.Models, after.Models)
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		switch change := changes[name]; {
		case change.From == nil:
			reloaded.Added = append(reloaded.Added, name)
		case change.To == nil:
			reloaded.Removed = append(reloaded.Removed, name)
		default:
			reloaded.Changed = append(reloaded.Changed, name)
		}
	}
	return reloaded
}
