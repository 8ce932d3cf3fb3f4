package stream_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/stream"
)

// acceptTokens makes a broker that needs no login play along with one, and passes on what it is shown.
func acceptTokens(cluster *testenv.Kafka, life time.Duration) (shown chan string) {
	shown = make(chan string, 1000)
	onNode(cluster, 0, kmsg.SASLHandshake, func(r kmsg.Request) kmsg.Response { return r.ResponseKind() })
	onNode(cluster, 0, kmsg.SASLAuthenticate, func(r *kmsg.SASLAuthenticateRequest) kmsg.Response {
		shown <- string(r.SASLAuthBytes)
		return &kmsg.SASLAuthenticateResponse{Version: r.Version, SessionLifetimeMillis: life.Milliseconds()}
	})
	return shown
}

func withTokens(t *testing.T, cluster *testenv.Kafka, token func(context.Context) (stream.Token, error)) *stream.Client {
	return connect(t, stream.Config{Brokers: cluster.Brokers, SASL: stream.SASL{Mechanism: "oauthbearer"}, Token: token})
}

func TestALoginIsRenewedBeforeItExpiresWithoutARebalance(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t)
	shown := acceptTokens(cluster, 100*time.Millisecond)
	client := withTokens(t, cluster, func(context.Context) (stream.Token, error) {
		return stream.Token{Value: "abc", Extensions: map[string]string{"pool": "one"}}, nil
	})
	m := consume(t, client, stream.Group{Name: "g", Topic: cluster.Topic(t, 1), SessionTimeout: patience})
	assignment := m.next(t)
	assert.Equal(t, "n,,\x01auth=Bearer abc\x01pool=one\x01\x01", <-shown, "the first message of RFC 7628")
	before := len(shown)
	require.Eventually(t, func() bool { return len(shown) >= before+4 }, patience, 10*time.Millisecond)
	assert.NoError(t, assignment.Commit(0, 1))
	assert.Empty(t, m.assigned)
}

func TestATokenServersOutageIsWaitedOutAndItsRefusalReported(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t)
	acceptTokens(cluster, 0)
	topic := cluster.Topic(t, 1)
	var asked atomic.Int64
	publish(t, withTokens(t, cluster, func(context.Context) (stream.Token, error) {
		if asked.Add(1) < 3 {
			return stream.Token{}, errors.New("down")
		}
		return stream.Token{Value: "abc"}, nil
	}), topic, "a")

	refused := withTokens(t, cluster, func(context.Context) (stream.Token, error) {
		return stream.Token{}, fmt.Errorf("%w: no such client", stream.ErrDenied)
	})
	assert.ErrorIs(t, refused.Publish(bounded(t, patience), topic, 0, records("b")), stream.ErrDenied)
}

func TestAnUnansweredLoginIsTriedAgain(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "learner", "s3cret"))
	cluster.Fake.ControlKey(kmsg.SASLAuthenticate.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, nil, true })
	client := connect(t, stream.Config{
		Brokers: cluster.Brokers, RequestTimeout: 100 * time.Millisecond,
		SASL: stream.SASL{Mechanism: "PLAIN", Username: "learner", Password: "s3cret"},
	})
	publish(t, client, cluster.Topic(t, 1), "a")
}

func TestTheBrokerIsGivenTheRequestTimeout(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartFakeKafka(t)
	patient := cluster.Fake.Fault(kfake.Fault{Keys: produce, Observe: true, When: func(r kmsg.Request) bool {
		return r.(*kmsg.ProduceRequest).TimeoutMillis == 60_000
	}})
	publish(t, connect(t, stream.Config{Brokers: cluster.Brokers, RequestTimeout: time.Minute}), cluster.Topic(t, 1), "a")
	assert.Equal(t, 1, patient.Hits())
}

func TestCheckJoinDisturbsNoGroup(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartKafka(t)
	client, topic := withTopic(t, cluster, 1)
	group := stream.Group{Name: testenv.Unique("group"), Topic: topic, SessionTimeout: patience}
	m := consume(t, client, group)
	assignment := m.next(t)
	require.NoError(t, client.CheckJoin(t.Context(), group))
	assert.NoError(t, assignment.Commit(0, 1))
	members, err := client.GroupMembers(t.Context(), group.Name)
	require.NoError(t, err)
	assert.Equal(t, 1, members)

	group.SessionTimeout = time.Millisecond
	assert.ErrorContains(t, client.CheckJoin(t.Context(), group), "a session timeout of 1ms")
}
