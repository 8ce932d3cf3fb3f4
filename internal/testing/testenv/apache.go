package testenv

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// ApacheOptions describe a cluster. The zero value is one node of the newest pinned version.
type ApacheOptions struct {
	// Nodes is 1 or 3. Each node is both a broker and a controller.
	Nodes int
	// Oldest picks the oldest version that pom.xml pins.
	Oldest bool
	// Listeners maps the names of further listeners to their protocols, such as "SCRAM": "SASL_SSL".
	// The listener PLAINTEXT is always there, for the test and for traffic between the nodes.
	Listeners map[string]string
	// Advertised gives, for some of Listeners, the address under which clients are to seek each node.
	Advertised map[string][]string
	// Properties are lines of server.properties, which override the defaults.
	Properties []string
	// Format has further arguments of kafka-storage format, such as --add-scram.
	Format []string
	// JVM has further options of the brokers' JVMs, such as system properties.
	JVM []string
}

// ApacheKafka is a KRaft cluster of Apache Kafka on loopback, which is killed when the test ends.
// It takes several CPU-seconds a node to start, so let subtests share one.
type ApacheKafka struct {
	*Kafka
	// Nodes has the node with id i at index i.
	Nodes []*KafkaNode

	options ApacheOptions
	jars    string
}

// StartApacheKafka returns once every node serves. With -short it skips the test.
func StartApacheKafka(t testing.TB, options ApacheOptions) *ApacheKafka {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out Apache Kafka")
	}
	k := &ApacheKafka{Kafka: &Kafka{SessionTimeout: 6 * time.Second}, options: options, jars: kafkaJars(t, options.Oldest)}
	Program(t, "java")
	for id := range max(options.Nodes, 1) {
		node := newKafkaNode(t, k, id)
		k.Nodes = append(k.Nodes, node)
		k.Brokers = append(k.Brokers, node.Addr)
	}
	clusterID := base64.RawURLEncoding.EncodeToString([]byte(rand.Text()[:16]))
	for _, node := range k.Nodes {
		require.NoError(t, os.WriteFile(node.file("server.properties"), []byte(k.properties(node)), 0o600))
		format := []string{"format", "--cluster-id", clusterID, "--config", node.file("server.properties")}
		Output(t, k.java(t, "kafka.tools.StorageTool", append(format, options.Format...)...))
	}
	t.Cleanup(func() { k.close(t) })
	for _, node := range k.Nodes {
		node.Launch(t)
	}
	for _, node := range k.Nodes {
		node.AwaitReady(t)
	}
	return k
}

// Listener returns every node's address on one of ApacheOptions.Listeners.
func (k *ApacheKafka) Listener(name string) []string {
	var addrs []string
	for _, node := range k.Nodes {
		addrs = append(addrs, node.listeners[name])
	}
	return addrs
}

// Tool runs one of Kafka's own tools against the cluster, and returns what it printed. The class is
// named in full, such as org.apache.kafka.tools.TopicCommand.
func (k *ApacheKafka) Tool(t testing.TB, class string, args ...string) string {
	t.Helper()
	return Output(t, k.java(t, class, append([]string{"--bootstrap-server", strings.Join(k.Brokers, ",")}, args...)...))
}

func (k *ApacheKafka) java(t testing.TB, class string, args ...string) *exec.Cmd {
	return Command(t, "java", append(append(jvmOptions(k.jars), class), args...)...)
}

func (k *ApacheKafka) properties(node *KafkaNode) string {
	var voters []string
	for _, voter := range k.Nodes {
		voters = append(voters, fmt.Sprintf("%d@%s", voter.ID, voter.controller))
	}
	listeners := "PLAINTEXT://" + node.Addr
	advertised := listeners
	protocols := "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT"
	for name, protocol := range k.options.Listeners {
		listeners += "," + name + "://" + node.listeners[name]
		protocols += "," + name + ":" + protocol
		address := node.listeners[name]
		if addresses := k.options.Advertised[name]; addresses != nil {
			address = addresses[node.ID]
		}
		advertised += "," + name + "://" + address
	}
	replicas := len(k.Nodes)
	defaults := fmt.Sprintf(`process.roles=broker,controller
node.id=%[1]d
log.dirs=%[2]s
controller.quorum.voters=%[3]s
controller.listener.names=CONTROLLER
inter.broker.listener.name=PLAINTEXT
listeners=%[4]s,CONTROLLER://%[5]s
advertised.listeners=%[9]s
listener.security.protocol.map=%[6]s
default.replication.factor=%[7]d
offsets.topic.replication.factor=%[7]d
transaction.state.log.replication.factor=%[7]d
min.insync.replicas=%[8]d
transaction.state.log.min.isr=%[8]d
`, node.ID, filepath.ToSlash(node.file("data")), strings.Join(voters, ","), listeners, node.controller, protocols,
		replicas, replicas/2+1, advertised)
	return defaults + testProperties + strings.Join(k.options.Properties, "\n") + "\n"
}

// testProperties make a node small and quick to use. The timeouts that detect a failure stay Kafka's own.
const testProperties = `auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
offsets.topic.num.partitions=1
transaction.state.log.num.partitions=1
num.network.threads=1
num.io.threads=2
background.threads=2
log.cleaner.dedupe.buffer.size=2097152
log.index.size.max.bytes=1048576
metadata.max.idle.interval.ms=0
`

func (k *ApacheKafka) close(t testing.TB) {
	for _, node := range k.Nodes {
		node.Kill()
		if t.Failed() {
			t.Logf("Kafka node %d last printed:\n%s", node.ID, node.lastLines())
		}
	}
	if !t.Failed() {
		k.archiveClasses(t)
	}
}

// archiveClasses lets the first cluster on a machine make every later JVM start faster.
func (k *ApacheKafka) archiveClasses(t testing.TB) {
	archive := classArchive(k.jars)
	if _, err := os.Stat(archive); err == nil {
		return
	}
	// Another test may be doing the same, and a JVM must never see half an archive.
	draft := Unique(archive)
	defer os.Remove(draft)
	dump := exec.Command("java", append(jvmOptions(k.jars),
		"-Xshare:dump", "-XX:SharedClassListFile="+k.Nodes[0].file(classList), "-XX:SharedArchiveFile="+draft)...)
	output, err := dump.CombinedOutput()
	if err == nil {
		err = os.Rename(draft, archive)
	}
	if err != nil {
		t.Logf("Kafka's classes were not archived, which only costs time: %v\n%s", err, output)
	}
}
