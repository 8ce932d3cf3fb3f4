package state

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// RedisConfig says where Redis is. Give a URL, Sentinels with a MasterName, or Cluster.
type RedisConfig struct {
	// URL is redis://user:password@host:port/database, or rediss:// for TLS. Beside Sentinels
	// or Cluster it supplies everything but the address.
	URL string
	// Prefix starts every key. The default is "weighvane".
	Prefix string

	// Sentinels are the host:port addresses of the sentinels that watch MasterName.
	Sentinels  []string
	MasterName string
	// SentinelUsername and SentinelPassword are for sentinels that ask for a login of their own.
	SentinelUsername, SentinelPassword string

	// Cluster holds the host:port addresses of one or more nodes of a Redis Cluster.
	Cluster []string

	// Username, Password and TLS, when set, replace what the URL says.
	Username, Password string
	TLS                *tls.Config
}

// errBadURL quotes nothing, because any part of a malformed URL may be the password.
var errBadURL = errors.New("the Redis URL must look like redis://user:password@host:6379/0 (rediss:// for TLS), " +
	"with no options after it, and with any / ? # % or space in the password percent-encoded")

// OpenRedis returns a store in Redis 6 or later. It connects on first use, and again after an outage.
func OpenRedis(config RedisConfig) (Store, error) {
	options, err := config.options()
	if err != nil {
		return nil, fmt.Errorf("state: %w", err)
	}
	s := &redisStore{client: redis.NewUniversalClient(options), prefix: cmp.Or(config.Prefix, "weighvane")}
	if cluster, ok := s.client.(*redis.ClusterClient); ok {
		followFailovers(cluster)
	}
	s.backend = backend{Read: s.read, Update: s.update}
	return s, nil
}

func (c RedisConfig) validate() error {
	switch {
	case c.URL == "" && len(c.Sentinels) == 0 && len(c.Cluster) == 0:
		return errors.New("a Redis URL, Sentinel addresses or Cluster addresses are needed")
	case len(c.Sentinels) > 0 && len(c.Cluster) > 0:
		return errors.New("both Sentinel and Cluster addresses are set: keep one")
	case (len(c.Sentinels) > 0) != (c.MasterName != ""):
		return errors.New("the Sentinel addresses and the master name must be set together")
	case strings.ContainsAny(c.Prefix, "{}"):
		return fmt.Errorf("the prefix %q has a brace, which Redis reads as a hash tag", c.Prefix)
	case strings.ContainsAny(c.URL, "?#"):
		return errBadURL
	}
	return nil
}

func (c RedisConfig) options() (*redis.UniversalOptions, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	url := &redis.Options{}
	if c.URL != "" {
		var err error
		if url, err = redis.ParseURL(c.URL); err != nil {
			return nil, errBadURL
		}
	}
	addrs := []string{url.Addr}
	switch {
	case len(c.Cluster) > 0 && url.DB != 0:
		return nil, fmt.Errorf("the URL names database %d, but a Redis Cluster has only database 0", url.DB)
	case len(c.Cluster) > 0:
		addrs = c.Cluster
	case len(c.Sentinels) > 0:
		addrs = c.Sentinels
	}
	if url.TLSConfig != nil {
		url.TLSConfig.ServerName = "" // Each node is verified under the name it is dialled by.
	}
	return &redis.UniversalOptions{
		Addrs:            addrs,
		DB:               url.DB,
		MasterName:       c.MasterName,
		IsClusterMode:    len(c.Cluster) > 0,
		Username:         cmp.Or(c.Username, url.Username),
		Password:         cmp.Or(c.Password, url.Password),
		SentinelUsername: c.SentinelUsername,
		SentinelPassword: c.SentinelPassword,
		TLSConfig:        cmp.Or(c.TLS, url.TLSConfig),

		// A transaction that the client resent by itself would run without its WATCH.
		MaxRetries:            -1,
		DialerRetries:         1,
		ContextTimeoutEnabled: true,
		ReadTimeout:           10 * time.Second,
		WriteTimeout:          30 * time.Second,
		WriteBufferSize:       256 << 10,

		Protocol:                 2,
		DisableIdentity:          true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}, nil
}
