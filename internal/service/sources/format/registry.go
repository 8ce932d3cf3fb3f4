package format

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weighvane/weighvane/internal/wire"
	"github.com/weighvane/weighvane/stream"
)

const (
	registryTimeout = 10 * time.Second
	// maxSchemas bounds the caches, since the id of a damaged record can be any number.
	maxSchemas    = 1000
	maxReferences = 200
	// failureLifetime is how long a schema stays unknown or unusable before it is asked for again.
	failureLifetime = 10 * time.Second
)

// ErrUnavailable means that the registry did not answer, or refused to.
var ErrUnavailable = errors.New("the schema registry is unavailable")

// schemaID names a schema by its number or by its GUID. The zero value means none.
type schemaID struct {
	number int
	guid   string
}

func (id schemaID) String() string {
	if id.guid != "" {
		return id.guid
	}
	return strconv.Itoa(id.number)
}

// identify returns the schema that a key or value names, and the data that follows the name.
// Newer serializers can put the name in a header.
func identify(data []byte, headers []stream.Header, headerName string) (schemaID, []byte) {
	for _, header := range headers {
		if header.Key != headerName {
			continue
		}
		number, guid, indexes, err := new(sr.ConfluentHeader).DecodeIDOrGUID(header.Value)
		if err == nil {
			return schemaID{number, guid}, append(indexes[:len(indexes):len(indexes)], data...)
		}
	}
	rest, found := wire.CutRegistryPrefix(data)
	if !found || binary.BigEndian.Uint32(data[1:]) == 0 {
		return schemaID{}, data
	}
	return schemaID{number: int(binary.BigEndian.Uint32(data[1:]))}, rest
}

// RegistryConfig says how to reach a schema registry.
type RegistryConfig struct {
	URLs               []string
	Username, Password string
	TLS                *tls.Config
}

// Registry fetches and keeps schemas. It only reads, and is safe for concurrent use.
type Registry struct {
	client *sr.Client

	mu      sync.Mutex
	schemas map[schemaID]cachedSchema
}

// compiled is a schema that is ready for use.
type compiled struct {
	format    Name
	newPicker func([]Path) picker
}

type cachedSchema struct {
	compiled
	err error
	at  time.Time
}

// NewRegistry connects only on first use.
func NewRegistry(config RegistryConfig) (*Registry, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = config.TLS
	options := []sr.ClientOpt{
		sr.URLs(config.URLs...), sr.UserAgent("weighvane"), sr.HTTPClient(&http.Client{Transport: transport, Timeout: registryTimeout}),
	}
	if config.Username != "" {
		options = append(options, sr.BasicAuth(config.Username, config.Password))
	}
	client, err := sr.NewClient(options...)
	if err != nil {
		return nil, err
	}
	return &Registry{client: client, schemas: map[schemaID]cachedSchema{}}, nil
}

func (r *Registry) schema(ctx context.Context, id schemaID) (compiled, error) {
	r.mu.Lock()
	cached, ok := r.schemas[id]
	r.mu.Unlock()
	if ok && (cached.err == nil || time.Since(cached.at) < failureLifetime) {
		return cached.compiled, cached.err
	}
	found, err := r.load(ctx, id)
	if errors.Is(err, ErrUnavailable) {
		return compiled{}, err
	}
	if err != nil {
		err = fmt.Errorf("schema %v: %w", id, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.schemas) >= maxSchemas {
		clear(r.schemas)
	}
	r.schemas[id] = cachedSchema{found, err, time.Now()}
	return found, err
}

func (r *Registry) load(ctx context.Context, id schemaID) (compiled, error) {
	schema, err := r.fetch(ctx, id)
	if err != nil {
		return compiled{}, explain(err)
	}
	if schema.Type == sr.TypeJSON {
		return compileJSONSchema(schema.Schema), nil
	}
	references, err := r.appendReferences(ctx, nil, schema, map[sr.SchemaReference]bool{})
	if err != nil {
		return compiled{}, err
	}
	if schema.Type == sr.TypeProtobuf {
		return compileProtobuf(schema.Schema, references)
	}
	return compileAvro(schema.Schema, references)
}

func (r *Registry) fetch(ctx context.Context, id schemaID) (sr.Schema, error) {
	if id.guid == "" {
		return r.client.SchemaByID(ctx, id.number)
	}
	found, err := r.client.SchemaByGUID(ctx, id.guid)
	return found.Schema, err
}

// reference is the text of a schema that another refers to by name.
type reference struct{ name, text string }

// appendReferences adds all that a schema refers to, each after what it needs itself.
func (r *Registry) appendReferences(ctx context.Context, list []reference, schema sr.Schema, seen map[sr.SchemaReference]bool) ([]reference, error) {
	for _, named := range schema.References {
		if seen[named] {
			continue
		}
		if len(seen) == maxReferences {
			return nil, fmt.Errorf("it refers to more than %d others", maxReferences)
		}
		seen[named] = true
		// Old records can need a version that has been deleted since.
		found, err := r.client.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), named.Subject, named.Version)
		if err != nil {
			return nil, fmt.Errorf("its reference %s: %w", named.Name, explain(err))
		}
		list, err = r.appendReferences(ctx, list, found.Schema, seen)
		if err != nil {
			return nil, err
		}
		list = append(list, reference{named.Name, found.Schema.Schema})
	}
	return list, nil
}

// explain blames the record only where a registry itself says that there is no such schema. A
// bare 404 comes from a wrong URL or a proxy, and must not cost any record.
func explain(err error) error {
	response, answered := errors.AsType[*sr.ResponseError](err)
	switch {
	case !answered:
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	case sr.ErrSubjectNotFound.Code <= response.ErrorCode && response.ErrorCode <= sr.ErrSchemaNotFound.Code:
		return errors.New("the registry does not have it; see that schema_registry.url names the one that the producer uses")
	}
	return fmt.Errorf("%w: %s answered %d %s", ErrUnavailable, response.URL, response.StatusCode, http.StatusText(response.StatusCode))
}
