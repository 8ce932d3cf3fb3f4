package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service"
	"github.com/weighvane/weighvane/internal/service/inspect"
)

// lookPatience keeps a store that is down from holding up an urgent control.
const lookPatience = 3 * time.Second

// doubt returns a warning if the control names a key or expert that the last checkpoints lack, or "".
// That is no error, because its first event may be yet to come.
func (e *controlEvent) doubt(ctx context.Context, writer *service.Writer) (warning string) {
	if e.All && !e.Op.NeedsExpert() {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, lookPatience)
	defer cancel()
	settings := writer.Settings.Models[e.Model]
	declared := slices.AppendSeq(slices.Clone(settings.Arms), maps.Keys(settings.Experts))
	err := writer.Look(ctx, func(views service.Views) (err error) {
		warning, err = e.findSlip(ctx, views, declared)
		return err
	})
	switch {
	case err == nil:
		return warning
	case len(settings.Arms) > 0 && e.Op.NeedsExpert() && e.Op != engine.Add && !slices.Contains(declared, e.Expert):
		return e.unknownExpert(declared)
	}
	return fmt.Sprintf("the names in it could not be checked: %v", err)
}

// findSlip takes the names of the experts or arms that the settings declare.
func (e *controlEvent) findSlip(ctx context.Context, views service.Views, declared []string) (string, error) {
	key := e.Key
	if e.All {
		// Any key knows the experts that have yet to be scored.
		page, err := views.Keys(ctx, e.Model, inspect.KeyQuery{Limit: 1})
		if err != nil {
			return "", err
		}
		if len(page.Keys) > 0 {
			key = page.Keys[0].Key
		}
	}
	learner, err := views.Learner(ctx, e.Model, key, -1)
	switch absent := errors.Is(err, inspect.ErrUnknownLearner); {
	case absent && !e.All:
		return e.unknownKey(ctx, views), nil
	case absent:
		learner = &engine.LearnerView{}
	case err != nil:
		return "", err
	}
	if !e.Op.NeedsExpert() {
		return "", nil
	}
	known := slices.AppendSeq(slices.Concat(declared, learner.Retired), maps.Keys(learner.Weights))
	if e.All || len(learner.Horizons) > 1 {
		fleet, err := views.Experts(ctx, e.Model)
		if err != nil {
			return "", err
		}
		for _, expert := range fleet.Experts {
			known = append(known, expert.Name)
		}
	}
	// A name that is added is meant to be new, unless it differs from an old one only in case.
	isNew := e.Op == engine.Add && !slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, e.Expert) })
	if isNew || len(known) == 0 || slices.Contains(known, e.Expert) {
		return "", nil
	}
	return e.unknownExpert(known), nil
}

func (e *controlEvent) unknownExpert(known []string) string {
	const listed = 20
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	warning := fmt.Sprintf("model %s has no expert or arm %q", e.Model, e.Expert)
	if !e.All {
		warning += fmt.Sprintf(" for key %q", e.Key)
	}
	if near := config.Nearest(e.Expert, known); near != "" {
		return fmt.Sprintf("%s: did you mean %q?", warning, near)
	}
	if len(known) > listed {
		return fmt.Sprintf("%s: it has %q and %d more", warning, known[:listed], len(known)-listed)
	}
	return fmt.Sprintf("%s: it has %q", warning, known)
}

// unknownKey looks for the key that was meant among those that start alike, and then among the first of all.
func (e *controlEvent) unknownKey(ctx context.Context, views service.Views) string {
	warning := fmt.Sprintf("model %s has had no event for key %q", e.Model, e.Key)
	letters := []rune(e.Key)
	prefixes := []string{strings.ToLower(e.Key), strings.ToUpper(e.Key), string(letters[:len(letters)*3/4]), string(letters[:len(letters)/2]), ""}
	var keys []string
	for _, prefix := range slices.Compact(prefixes) {
		page, err := views.Keys(ctx, e.Model, inspect.KeyQuery{Prefix: prefix, Limit: inspect.MaxPage})
		if err != nil {
			break // the warning holds without a suggestion
		}
		for _, k := range page.Keys {
			keys = append(keys, k.Key)
		}
	}
	if near := config.Nearest(e.Key, keys); near != "" {
		return fmt.Sprintf("%s: did you mean %q?", warning, near)
	}
	return warning
}
