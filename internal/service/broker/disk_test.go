//go:build linux || darwin

package broker

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAWriteThatTheDiskHasNoRoomForIsRefusedInTheDisksName(t *testing.T) {
	b := &Broker{config: Config{Dir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)}}
	assert.NoError(t, b.admit(&kmsg.ProduceRequest{}, 100))
	assert.ErrorContains(t, b.admit(&kmsg.ProduceRequest{}, 1<<60), "the disk that holds "+b.config.Dir+" is full")
}
