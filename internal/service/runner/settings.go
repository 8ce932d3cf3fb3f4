package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/internal/wire"
)

// ownSettings is what this instance would have in force. What is in force on a partition is decided
// by its log and its state, so that instances which disagree still give the same answers.
type ownSettings struct {
	models model.Models
	// at is when they were read, in Unix milliseconds.
	at       int64
	reloaded bool
}

// openPipeline opens the engine under the settings that hold at the session's offset, and sets
// the offset at which they end.
func (s *session) openPipeline() error {
	options := s.mark.Options(stored.Source(s.load), s.number)
	own := s.own.Load()
	models, err := engine.StoredModels(options.Source)
	if err != nil {
		return err
	}
	if len(models) == 0 {
		models = own.models
		s.mark.SettingsAt = own.at
	}
	if models, err = s.takeDueSettings(models, options); err != nil {
		return err
	}
	if s.inForce, err = s.adoptOwnSettings(models, own, options); err != nil {
		return err
	}
	s.until = math.MaxInt64
	if len(s.mark.Pending) > 0 {
		s.until = s.mark.Pending[0].Offset
	}
	s.pipeline, err = pipeline.Open(s.inForce, options)
	return err
}

// takeDueSettings returns the settings that the mark's pending changes give at the session's offset.
func (s *session) takeDueSettings(models model.Models, options engine.Options) (model.Models, error) {
	for ; len(s.mark.Pending) > 0 && s.mark.Pending[0].Offset <= s.offset; s.mark.Pending = s.mark.Pending[1:] {
		due := s.mark.Pending[0].Models
		_, err := engine.Open(due, options)
		// Settings that do not fit have answered nothing, so they can be passed over.
		if _, conflict := errors.AsType[*model.ConflictError](err); conflict {
			continue
		}
		if err != nil {
			return nil, err
		}
		models = due
	}
	return models, nil
}

// adoptOwnSettings puts the instance's settings in force, or asks for them through the log, unless
// those in force are newer. It returns the settings that hold now.
func (s *session) adoptOwnSettings(models model.Models, own *ownSettings, options engine.Options) (model.Models, error) {
	changes := admin.Between(models, own.models)
	if len(changes) == 0 || own.at < s.mark.SettingsAt {
		return models, nil
	}
	if !own.reloaded {
		if _, err := engine.Open(own.models, options); err != nil {
			return nil, err
		}
	}
	// After a clean stop nothing beyond the checkpoint has been answered, so a backlog that was
	// written for the new settings can have them.
	if !own.reloaded && !s.mark.Open && s.offset >= s.mark.Answered && len(s.mark.Pending) == 0 {
		s.mark.Report(&admin.Record{Type: admin.SettingsChanged, At: own.at, Since: s.offset, Changes: changes})
		return own.models, nil
	}
	s.request = &admin.Record{Type: admin.ChangeSettings, At: own.at, Changes: changes}
	return models, nil
}

// changeSettings obeys a request that the session has just reached. All of it holds from the next
// record, or none. A refusal is reported, since the log alone cannot show it to a rebuild.
func (s *session) changeSettings(request *admin.Record) {
	changed := request.Changes.Applied(s.inForce)
	if err := s.admit(changed, request.At); err != nil {
		s.logger.Error("keeping the settings in force", "offset", s.offset-1, "error", err)
		s.mark.Report(&admin.Record{Type: admin.SettingsRefused, At: request.At, Since: s.offset})
		return
	}
	s.mark.SettingsAt = request.At
	s.mark.Pending = slices.Insert(s.mark.Pending, 0, stored.Change{Offset: s.offset, Models: changed})
	if names := slices.Sorted(maps.Keys(admin.Between(s.inForce, changed))); len(names) > 0 {
		s.logger.Info("settings changed", "offset", s.offset, "models", fmt.Sprint(names))
	}
}

// admit says why settings that were read at a time cannot follow those in force, or returns nil.
func (s *session) admit(models model.Models, at int64) error {
	if at < s.mark.SettingsAt {
		return errors.New("they are newer than those asked for")
	}
	if _, err := wire.NewDecoder(models); err != nil {
		return err
	}
	return s.pipeline.Engine.Admits(models)
}

// partitionSettings is what the store says of a partition's settings.
type partitionSettings struct {
	models model.Models
	at     int64
}

// checkAgainstStore returns a *Stop if the models do not fit what a partition has learned.
func (r *Runner) checkAgainstStore(ctx context.Context, number int, models model.Models) (found partitionSettings, err error) {
	source := stored.Unfenced(ctx, r.config.Store, number)
	mark, err := stored.ReadMark(source)
	if mark != nil {
		found.at = mark.SettingsAt
		found.models, err = engine.StoredModels(source)
	}
	if err == nil {
		_, err = engine.Open(models, engine.Options{Source: source})
	}
	if stop := StopFor(err); stop != nil {
		return found, stop
	}
	return found, err
}

// checkSettings dates the settings that the instance starts with. It leaves every fault but a
// conflict, an outage included, for the partitions to find.
func (r *Runner) checkSettings(ctx context.Context) error {
	if r.reloading.Acquire(ctx, 1) != nil {
		return nil //nolint:nilerr // the instance is stopping
	}
	defer r.reloading.Release(1)
	own := *r.own.Load()
	count, _ := r.log.Partitions(ctx, r.config.Group.Topic)
	for number := range count {
		found, err := r.checkAgainstStore(ctx, number, own.models)
		stop := StopFor(err)
		if stop != nil && stop.Cause == SettingsConflict {
			return stop
		}
		if err != nil && stop == nil {
			break
		}
		own.at = laterThan(found.at, own.at)
	}
	r.own.Store(&own)
	return nil
}

// laterThan keeps a host whose clock is behind from taking its settings for older ones.
func laterThan(inForce, at int64) int64 { return max(at, inForce+1) }

func nowMillis() int64 { return time.Now().UnixMilli() }
