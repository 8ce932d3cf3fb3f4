package config

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/sources"
	"github.com/weighvane/weighvane/internal/service/sources/format"
)

// SchemaRegistry says where the schemas of sources are.
type SchemaRegistry struct {
	URL      string `json:"url"`
	Username string `json:"username"`
	Password string `json:"password"`
	TLS      TLS    `json:"tls"`
}

// checkDefaultModel marks the model in its own settings, since those are stored with each checkpoint.
func (s *Settings) checkDefaultModel() error {
	if !s.source.has("default_model") {
		return nil
	}
	settings, known := s.Models[s.DefaultModel]
	if !known {
		return s.wrong("default_model", "%q is not one of %s", s.DefaultModel, strings.Join(s.ModelNames(), ", "))
	}
	settings.Default = true
	s.Models[s.DefaultModel] = settings
	return nil
}

func (s *Settings) checkRegistry() error {
	if !s.source.has("schema_registry") {
		return nil
	}
	r := &s.SchemaRegistry
	if r.URL == "" {
		return s.wrong("schema_registry.url", "is required, such as http://localhost:8081")
	}
	for _, address := range r.addresses() {
		switch parsed, err := url.Parse(address); {
		case err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "":
			return s.wrong("schema_registry.url", "must start with http:// or https://, as in http://localhost:8081")
		case parsed.User != nil:
			return s.wrong("schema_registry.url", "must hold no login, since it is shown in errors: use username and password")
		case r.TLS.Enabled && parsed.Scheme == "http":
			return s.wrong("schema_registry.tls", "contradicts the http:// of schema_registry.url")
		}
	}
	if r.Username == "" && r.Password != "" {
		return s.wrong("schema_registry.password", "needs username")
	}
	return s.checkTLS("schema_registry.tls", r.TLS)
}

// addresses takes several, with commas between, as other clients of a registry do.
func (r *SchemaRegistry) addresses() []string {
	addresses := strings.Split(r.URL, ",")
	for i, address := range addresses {
		addresses[i] = strings.TrimRight(strings.TrimSpace(address), "/")
	}
	return addresses
}

// Registry returns the schema registry's client, or nil if the settings name none. It connects only on first use.
func (s *Settings) Registry() (*format.Registry, error) {
	r := &s.SchemaRegistry
	if r.URL == "" {
		return nil, nil
	}
	secure, err := s.loadTLS("schema_registry.tls", r.TLS)
	if err != nil {
		return nil, err
	}
	return format.NewRegistry(format.RegistryConfig{URLs: r.addresses(), Username: r.Username, Password: r.Password, TLS: secure})
}

// setDraftsAside takes out the sources that have a topic, and neither a model nor anything of its records.
func (s *Settings) setDraftsAside() {
	if _, known := s.Models[cmp.Or(s.DefaultModel, s.Models.Fallback())]; known {
		return
	}
	s.Drafts = sources.Settings{}
	for _, name := range s.Sources.Names() {
		if source := s.Sources[name]; source.IsDraft() && source.Models == nil {
			s.Drafts[name] = source
			delete(s.Sources, name)
		}
	}
}

func (s *Settings) checkSources() error {
	around := sources.Surroundings{Models: s.Models, EventsTopic: s.Kafka.Topics.Events, HasRegistry: s.SchemaRegistry.URL != ""}
	if _, known := s.Models[s.Models.Fallback()]; known {
		around.DefaultModel = s.Models.Fallback()
	}
	if err := s.Sources.Complete(around); err != nil {
		return s.source.errorAt(append(path{"sources"}, err.Path...), "%s", err.Reason)
	}
	for _, name := range s.Sources.Names() {
		if s.Sources[name].Topic == s.Kafka.Topics.Rejected {
			return s.source.errorAt(path{"sources", name, "topic"}, "is the same as kafka.topics.rejected, so a bad record would be read again without end")
		}
	}
	for _, name := range s.Sources.Models(s.Sources.Names()) {
		settings := s.Models[name]
		settings.Sourced = true
		s.Models[name] = settings
	}
	return nil
}

// LostDefault says what becomes of events that name no model, if the earlier settings gave them to
// a model that remains and these silently do not. Otherwise it returns "".
func (s *Settings) LostDefault(earlier model.Models) string {
	was, now := earlier.Fallback(), s.Models.Fallback()
	_, existed := earlier[was]
	_, remains := s.Models[was]
	if !existed || !remains || was == now || s.DefaultModel != "" {
		return ""
	}
	fate := "be rejected as unknown_model"
	if _, known := s.Models[now]; known {
		fate = "go to " + now
	}
	return "events that name no model have gone to " + was + ", and will now " + fate
}
