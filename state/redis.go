package state

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/redis/go-redis/v9"
)

// The head shares a hash with the entries, so that neither can be lost without the other.
// An entry whose name starts with the escape gets a second one, and so never collides with it.
const (
	escape    = "!"
	headField = escape + "head"
)

type redisStore struct {
	partitions
	client redis.UniversalClient
	prefix string
}

// keys are one partition's Redis keys, which share a hash tag and so a Cluster slot.
type keys struct {
	state, index, views, viewPrefix string
}

func (s *redisStore) keys(partition int) keys {
	tagged := fmt.Sprintf("%s:{%d}:", s.prefix, partition)
	k := keys{state: tagged + "state", index: tagged + "index", views: tagged + "views", viewPrefix: s.prefix + ":view:"}
	if _, ok := s.client.(*redis.ClusterClient); ok {
		k.viewPrefix = tagged + "view:"
	}
	return k
}

// field returns an entry's hash field. A pointer becomes a command argument without an allocation.
func field(name *string) *string {
	if strings.HasPrefix(*name, escape) {
		return new(escape + *name)
	}
	return name
}

func (s *redisStore) read(ctx context.Context, partition int, names []string) ([]byte, [][]byte, error) {
	values, err := readHash(ctx, s.client.Process, s.keys(partition).state, names)
	if err != nil {
		return nil, nil, err
	}
	return values[0], values[1:], nil
}

// readHash returns the head and then the named entries.
func readHash(ctx context.Context, process func(context.Context, redis.Cmder) error, key string, names []string) ([][]byte, error) {
	args := append(make([]any, 0, 3+len(names)), "hmget", key, headField)
	for i := range names {
		args = append(args, field(&names[i]))
	}
	command := redis.NewSliceCmd(ctx, args...)
	if err := process(ctx, command); err != nil {
		return nil, err
	}
	values := make([][]byte, 1+len(names))
	for i, reply := range command.Val() {
		switch value, stored := reply.(string); {
		case stored && value == "":
			values[i] = []byte{}
		case stored:
			// go-redis reads each string into memory of its own. A copy would double a load's garbage.
			values[i] = unsafe.Slice(unsafe.StringData(value), len(value))
		}
	}
	return values, nil
}

func (s *redisStore) Scan(ctx context.Context, partition int, visit func(name string, value []byte) error) error {
	// Entries can be large, so a page starts small, and follows the largest entry so far.
	count, largest := 1, 1
	for cursor := uint64(0); ; count = max(min(2*count, scanPage, scanBytes/largest), 1) {
		page, next, err := s.client.HScan(ctx, s.keys(partition).state, cursor, "", int64(count)).Result()
		for pair := range slices.Chunk(page, 2) {
			largest = max(largest, len(pair[1]))
			if pair[0] == headField {
				continue
			}
			if err := visit(strings.TrimPrefix(pair[0], escape), []byte(pair[1])); err != nil {
				return err
			}
		}
		cursor = next
		if err != nil || cursor == 0 {
			return failed("scan", partition, err)
		}
	}
}

func (s *redisStore) Range(ctx context.Context, partition int, spans []Span, limit int) ([]string, error) {
	if limit <= 0 {
		return nil, nil
	}
	key := s.keys(partition).index
	pipe := s.client.Pipeline()
	replies := make([]*redis.StringSliceCmd, len(spans))
	for i, span := range spans {
		to := "(" + span.To
		if span.To == "" {
			to = "+"
		}
		replies[i] = redis.NewStringSliceCmd(ctx, "zrangebylex", key, "["+span.From, to, "limit", 0, limit)
		_ = pipe.Process(ctx, replies[i]) // Only queues.
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, failed("read the index of", partition, err)
	}
	var members []string
	for _, reply := range replies {
		found := reply.Val()
		members = append(members, found[:min(len(found), limit-len(members))]...)
	}
	return members, nil
}

func (s *redisStore) Close() error {
	return s.client.Close()
}
