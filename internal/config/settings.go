// Package config turns a YAML file, the environment and flags into checked settings.
package config

import (
	"fmt"
	"log/slog"
	"strconv"
	"strings"

	"github.com/weighvane/weighvane/internal/base/access"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/sources"
	"github.com/weighvane/weighvane/stream"
)

// Settings is a whole configuration, with its defaults filled in.
type Settings struct {
	Kafka   Kafka        `json:"kafka"`
	Redis   Redis        `json:"redis"`
	HTTP    HTTP         `json:"http"`
	Metrics Metrics      `json:"metrics"`
	Memory  Size         `json:"memory"`
	Log     Log          `json:"log"`
	Models  model.Models `json:"models"`

	DefaultModel   string           `json:"default_model"`
	SchemaRegistry SchemaRegistry   `json:"schema_registry"`
	Sources        sources.Settings `json:"sources"`
	// Drafts holds the sources that Flags.KeepDrafts has set aside.
	Drafts sources.Settings

	source source
}

// Kafka says which cluster and topics to use.
type Kafka struct {
	Brokers     Addresses          `json:"brokers"`
	Group       string             `json:"group"`
	Partitioner stream.Partitioner `json:"partitioner"`
	Topics      Topics             `json:"topics"`
	// Partitions is for topics that we create. Zero leaves it to the broker.
	Partitions     int            `json:"partitions"`
	CreateTopics   bool           `json:"create_topics"`
	Compression    string         `json:"compression"`
	SessionTimeout model.Duration `json:"session_timeout"`
	ConnectTimeout model.Duration `json:"connect_timeout"`
	RequestTimeout model.Duration `json:"request_timeout"`
	ClientID       string         `json:"client_id"`
	TLS            TLS            `json:"tls"`
	SASL           SASL           `json:"sasl"`
}

// Embedded reports whether the broker is the one that run starts.
func (k *Kafka) Embedded() bool { return len(k.Brokers) == 0 }

// Topics names the events topic and the output topics.
type Topics struct {
	Events      string `json:"events"`
	Predictions string `json:"predictions"`
	Scores      string `json:"scores"`
	Rejected    string `json:"rejected"`
}

// Outputs returns the topics of predictions, scores and rejections, which need not differ.
func (t Topics) Outputs() [3]string { return [...]string{t.Predictions, t.Scores, t.Rejected} }

// TLS is written as true, false or a block of files.
type TLS struct {
	Enabled    bool
	CAFile     string `json:"ca_file"`
	CertFile   string `json:"cert_file"`
	KeyFile    string `json:"key_file"`
	ServerName string `json:"server_name"`
}

// Redis says where the state is kept.
type Redis struct {
	URL              string    `json:"url"`
	Prefix           string    `json:"prefix"`
	Username         string    `json:"username"`
	Password         string    `json:"password"`
	Sentinels        Addresses `json:"sentinels"`
	MasterName       string    `json:"master_name"`
	SentinelUsername string    `json:"sentinel_username"`
	SentinelPassword string    `json:"sentinel_password"`
	Cluster          Addresses `json:"cluster"`
	TLS              TLS       `json:"tls"`
}

// Embedded reports whether the store is the file in the data directory.
func (r *Redis) Embedded() bool { return r.URL == "" && len(r.Sentinels)+len(r.Cluster) == 0 }

// HTTP says where the API listens and who may use it.
type HTTP struct {
	Listen   string        `json:"listen"`
	Tokens   access.Tokens `json:"tokens"`
	Insecure bool          `json:"insecure"`
	Hosts    Addresses     `json:"hosts"`
}

// Metrics bounds the labels of Prometheus series.
type Metrics struct {
	// Keys lists, by model, the keys that get series of their own.
	Keys       map[string][]string `json:"keys"`
	MaxExperts int                 `json:"max_experts"`
}

// Log says what is logged, and how.
type Log struct {
	Level  Level  `json:"level"`
	Format string `json:"format"`
}

// Level is the least severity that is logged.
type Level slog.Level

// UnmarshalText reads debug, info, warn or error.
func (l *Level) UnmarshalText(text []byte) error {
	if (*slog.Level)(l).UnmarshalText(text) != nil {
		return fmt.Errorf("%q is not debug, info, warn or error", text)
	}
	return nil
}

// Addresses is a list that may also be written as one value with commas, as the environment holds it.
type Addresses []string

// UnmarshalText reads the form with commas.
func (a *Addresses) UnmarshalText(text []byte) error {
	*a = strings.Fields(strings.ReplaceAll(string(text), ",", " "))
	return nil
}

// Size is a number of bytes, written like 512MiB, 2Gi or 1.5GB.
type Size int64

// UnmarshalText insists on a unit, since a bare 512 could mean bytes or megabytes.
func (s *Size) UnmarshalText(text []byte) error {
	number := strings.TrimRight(strings.ToLower(string(text)), "kmgtib")
	unit := map[string]float64{
		"k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40,
	}[strings.TrimSuffix(strings.ToLower(string(text))[len(number):], "b")]
	count, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if bytes := count * unit; err == nil && bytes >= 1 && bytes < 1<<60 {
		*s = Size(bytes)
		return nil
	}
	return fmt.Errorf("%q is not a size such as 512MiB or 2GiB", text)
}

// Default returns the settings that apply without a file.
func Default() *Settings {
	return &Settings{
		Kafka: Kafka{
			Group: "weighvane", Partitioner: stream.Murmur2, CreateTopics: true,
			Topics: Topics{"weighvane.events", "weighvane.predictions", "weighvane.scores", "weighvane.rejected"},
		},
		HTTP:   HTTP{Listen: "127.0.0.1:8080"},
		Memory: 2 << 30,
		Log:    Log{Format: "text"},
		Models: model.Models{"default": {Kind: model.Series}, "ensemble": {Kind: model.Ensemble}},
	}
}
