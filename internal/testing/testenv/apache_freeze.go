//go:build unix

package testenv

import (
	"syscall"
	"testing"
)

// Freeze stops the node's process, which then takes connections but answers nothing.
func (n *KafkaNode) Freeze(t testing.TB) {
	t.Helper()
	n.down.Store(true)
	n.Signal(t, syscall.SIGSTOP)
}

// Wake undoes Freeze.
func (n *KafkaNode) Wake(t testing.TB) {
	t.Helper()
	n.Signal(t, syscall.SIGCONT)
	n.down.Store(false)
}
