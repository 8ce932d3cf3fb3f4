package state

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/redis/go-redis/v9"
)

// followFailovers makes a Cluster client look for a slot's new master as soon as the old one fails.
// By itself, go-redis keeps sending transactions to a dead master for up to a minute.
func followFailovers(cluster *redis.ClusterClient) {
	cluster.OnNewNode(func(node *redis.Client) { node.AddHook(failoverHook{cluster}) })
}

type failoverHook struct {
	cluster *redis.ClusterClient
}

func (failoverHook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (failoverHook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (h failoverHook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, command redis.Cmder) error {
		err := next(ctx, command)
		// Every commit starts with WATCH, and every load is an HMGET.
		if err == nil || (command.Name() != "watch" && command.Name() != "hmget") {
			return err
		}
		h.cluster.ReloadState(ctx)
		if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() && ctx.Err() == nil {
			// go-redis would wait for the same silent node three more times, if it knew this for a timeout.
			return fmt.Errorf("a node of the Redis Cluster did not answer: %s", failure.Error())
		}
		return err
	}
}
