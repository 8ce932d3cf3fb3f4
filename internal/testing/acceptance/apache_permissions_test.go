package acceptance

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weighvane/weighvane/internal/tools/check"
)

// A grant is one ACL of a tenant. Its resource is a topic's suffix, or "" for the group.
type grant struct {
	operation kmsg.ACLOperation
	resource  string
}

// documentedGrants is the table in docs/kafka.md.
var documentedGrants = []grant{
	{kmsg.ACLOperationRead, ""},
	{kmsg.ACLOperationRead, ".events"}, {kmsg.ACLOperationWrite, ".events"}, {kmsg.ACLOperationDescribeConfigs, ".events"},
	{kmsg.ACLOperationRead, ".predictions"}, {kmsg.ACLOperationWrite, ".predictions"}, {kmsg.ACLOperationDescribeConfigs, ".predictions"},
	{kmsg.ACLOperationWrite, ".scores"}, {kmsg.ACLOperationDescribeConfigs, ".scores"}, {kmsg.ACLOperationCreate, ".scores"},
	{kmsg.ACLOperationRead, ".rejected"}, {kmsg.ACLOperationWrite, ".rejected"}, {kmsg.ACLOperationDescribeConfigs, ".rejected"},
}

// What a service can do.
const (
	worksFully    = "works"
	exitsAtStart  = "exits"
	stopsRefused  = "stops with kafka_refused"
	answersNoHTTP = "learns, but does not answer over HTTP"
)

// Each user lacks one grant. In its place it may describe the resource, which is all that a careless check would ask.
var aclCases = []struct {
	user    string
	lacks   grant
	setting string
	// finding is the status and a part of the remedy that check must give.
	status       check.Status
	remedy, does string
}{
	{user: "all", does: worksFully},
	{"group", grant{kmsg.ACLOperationRead, ""}, "", check.Failure, "Read on the group", exitsAtStart},
	{"readevents", grant{kmsg.ACLOperationRead, ".events"}, "", check.Failure, "Read on the topic readevents.events", stopsRefused},
	{"writeevents", grant{kmsg.ACLOperationWrite, ".events"}, "", check.Failure, "Write on the topic writeevents.events", answersNoHTTP},
	{"writepredictions", grant{kmsg.ACLOperationWrite, ".predictions"}, "", check.Failure, "Write on the topic writepredictions.p", stopsRefused},
	{"writescores", grant{kmsg.ACLOperationWrite, ".scores"}, "", check.Failure, "Write on the topic writescores.scores", stopsRefused},
	{"writerejected", grant{kmsg.ACLOperationWrite, ".rejected"}, "", check.Failure, "Write on the topic writerejected.r", stopsRefused},
	{"readpredictions", grant{kmsg.ACLOperationRead, ".predictions"}, "", check.Warning, "Read on the topic readpredictions.p", answersNoHTTP},
	{"readrejected", grant{kmsg.ACLOperationRead, ".rejected"}, "", check.Warning, "Read on the topic readrejected.r", worksFully},
	{"configs", grant{kmsg.ACLOperationDescribeConfigs, ".events"}, "", check.Warning, "DescribeConfigs", worksFully},
	{"create", grant{kmsg.ACLOperationCreate, ".scores"}, "", check.Failure, "Create on the topic create.scores", exitsAtStart},
	{user: "timeout", setting: "session_timeout: 2s", status: check.Failure, remedy: "kafka.session_timeout", does: exitsAtStart},
}

func (k *securedKafka) permissions(t *testing.T) {
	t.Parallel()
	for _, c := range aclCases {
		t.Run(c.user, func(t *testing.T) {
			t.Parallel()
			n := k.userWithout(t, c.user, c.lacks, c.setting)
			if c.status != check.Failure {
				assert.Empty(t, n.check(check.Failure))
			}
			if c.status == "" {
				assert.Empty(t, n.check(check.Warning))
			} else {
				assert.Contains(t, n.check(c.status), c.remedy)
			}
			assert.Equal(t, c.does, n.observe(k.Client(t)))
		})
	}
}

// revokedGrants are taken from these users while their service runs.
var revokedGrants = map[string]grant{
	"losesgroup":       {kmsg.ACLOperationRead, ""},
	"losesevents":      {kmsg.ACLOperationRead, ".events"},
	"losespredictions": {kmsg.ACLOperationWrite, ".predictions"},
}

