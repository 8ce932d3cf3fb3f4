package state

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
)

// aclRules is what an ACL user needs besides the keys. Only a Cluster uses the last two.
const aclRules = "+@read +@write +@transaction +@connection -@dangerous +info +cluster|slots +command"

const askProvider = "make sure, in the settings of the server or its provider, that "

func (s *redisStore) Check(ctx context.Context) ([]Finding, error) {
	var (
		mu       sync.Mutex
		findings []Finding
	)
	err := s.eachMaster(ctx, func(ctx context.Context, master *redis.Client) error {
		found, err := checkDurability(ctx, master)
		mu.Lock()
		defer mu.Unlock()
		for _, finding := range found {
			if !slices.Contains(findings, finding) {
				findings = append(findings, finding)
			}
		}
		return err
	})
	if err == nil {
		err = s.rehearse(ctx)
	}
	if refusal, ok := errors.AsType[redis.Error](err); ok {
		return append(findings, Finding{Failure, "Redis refuses a command that checkpoints need: " + refusal.Error(), s.remedy(refusal)}), nil
	}
	if err != nil {
		return nil, fmt.Errorf("state: reach Redis: %w", err)
	}
	return findings, nil
}

func (s *redisStore) eachMaster(ctx context.Context, visit func(context.Context, *redis.Client) error) error {
	if cluster, ok := s.client.(*redis.ClusterClient); ok {
		return cluster.ForEachMaster(ctx, visit)
	}
	return visit(ctx, s.client.(*redis.Client))
}

// checkDurability reads INFO, since hosted services often withhold CONFIG.
func checkDurability(ctx context.Context, master *redis.Client) ([]Finding, error) {
	info := master.InfoMap(ctx)
	if redis.IsPermissionError(info.Err()) {
		return []Finding{{Warning, "the user may not run INFO, so eviction and persistence were not checked",
			"add +info to the user's ACL rules"}}, nil
	}
	if refusal, ok := errors.AsType[redis.Error](info.Err()); ok && !redis.IsAuthError(refusal) {
		return []Finding{{Warning, "this Redis does not offer INFO, so eviction and persistence were not checked",
			askProvider + "maxmemory-policy is noeviction, and that writes are kept over a restart"}}, nil
	}
	if info.Err() != nil {
		return nil, info.Err()
	}
	return durability(info.Item("Memory", "maxmemory_policy"), info.Item("Persistence", "aof_enabled")), nil
}

// durability judges two fields of INFO. Hosted services may leave either out.
func durability(policy, appendOnly string) []Finding {
	var findings []Finding
	switch {
	case policy == "":
		findings = append(findings, Finding{Warning, "INFO does not give maxmemory_policy, so eviction was not checked",
			askProvider + "maxmemory-policy is noeviction"})
	case strings.HasPrefix(policy, "allkeys"): // The volatile policies evict only keys that expire, and ours never do.
		findings = append(findings, Finding{Failure,
			"maxmemory-policy is " + policy + ", so Redis may evict a partition's whole state",
			"run CONFIG SET maxmemory-policy noeviction, and put the same in redis.conf"})
	}
	switch appendOnly {
	case "":
		findings = append(findings, Finding{Warning, "INFO does not give aof_enabled, so persistence was not checked",
			askProvider + "writes are kept over a restart"})
	case "0":
		findings = append(findings, Finding{Warning,
			"appendonly is off, so a restart of Redis loses everything since its last snapshot, if it takes any",
			"run CONFIG SET appendonly yes, and put the same in redis.conf"})
	}
	return findings
}

// rehearse runs every command of the store on a partition that no topic has, and removes it.
func (s *redisStore) rehearse(ctx context.Context) error {
	partition := -1 - rand.IntN(1<<30)
	lease, err := s.Acquire(ctx, partition)
	if err != nil {
		return err
	}
	names := []string{fmt.Sprint("check", partition)}
	entries := []Entry{{names[0], []byte("{}")}}
	committed := lease.Commit(ctx, &Checkpoint{Put: entries, Delete: names, Index: names, Unindex: names, Views: entries})
	_, ranged := s.Range(ctx, partition, []Span{{}}, 1)
	scanned := s.Scan(ctx, partition, func(string, []byte) error { return nil })
	return errors.Join(committed, ranged, scanned, lease.Clear(ctx), s.client.Unlink(ctx, s.keys(partition).state).Err())
}

func (s *redisStore) remedy(refusal error) string {
	_, moved := redis.IsMovedError(refusal)
	switch {
	case redis.IsAuthError(refusal):
		return "correct the username and password"
	case redis.IsPermissionError(refusal):
		return fmt.Sprintf("give the user the ACL rules ~%s:* %s", s.prefix, aclRules)
	case redis.IsOOMError(refusal):
		return "raise maxmemory, or free memory in Redis. `weighvane state reset` works on a full Redis"
	case redis.IsReadOnlyError(refusal):
		return "connect to the master, or through Sentinel, rather than to a replica"
	case moved, redis.HasErrorPrefix(refusal, "CROSSSLOT"):
		return "this server is part of a Redis Cluster: list it among the Cluster addresses"
	default:
		return "see the log of the Redis server"
	}
}
