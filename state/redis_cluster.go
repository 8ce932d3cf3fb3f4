package state

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/redis/go-redis/v9"
)

// slotsTimeout is how long one node may take to say who has the slots. It may be the one that has failed.
const slotsTimeout = 3 * time.Second

// followFailovers makes a Cluster client look for a slot's new master as soon as the old one fails.
// By itself, go-redis keeps sending transactions to a dead master for up to a minute.
func followFailovers(cluster *redis.ClusterClient) {
	cluster.OnNewNode(func(node *redis.Client) { node.AddHook(failoverHook{cluster}) })
}

type failoverHook struct {
	cluster *redis.ClusterClient
}

func (failoverHook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (h failoverHook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, commands []redis.Cmder) error {
		err := next(ctx, commands)
		// Other pipelines greet a node, perhaps in the course of a look-up.
		if commands[0].Name() == "multi" && timedOut(ctx, err) {
			h.lookUpSlots(ctx)
		}
		return err
	}
}

func (h failoverHook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, command redis.Cmder) error {
		if command.Name() == "cluster" {
			briefly, cancel := context.WithTimeout(ctx, slotsTimeout)
			defer cancel()
			return next(briefly, command)
		}
		err := next(ctx, command)
		// Every commit starts with WATCH, and every load is an HMGET.
		if err == nil || (command.Name() != "watch" && command.Name() != "hmget") {
			return err
		}
		if !timedOut(ctx, err) {
			h.cluster.ReloadState(ctx)
			return err
		}
		h.lookUpSlots(ctx)
		// go-redis would wait for the same silent node three more times, if it knew this for a timeout.
		return fmt.Errorf("a node of the Redis Cluster did not answer: %s", err.Error())
	}
}

// lookUpSlots waits for the answer, which ReloadState does not, so that the next try cannot
// overtake it and wait for the silent node again.
func (h failoverHook) lookUpSlots(ctx context.Context) {
	// The next try reports a cluster that cannot be reached.
	_ = h.cluster.ForEachMaster(ctx, func(context.Context, *redis.Client) error { return nil })
}

// timedOut reports whether a node was silent for longer than the client waits, while the caller still does.
func timedOut(ctx context.Context, err error) bool {
	failure, ok := errors.AsType[net.Error](err)
	return ok && failure.Timeout() && ctx.Err() == nil
}