func (k *securedKafka) revocations(t *testing.T) {
	slow(t)
	t.Parallel()
	for user, g := range revokedGrants {
		t.Run(user, func(t *testing.T) {
			t.Parallel()
			n := k.userWithout(t, user, grant{}, "")
			service := n.run()
			n.awaitAnswer(service)

			k.Admin(t, "revoke", func(ctx context.Context, admin *kadm.Client) error {
				_, err := admin.DeleteACLs(ctx, n.acl(g))
				return err
			})
			waitFor(t, "the probe to name the refusal", func() bool {
				n.predict(service)
				code, body := call(t, service.url("/readyz"), "")
				return code == http.StatusServiceUnavailable && strings.Contains(body, "kafka_refused")
			})
			assert.NotEmpty(t, n.check(check.Failure))

			n.allow(g)
			n.awaitAnswer(service)
			service.stop()
		})
	}
}

// userWithout sets up a tenant that has every documented grant but one.
func (k *securedKafka) userWithout(t *testing.T, user string, lacks grant, setting string) *tenant {
	n := k.tenant(t, user, "USERS", fmt.Sprintf("sasl: {mechanism: PLAIN, username: %s, password: %s}\n  %s", user, kafkaSecret, setting))
	for _, g := range documentedGrants {
		if g == lacks {
			g.operation = kmsg.ACLOperationDescribe
		}
		n.allow(g)
	}
	// Once the broker serves these topics, it has also applied the ACLs that were made before them.
	for _, suffix := range []string{".events", ".predictions", ".scores", ".rejected"} {
		if lacks != (grant{kmsg.ACLOperationCreate, suffix}) {
			k.CreateTopic(t, user+suffix, 1)
		}
	}
	return n
}

func (n *tenant) acl(g grant) *kadm.ACLBuilder {
	acl := kadm.NewACLs().Allow("User:" + n.name).AllowHosts("*").Operations(g.operation).ResourcePatternType(kadm.ACLPatternLiteral)
	if g.resource == "" {
		return acl.Groups(n.name)
	}
	return acl.Topics(n.name + g.resource)
}

func (n *tenant) allow(g grant) {
	n.kafka.Admin(n.T, "grant", func(ctx context.Context, admin *kadm.Client) error {
		results, err := admin.CreateACLs(ctx, n.acl(g))
		for _, result := range results {
			err = errors.Join(err, result.Err)
		}
		return err
	})
}

// endOf returns the end offset of a topic's one partition, or -1.
func (n *tenant) endOf(admin *kgo.Client, suffix string) int64 {
	partition := kmsg.NewListOffsetsRequestTopicPartition()
	partition.Timestamp = -1
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: n.name + suffix, Partitions: []kmsg.ListOffsetsRequestTopicPartition{partition}}}
	response, err := request.RequestWith(n.Context(), admin)
	if err != nil || response.Topics[0].Partitions[0].ErrorCode != 0 {
		return -1
	}
	return response.Topics[0].Partitions[0].Offset
}

// observe runs the service on events that need every output topic, and says what it does.
func (n *tenant) observe(admin *kgo.Client) (does string) {
	for _, event := range []string{`{"model":"load","advice":{"a":1,"b":3},"value":2}`, `{"model":"nobody","value":1}`} {
		require.NoError(n, admin.ProduceSync(n.Context(), &kgo.Record{Topic: n.name + ".events", Value: []byte(event)}).FirstErr())
	}
	service := n.run()
	waitFor(n.T, "the service to work or fail", func() bool {
		switch {
		case service.ended():
			does = exitsAtStart
		case strings.Contains(service.output(), "cause=kafka_refused"):
			does = stopsRefused
			assert.Equal(n, http.StatusServiceUnavailable, status(n.T, service.url("/readyz")))
		case strings.Contains(service.output(), "resumed") && min(n.endOf(admin, ".predictions"), n.endOf(admin, ".scores"), n.endOf(admin, ".rejected")) > 0:
			does = worksFully
		}
		return does != ""
	})
	if does != worksFully {
		return does
	}
	// Only a refusal counts: on a busy machine an answer can also be late.
	waitFor(n.T, "an answer or a refusal", func() bool {
		code, body := n.predict(service)
		if strings.Contains(body, "access denied") {
			does = answersNoHTTP
		}
		return code == http.StatusOK || does == answersNoHTTP
	})
	return does
}
