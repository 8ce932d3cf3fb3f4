package httpapi

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Tokens holds the bearer token of each right. One token may serve several. Once any is set, a
// right without one is closed.
type Tokens struct {
	Read, Decide, Write, Control string
}

// Access says who may call.
type Access struct {
	// Listen is the host:port that is served.
	Listen string
	Tokens Tokens
	// Insecure allows an address other than loopback without tokens.
	Insecure bool
	// Hosts lists the names, besides localhost, by which the service is reached.
	Hosts []string
}

// Check refuses to open the service to other machines by accident.
func (a Access) Check() error {
	host := hostOf(a.Listen)
	address, err := netip.ParseAddr(host)
	if a.Insecure || a.Tokens != (Tokens{}) || host == "localhost" || err == nil && address.IsLoopback() {
		return nil
	}
	return fmt.Errorf("http.listen: other machines can reach %s, so set a bearer token in http.tokens "+
		"(read, decide, write, control), or http.insecure: true to let anyone in", a.Listen)
}

func hostOf(address string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: address}).Hostname()), ".")
}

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

func newGuard(access Access) *guard {
	g := &guard{digests: map[rights][sha256.Size]byte{}}
	t := access.Tokens
	for right, token := range map[rights]string{read: t.Read, decide: t.Decide, write: t.Write, control: t.Control} {
		if token != "" {
			// A secret read from a file often ends in a newline, which no header can carry.
			g.digests[right] = sha256.Sum256([]byte(strings.TrimSpace(token)))
		}
	}
	if len(g.digests) == 0 || len(access.Hosts) > 0 {
		for _, name := range append([]string{"localhost", access.Listen}, access.Hosts...) {
			g.hosts = append(g.hosts, hostOf(name))
		}
	}
	return g
}

// admit returns a request's rights, and a refusal unless it has one of anyOf or anyOf is empty.
func (g *guard) admit(r *http.Request, anyOf rights) (rights, error) {
	var held rights
	knownHost := g.knows(hostOf(r.Host))
	if knownHost {
		held = g.rightsOf(r)
	}
	switch {
	case anyOf == 0:
		return held, nil
	case !knownHost:
		return 0, refusef(http.StatusForbidden, "unknown_host", "the host name %.200q is not in http.hosts; add it there", hostOf(r.Host))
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
