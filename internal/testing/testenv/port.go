package testenv

import (
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"testing"
)

// givenPorts are never given again, because their servers may be down for a while.
var givenPorts sync.Map

// FreePort returns a loopback port that was free a moment ago. It lies below the ports that the
// system gives to outgoing connections, so none of those takes it while its server starts or restarts.
func FreePort(t testing.TB) int {
	t.Helper()
	const lowest, highest, attempts = 12000, 32000, 100
	for range attempts {
		port := lowest + rand.IntN(highest-lowest)
		if _, given := givenPorts.LoadOrStore(port, true); given {
			continue
		}
		listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
		if err == nil {
			listener.Close()
			return port
		}
	}
	t.Fatal("found no free port")
	return 0
}
