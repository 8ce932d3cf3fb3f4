package testenv

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// cache is where .ci/install puts the pinned tools. It is read before a test can change HOME.
var cache = filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache")), "weighvane-ci")

// installed returns a folder of the cache. .ci/install copies the file of pins there when it is done.
func installed(t testing.TB, folder, pins, what string) string {
	t.Helper()
	if _, err := os.Stat(filepath.Join(cache, folder, pins)); err != nil {
		missing(t, what)
	}
	return filepath.Join(cache, folder)
}

// Python returns a command for the interpreter that has the packages of requirements.txt.
// It is killed when the test ends.
func Python(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	folder := installed(t, "python", "requirements.txt", "the Python environment (.ci/install python)")
	// -B keeps compiled files out of the checkout.
	return Command(t, filepath.Join(folder, "bin", "python"), append([]string{"-B"}, args...)...)
}

// Node returns a command for node, in which require finds the packages of package.json.
// It is killed when the test ends.
func Node(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	folder := installed(t, "node", "installed.json", "the JavaScript packages (.ci/install node)")
	command := Command(t, Program(t, "node"), args...)
	command.Env = append(command.Environ(), "NODE_PATH="+filepath.Join(folder, "node_modules"))
	return command
}

// Java returns a command for a JVM that has Kafka's jars, its clients and Jackson among them.
// The arguments are JVM options, then a class or a source file. It is killed when the test ends.
func Java(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	return Command(t, Program(t, "java"), append(jvmOptions(kafkaJars(t, false)), args...)...)
}

func kafkaJars(t testing.TB, oldest bool) string {
	t.Helper()
	folder := "kafka"
	if oldest {
		folder = "kafka-oldest"
	}
	return installed(t, folder, "pom.xml", "Apache Kafka (.ci/install kafka)")
}

// classArchive holds the classes that a broker loads, already parsed.
func classArchive(jars string) string {
	return filepath.Join(jars, "classes.jsa")
}

// jvmOptions trade peak speed for a cheap start, since several JVMs share the machine with the tests.
func jvmOptions(jars string) []string {
	options := []string{
		"-Xms96m", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Xlog:disable",
		"-Djava.net.preferIPv4Stack=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-cp", filepath.Join(jars, "*"),
	}
	if _, err := os.Stat(classArchive(jars)); err == nil {
		options = append(options, "-XX:SharedArchiveFile="+classArchive(jars))
	}
	return options
}
