package relearn

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/state"
)

// Stage is the new state of one partition. An error from any method ends it, and is fit to show.
type Stage struct {
	*stored.Writer
	job    *Job
	repair *admin.Repair
	live   stored.Source
	// inForce holds the settings that the partition had when the stage began, and final those of
	// the repaired models afterwards.
	inForce, final model.Models
	outcome        admin.Outcome
	// rebuild is nil in a reset or drop.
	rebuild *rebuild
}

// Stage begins the work on a partition.
func (j *Job) Stage(ctx context.Context, partition int) (*Stage, error) {
	w, err := j.blank(ctx, partition)
	if err != nil {
		return nil, err
	}
	s := &Stage{Writer: w, job: j, repair: j.request.Repair, live: stored.Unfenced(ctx, j.Store, partition)}
	s.inForce, err = engine.StoredModels(s.live)
	if s.tolerate(err) != nil {
		return nil, err
	}
	name := s.repair.Model
	settings := admin.Lookup(s.inForce, name)
	if j.Stopped {
		settings = nil
	}
	switch {
	case name == "":
		s.final = j.Models
	case s.repair.Op == admin.Drop && settings != nil:
		return nil, fmt.Errorf("model %s is still in the settings: remove it there and reload, then drop it", name)
	case s.repair.Op == admin.Drop:
	case s.repair.Settings != nil:
		s.final = model.Models{name: *s.repair.Settings}
	case settings != nil:
		s.final = model.Models{name: *settings}
	case s.repair.Op == admin.Rebuild:
		return nil, UnknownModel(name, slices.Collect(maps.Keys(s.inForce)))
	}
	if len(s.inForce) == 0 {
		s.inForce = s.final
	}
	if s.repair.Op == admin.Rebuild {
		s.rebuild, err = newRebuild(s)
	}
	return s, err
}

// IsUnreadable reports whether an error is of state that is damaged or too new, and not of an outage.
func IsUnreadable(err error) bool {
	_, damaged := errors.AsType[*entries.StateError](err)
	return damaged || errors.Is(err, state.ErrUnreadable)
}

// tolerate drops the error of damaged state in a rebuild of every model, which needs none of it.
func (s *Stage) tolerate(err error) error {
	if s.repair.Model == "" && IsUnreadable(err) {
		return nil
	}
	return err
}

// Position is how far the live partition has come, and what it has counted on the way.
type Position struct {
	Offset int64
	Models map[string]engine.ModelSummary
}

// Live returns the position of the partition's last checkpoint. Its Models are nil if that is unknown.
func (s *Stage) Live() (Position, error) {
	for {
		before, found, err := s.job.Store.Offset(s.Ctx, s.Partition)
		if err != nil || !found {
			return Position{}, s.tolerate(err)
		}
		e, err := engine.OpenStored(s.live)
		if err != nil {
			return Position{Offset: before}, s.tolerate(err)
		}
		after, _, err := s.job.Store.Offset(s.Ctx, s.Partition)
		if err != nil || after == before {
			return Position{before, e.Summary().Models}, err
		}
	}
}

// CatchUp brings the stage to a position, and says what the repair would do if it ended there.
// It refuses a rebuild that would lose or invent rounds.
func (s *Stage) CatchUp(to Position) (*admin.Outcome, error) {
	live, known := to.Models[s.repair.Model]
	s.Offset = to.Offset
	s.outcome.Known = len(s.final) > 0 || known
	if !s.outcome.Known {
		s.outcome.Models = slices.AppendSeq(slices.Collect(maps.Keys(to.Models)), maps.Keys(s.job.Models))
		slices.Sort(s.outcome.Models)
	}
	if s.rebuild == nil {
		s.outcome.Keys = live.Keys
		s.outcome.Rounds = live.Learned
	} else if err := s.rebuild.catchUp(to); err != nil {
		return nil, err
	}
	outcome := s.outcome
	outcome.Skipped = slices.Clone(outcome.Skipped)
	outcome.Ahead = slices.Clone(outcome.Ahead)
	return &outcome, nil
}

// Finish completes the new state, and returns the report of its taking the old one's place.
// Old must visit the old state's keys, so that their automatic ids are not given out again.
func (s *Stage) Finish(old stored.Scanner) (*admin.Record, error) {
	var err error
	if s.rebuild != nil {
		err = s.rebuild.finish(old)
	} else {
		err = s.stageEmpty()
	}
	if err != nil {
		return nil, err
	}
	before := maps.Clone(s.inForce)
	maps.DeleteFunc(before, func(name string, _ model.Settings) bool { return !s.repair.Covers(name) })
	repair := *s.repair
	repair.Settings = nil // the changes say so, if they are new
	return &admin.Record{
		Type: admin.Repaired, At: s.job.request.At, Since: s.Offset, Changes: admin.Between(before, s.final), Repair: &repair, Outcome: &s.outcome,
	}, nil
}

// Outdated reports whether the model's settings in force are no longer those that the stage began with.
func (s *Stage) Outdated(inForce model.Models) bool {
	return !admin.Same(admin.Lookup(s.inForce, s.repair.Model), admin.Lookup(inForce, s.repair.Model))
}

func (s *Stage) stageEmpty() error {
	// A model that is to leave is missing here, but an empty stage could not be read back.
	models := admin.Changes{s.repair.Model: {To: admin.Lookup(s.final, s.repair.Model)}}.Applied(s.inForce)
	if len(models) == 0 {
		models = s.job.Models
	}
	e, err := Blank(s.repair.Model, models, s.live, s)
	if err != nil {
		return err
	}
	return s.Save(e, 0)
}

// UnknownModel is the error for a repair of a model that is not one of those known.
func UnknownModel(name string, known []string) error {
	slices.Sort(known)
	return fmt.Errorf("there is no model %q; the models are %s", name, strings.Join(slices.Compact(known), ", "))
}
