package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/stream"
)

// ErrNotRunning means that the settings name no broker, and no service has started the embedded one.
var ErrNotRunning = errors.New("no weighvane is running")

// notice tells other commands where a service's embedded broker listens, and how to write to it.
type notice struct {
	Process     int                `json:"process"`
	Broker      string             `json:"broker"`
	HTTP        string             `json:"http"`
	Group       string             `json:"group"`
	Topics      config.Topics      `json:"topics"`
	Partitioner stream.Partitioner `json:"partitioner"`
	Models      model.Models       `json:"models"`
}

// post leaves a notice in the data directory until the connection closes.
func (c *Connection) post(options Options, broker, http string) error {
	c.closers = append(c.closers, func() { _ = os.Remove(filepath.Join(options.DataDir, noticeFile)) })
	return writeNotice(options.DataDir, options.Settings, broker, http)
}

func writeNotice(dir string, settings *config.Settings, broker, http string) error {
	file := filepath.Join(dir, noticeFile)
	text, err := json.Marshal(notice{os.Getpid(), broker, http, settings.Kafka.Group, settings.Kafka.Topics, settings.Kafka.Partitioner, settings.Models})
	if err != nil {
		return err
	}
	if err := os.WriteFile(file+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

func readNotice(ctx context.Context, dir string) (*notice, error) {
	notRunning := fmt.Errorf("%w with the data directory %s: start `weighvane run`, give its --data-dir, "+
		"or name a cluster with --brokers or --config", ErrNotRunning, dir)
	text, err := os.ReadFile(filepath.Join(dir, noticeFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	found := &notice{}
	// A killed service leaves its notice behind, and another broker may have its port by now.
	if json.Unmarshal(text, found) != nil || !alive(found.Process) {
		return nil, notRunning
	}
	probe, err := (&net.Dialer{}).DialContext(ctx, "tcp", found.Broker)
	if err != nil {
		return nil, notRunning
	}
	return found, probe.Close()
}

func alive(pid int) bool {
	process, err := os.FindProcess(pid)
	return err == nil && !errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

// Dial returns a client of the configured brokers or, with none, of a running service's embedded broker.
func Dial(ctx context.Context, options Options) (*stream.Client, error) {
	client, _, err := AttachNow(ctx, options)
	return client, err
}

// startupGrace lets a script start the service in the background and use it on the next line.
const startupGrace = time.Second

// Attach is Dial, and also returns the settings to write and read with. With the embedded broker
// their topics, partitioner and models are the running service's, so that no --config is needed.
func Attach(ctx context.Context, options Options) (*stream.Client, *config.Settings, error) {
	for start := time.Now(); ; time.Sleep(startupGrace / 50) {
		client, settings, err := AttachNow(ctx, options)
		if !errors.Is(err, ErrNotRunning) || time.Since(start) > startupGrace {
			return client, settings, err
		}
	}
}

// AttachNow is Attach without the wait for a service that may be starting.
func AttachNow(ctx context.Context, options Options) (*stream.Client, *config.Settings, error) {
	settings, broker := *options.Settings, ""
	if settings.Kafka.Embedded() {
		found, err := readNotice(ctx, options.DataDir)
		if err != nil {
			return nil, nil, err
		}
		broker = found.Broker
		settings.Kafka.Group = cmp.Or(found.Group, settings.Kafka.Group)
		settings.Kafka.Topics, settings.Kafka.Partitioner, settings.Models = found.Topics, found.Partitioner, found.Models
	}
	client, err := newClient(options, broker)
	return client, &settings, err
}
