package httpapi

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/weighvane/weighvane/internal/base/access"
)

// rights is a set.
type rights uint8

const (
	read rights = 1 << iota
	decide
	write
	control
	everything = read | decide | write | control
)

var rightNames = [...]string{"read", "decide", "write", "control"}

// String names the settings that hold the rights' tokens.
func (r rights) String() string {
	var names []string
	for i, name := range rightNames {
		if r&(1<<i) != 0 {
			names = append(names, "http.tokens."+name)
		}
	}
	return strings.Join(names, " or ")
}

// require returns a refusal unless r holds one of the rights that an action needs.
func (r rights) require(anyOf rights, action string) error {
	if r&anyOf != 0 {
		return nil
	}
	return refusef(http.StatusForbidden, "forbidden", "%s needs the token in %v", action, anyOf)
}

type guard struct {
	// digests holds each right's token, hashed so that comparing reveals not even its length.
	digests map[rights][sha256.Size]byte
	// hosts is nil when any name will do.
	hosts   []string
	origins http.CrossOriginProtection
}

func newGuard(policy access.Policy) *guard {
	g := &guard{digests: map[rights][sha256.Size]byte{}}
	t := policy.Tokens
	for right, token := range map[rights]string{read: t.Read, decide: t.Decide, write: t.Write, control: t.Control} {
		if token != "" {
			// A secret read from a file often ends in a newline, which no header can carry.
			g.digests[right] = sha256.Sum256([]byte(strings.TrimSpace(token)))
		}
	}
	if len(g.digests) == 0 || len(policy.Hosts) > 0 {
		for _, name := range append([]string{"localhost", policy.Listen}, policy.Hosts...) {
			g.hosts = append(g.hosts, access.HostOf(name))
		}
	}
	return g
}

// admit returns a request's rights, and a refusal unless it has one of anyOf or anyOf is empty.
func (g *guard) admit(r *http.Request, anyOf rights) (rights, error) {
	var held rights
	knownHost := g.knows(access.HostOf(r.Host))
	if knownHost {
		held = g.rightsOf(r)
	}
	switch {
	case anyOf == 0:
		return held, nil
	case !knownHost:
		return 0, refusef(http.StatusForbidden, "unknown_host", "the host name %.200q is not in http.hosts; add it there", access.HostOf(r.Host))
	case g.origins.Check(r) != nil:
		return 0, refusef(http.StatusForbidden, "cross_origin", "a web page on another origin cannot write here")
	case held == 0:
		return 0, refusef(http.StatusUnauthorized, "unauthorized", "send the header Authorization: Bearer TOKEN, with the token in %v", anyOf)
	}
	return held, held.require(anyOf, "this route")
}

// knows keeps out a web page whose own name has been pointed at us. An address cannot be.
func (g *guard) knows(host string) bool {
	if g.hosts == nil || slices.Contains(g.hosts, host) {
		return true
	}
	_, err := netip.ParseAddr(host)
	return err == nil
}

func (g *guard) rightsOf(r *http.Request) rights {
	if len(g.digests) == 0 {
		return everything
	}
	token := r.Header.Get("X-Api-Key") // OpenFeature's other scheme
	if scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		token = strings.TrimSpace(bearer)
	}
	if token == "" {
		return 0
	}
	var held rights
	given := sha256.Sum256([]byte(token))
	for right, digest := range g.digests {
		if subtle.ConstantTimeCompare(given[:], digest[:]) == 1 {
			held |= right
		}
	}
	return held
}
