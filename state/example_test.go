package state_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/weighvane/weighvane/state"
)

func Example() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "state"))
	defer os.RemoveAll(dir)
	// For Redis: state.OpenRedis(state.RedisConfig{URL: "redis://localhost:6379/0"}).
	store := must(state.OpenFile(filepath.Join(dir, "state.db")))
	defer store.Close()

	first := must(store.Acquire(ctx, 0))
	checkpoint := &state.Checkpoint{Offset: 42, Put: []state.Entry{{Name: "total", Value: []byte("1250")}}}
	if err := first.Commit(ctx, checkpoint); err != nil {
		log.Panic(err)
	}

	// Another process takes the partition over, and finds the state and the offset in step.
	second := must(store.Acquire(ctx, 0))
	offset, _ := second.Offset()
	fmt.Printf("resume at %d with total %s\n", offset, must(second.Load(ctx, []string{"total"}))[0])

	err := first.Commit(ctx, &state.Checkpoint{Offset: 43})
	fmt.Println("the first owner is fenced:", errors.Is(err, state.ErrFenced))
	// Output:
	// resume at 42 with total 1250
	// the first owner is fenced: true
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}
