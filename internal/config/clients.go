package config

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/weighvane/weighvane/internal/base/access"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

// StreamConfig returns the Kafka client's settings. Certificates are read only now, so that
// commands which connect to nothing can use a settings file from another machine.
func (s *Settings) StreamConfig() (stream.Config, error) {
	k := &s.Kafka
	secure, err := s.loadTLS("kafka.tls", k.TLS)
	login, tokens := k.SASL.login()
	return stream.Config{
		Brokers: k.Brokers, TLS: secure, SASL: login, Token: tokens, Compression: k.Compression, ClientID: k.ClientID,
		ConnectTimeout: time.Duration(k.ConnectTimeout), RequestTimeout: time.Duration(k.RequestTimeout),
	}, err
}

// RedisConfig is StreamConfig for Redis.
func (s *Settings) RedisConfig() (config state.RedisConfig, err error) {
	config = s.Redis.config()
	config.TLS, err = s.loadTLS("redis.tls", s.Redis.TLS)
	return config, err
}

func (r *Redis) config() state.RedisConfig {
	return state.RedisConfig{
		URL: r.URL, Prefix: r.Prefix, Username: r.Username, Password: r.Password, Cluster: r.Cluster,
		Sentinels: r.Sentinels, MasterName: r.MasterName, SentinelUsername: r.SentinelUsername, SentinelPassword: r.SentinelPassword,
	}
}

func (s *Settings) loadTLS(name string, t TLS) (*tls.Config, error) {
	if !t.Enabled {
		return nil, nil
	}
	config := &tls.Config{ServerName: t.ServerName, MinVersion: tls.VersionTLS12}
	if t.CAFile != "" {
		authorities, err := os.ReadFile(s.beside(t.CAFile))
		if err != nil {
			return nil, s.wrong(name+".ca_file", "%v", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, s.wrong(name+".ca_file", "%s holds no certificate in PEM form", t.CAFile)
		}
	}
	if t.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(s.beside(t.CertFile), s.beside(t.KeyFile))
		if err != nil {
			return nil, s.wrong(name+".cert_file", "%v", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// beside makes a file's name relative to the settings file.
func (s *Settings) beside(file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(filepath.Dir(s.source.file), file)
}

// Access returns who may call the API.
func (h *HTTP) Access() access.Policy {
	return access.Policy{Listen: h.Listen, Tokens: h.Tokens, Insecure: h.Insecure, Hosts: h.Hosts}
}

// Logger returns a logger that writes to w.
func (l Log) Logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: slog.Level(l.Level)}
	if l.Format == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
