package state

import (
	"context"
	"errors"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/weighvane/weighvane/internal/base/fence"
)

// itemsPerCommand keeps each command far below the argument limits of Redis and its proxies.
const itemsPerCommand = 1000

// update uses WATCH and MULTI. A script would save two round trips, but Redis would copy and
// hash every value on its way through Lua: see BenchmarkRedisCommit.
func (s *redisStore) update(ctx context.Context, partition int, decide func([]byte) (*change, error)) error {
	k := s.keys(partition)
	attempt := func(tx *redis.Tx) error {
		values, err := readHash(ctx, tx.Process, k.state, nil)
		if err != nil {
			return err
		}
		c, err := decide(values[0])
		if c == nil {
			return err
		}
		t := transaction{ctx, tx.TxPipeline(), k}
		if c.Clear {
			views, err := tx.SMembers(ctx, k.views).Result()
			if err != nil {
				return err
			}
			t.deleteViews(views)
			t.pipe.Unlink(ctx, k.state, k.index, k.views)
		}
		t.write(c)
		commands := t.pipe.Cmds()
		err = t.exec()
		if redis.IsOOMError(err) && fence.IsFreeing(ctx) {
			return t.execWhileFull(tx, values[0], commands)
		}
		if redis.IsReadOnlyError(err) {
			// go-redis hangs up on a demoted master only when it refuses a write outside a
			// transaction. This one names no field that can exist.
			tx.HDel(ctx, k.state, escape)
		}
		return err
	}
	for {
		if err := s.client.Watch(ctx, attempt, k.state); !errors.Is(err, redis.TxFailedErr) {
			return err
		}
	}
}

// A transaction collects the commands of one change.
type transaction struct {
	ctx  context.Context
	pipe redis.Pipeliner
	keys keys
}

// rawValue lets a pointer to bytes be a command argument, which saves an allocation.
type rawValue []byte

func (v *rawValue) MarshalBinary() ([]byte, error) { return *v, nil }

func (t transaction) write(c *change) {
	cp, k := &c.Checkpoint, t.keys
	queue(t, cp.Delete, func(args []any, name *string) []any { return append(args, field(name)) }, "hdel", k.state)
	queue(t, cp.Put, func(args []any, e *Entry) []any {
		return append(args, field(&e.Name), (*rawValue)(&e.Value))
	}, "hset", k.state)
	queue(t, cp.Unindex, appendName, "zrem", k.index)
	queue(t, cp.Index, func(args []any, member *string) []any { return append(args, "0", member) }, "zadd", k.index)
	t.writeViews(cp.Views)
	t.pipe.HSet(t.ctx, k.state, headField, c.Head)
}

func (t transaction) writeViews(views []Entry) {
	var deleted []string
	kept := make([]Entry, 0, len(views))
	for _, view := range views {
		if view.Value == nil {
			deleted = append(deleted, view.Name)
		} else {
			kept = append(kept, view)
		}
	}
	t.deleteViews(deleted)
	queue(t, kept, func(args []any, e *Entry) []any {
		return append(args, t.keys.viewPrefix+e.Name, (*rawValue)(&e.Value))
	}, "mset")
	queue(t, kept, func(args []any, e *Entry) []any { return append(args, &e.Name) }, "sadd", t.keys.views)
}

func (t transaction) deleteViews(names []string) {
	queue(t, names, func(args []any, name *string) []any { return append(args, t.keys.viewPrefix+*name) }, "unlink")
	queue(t, names, appendName, "srem", t.keys.views)
}

func appendName(args []any, name *string) []any { return append(args, name) }

// queue adds the command as many times as it takes to carry all the items.
func queue[T any](t transaction, items []T, appendItem func([]any, *T) []any, command ...any) {
	for chunk := range slices.Chunk(items, itemsPerCommand) {
		args := append(make([]any, 0, len(command)+2*len(chunk)), command...)
		for i := range chunk {
			args = appendItem(args, &chunk[i])
		}
		t.pipe.Do(t.ctx, args...)
	}
}

func (t transaction) exec() error {
	commands, err := t.pipe.Exec(t.ctx)
	if redis.IsExecAbortError(err) {
		// The refused command knows why: no memory, no permission, a read-only replica.
		for _, command := range commands {
			if cause := command.Err(); cause != nil && !redis.IsExecAbortError(cause) {
				return cause
			}
		}
	}
	return err
}
