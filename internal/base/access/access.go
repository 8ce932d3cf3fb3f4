// Package access says who may call the HTTP API. The settings check it, and the server enforces it.
package access

import (
	"fmt"
	"net/netip"
	"net/url"
	"strings"
)

// Tokens holds the bearer token of each right. One token may serve several. Once any is set, a
// right without one is closed.
type Tokens struct {
	Read    string `json:"read"`
	Decide  string `json:"decide"`
	Write   string `json:"write"`
	Control string `json:"control"`
}

// Policy says where the API listens and who may call it.
type Policy struct {
	// Listen is the host:port that is served.
	Listen string
	Tokens Tokens
	// Insecure allows an address other than loopback without tokens.
	Insecure bool
	// Hosts lists the names, besides localhost, by which the service is reached.
	Hosts []string
}

// Check refuses to open the service to other machines by accident.
func (p Policy) Check() error {
	host := HostOf(p.Listen)
	address, err := netip.ParseAddr(host)
	if p.Insecure || p.Tokens != (Tokens{}) || host == "localhost" || err == nil && address.IsLoopback() {
		return nil
	}
	return fmt.Errorf("other machines can reach %s, so set a bearer token in http.tokens "+
		"(read, decide, write, control), or http.insecure: true to let anyone in", p.Listen)
}

// HostOf returns an address's host in the form in which names are compared.
func HostOf(address string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: address}).Hostname()), ".")
}
