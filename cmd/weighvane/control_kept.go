package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service"
	"github.com/weighvane/weighvane/internal/service/inspect"
)

// keptArms says how many of a bandit's users a pin or retire without now does not reach, or "" if none.
func (e *controlEvent) keptArms(ctx context.Context, writer *service.Writer) string {
	if e.Now || e.Op != engine.Pin && e.Op != engine.Retire || writer.Settings.Models[e.Model].Arms == nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, lookPatience)
	defer cancel()
	var ids uint64
	err := writer.Look(ctx, func(views service.Views) error {
		overview, err := views.Overview(ctx)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(overview.Models, func(m inspect.Model) bool { return m.Name == e.Model }); i >= 0 {
			ids = overview.Models[i].Open + overview.Models[i].Remembered
		}
		return nil
	})
	const rest = "keep the arm that they have, for up to two windows. To move them at once, send this again with --now."
	switch {
	case err != nil:
		return "Recent ids " + rest
	case ids == 0:
		return ""
	case e.All:
		return fmt.Sprintf("The model's recent ids, %d in all, %s", ids, rest)
	}
	return fmt.Sprintf("This key's recent ids, of %d in the model, %s", ids, rest)
}
