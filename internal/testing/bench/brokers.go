package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// A broker is a running Kafka of either kind.
type broker struct {
	name, addr string
	*process
}

// apacheProperties are Kafka's defaults but for what one node needs, and for waits at its first use.
const apacheProperties = `process.roles=broker,controller
node.id=0
log.dirs=%[1]s
listeners=PLAINTEXT://%[2]s,CONTROLLER://%[3]s
advertised.listeners=PLAINTEXT://%[2]s
controller.listener.names=CONTROLLER
controller.quorum.voters=0@%[3]s
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=100
auto.create.topics.enable=false
log.segment.delete.delay.ms=0
`

// javaOptions name a folder of jars that .ci/install has filled, and further places for classes.
func (l *lab) javaOptions(jars string, classes ...string) []string {
	path := filepath.Join(l.tools, jars, "*")
	for _, folder := range classes {
		path += string(filepath.ListSeparator) + folder
	}
	return []string{"-cp", path, "-Djava.net.preferIPv4Stack=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"}
}

// startApacheKafka gives the broker the heap that Kafka's own start script does.
func (l *lab) startApacheKafka() (broker, error) {
	addr, file := l.freeAddr(), filepath.Join(l.dir, "server.properties")
	if err := os.WriteFile(file, fmt.Appendf(nil, apacheProperties, filepath.Join(l.dir, "kafka"), addr, l.freeAddr()), 0o600); err != nil {
		return broker{}, err
	}
	options := l.javaOptions("kafka")
	format := []string{"kafka.tools.StorageTool", "format", "--cluster-id", rand.Text()[:21] + "A", "--config", file}
	if err := l.complete("java", slices.Concat(options, format)...); err != nil {
		return broker{}, fmt.Errorf("%w\n`.ci/install kafka` installs Apache Kafka", err)
	}
	server := l.start("java", append(options, "-Xms1g", "-Xmx1g", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "kafka.Kafka", file)...)
	return broker{"Apache Kafka", addr, server}, l.awaitPort(addr)
}

func (l *lab) startTestBroker() (broker, error) {
	addr := l.freeAddr()
	return broker{"the test broker", addr, l.startRole("broker", addr)}, l.awaitPort(addr)
}

// complete runs a program to its end.
func (l *lab) complete(program string, args ...string) error {
	if output, err := exec.CommandContext(l.ctx, program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}
