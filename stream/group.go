package stream

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// GroupMembers returns how many members a group has. One that crashed counts until its session
// times out.
func (c *Client) GroupMembers(ctx context.Context, group string) (int, error) {
	described, err := c.describeGroup(ctx, group)
	return len(described.Members), err
}

// Unassigned returns the partitions of a topic that a group has given to none of its members.
// It returns none for a group that has no members or is rebalancing.
func (c *Client) Unassigned(ctx context.Context, group, topic string) ([]int, error) {
	count, err := c.Partitions(ctx, topic)
	if err != nil {
		return nil, err
	}
	described, err := c.describeGroup(ctx, group)
	if err != nil || described.State != "Stable" {
		return nil, err
	}
	assigned := map[int]bool{}
	for _, member := range described.Members {
		partitions, err := decodeAssignment(member.MemberAssignment, topic)
		if err != nil {
			return nil, groupError("describe", group, err)
		}
		for _, partition := range partitions {
			assigned[partition] = true
		}
	}
	var unassigned []int
	for partition := range count {
		if !assigned[partition] {
			unassigned = append(unassigned, partition)
		}
	}
	return unassigned, nil
}

// CheckJoin returns the error with which the brokers would turn Consume away: ErrDenied, or one
// that names the session timeout. It does not disturb the group.
func (c *Client) CheckJoin(ctx context.Context, group Group) error {
	// A coordinator judges the permission and the timeout before it looks for the member.
	m := c.newMember(group)
	m.id = "not-a-member"
	return c.onCoordinator(ctx, "join", group.Name, func(coordinator string) error {
		_, err := m.sendJoin(ctx, coordinator)
		if errors.Is(err, kerr.UnknownMemberID) {
			return nil
		}
		return err
	})
}

func (c *Client) describeGroup(ctx context.Context, group string) (described kmsg.DescribeGroupsResponseGroup, err error) {
	err = c.onCoordinator(ctx, "describe", group, func(coordinator string) error {
		response, err := send[*kmsg.DescribeGroupsResponse](ctx, c, coordinator, &kmsg.DescribeGroupsRequest{Groups: []string{group}})
		if err != nil {
			return err
		}
		described, err = only(response.Groups)
		if err != nil || described.ErrorCode == kerr.GroupIDNotFound.Code {
			return err
		}
		return kerr.ErrorForCode(described.ErrorCode)
	})
	return described, err
}

// onCoordinator retries attempt on the broker that coordinates the group.
func (c *Client) onCoordinator(ctx context.Context, verb, group string, attempt func(coordinator string) error) error {
	return groupError(verb, group, c.retry(ctx, briefly, func() error {
		coordinator, err := c.findCoordinator(ctx, group)
		if err != nil {
			return err
		}
		return attempt(coordinator)
	}))
}

// findCoordinator returns an address.
func (c *Client) findCoordinator(ctx context.Context, group string) (string, error) {
	response, _, err := askAny[*kmsg.FindCoordinatorResponse](ctx, c, func() kmsg.Request {
		return &kmsg.FindCoordinatorRequest{CoordinatorKey: group}
	})
	if err != nil {
		return "", err
	}
	return joinAddress(response.Host, response.Port), brokerError(response.ErrorCode, response.ErrorMessage)
}

func groupError(verb, group string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("stream: %s group %q: %w", verb, group, err)
}
