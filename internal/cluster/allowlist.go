package cluster

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"sluice.dev/sluice/pkg/engine"
)

// Allowlist holds the services that policies may call.
type Allowlist []allowedHost

type allowedHost struct {
	// name starts with a dot if it stands for the subdomains of the rest.
	name string
	// port is empty for any.
	port string
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// ParseAllowlist reads the entries of --http-allowed-hosts.
func ParseAllowlist(hosts []string) (Allowlist, error) {
	var list Allowlist
	for _, host := range hosts {
		rest, wildcard := strings.CutPrefix(host, "*.")
		u, err := url.Parse("//" + rest)
		if err != nil || u.Host != rest || u.Hostname() == "" || strings.Contains(rest, "*") || rest[0] == '.' {
			return nil, fmt.Errorf("--http-allowed-hosts: %q is not a host, host:port or *.domain", host)
		}
		allowed := allowedHost{strings.ToLower(u.Hostname()), u.Port()}
		if wildcard {
			allowed.name = "." + allowed.name
		}
		list = append(list, allowed)
	}
	return list, nil
}

func (l Allowlist) check(u *url.URL) error {
	if defaultPorts[u.Scheme] == "" {
		return fmt.Errorf("%w: the URL must start with http:// or https://", engine.ErrRefused)
	}
	if !l.Has(u) {
		return fmt.Errorf("%w: %.200s is not in --http-allowed-hosts", engine.ErrRefused, u.Host)
	}
	return nil
}

// Has reports whether the host and port of a URL are listed.
func (l Allowlist) Has(u *url.URL) bool {
	name, port := strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPorts[u.Scheme])
	for _, allowed := range l {
		// The zone of an IPv6 address is free text, and could end in any domain.
		subdomain := allowed.name[0] == '.' && strings.HasSuffix(name, allowed.name) && !strings.ContainsAny(name, ":%")
		if (name == allowed.name || subdomain) && (allowed.port == "" || allowed.port == port) {
			return true
		}
	}
	return false
}
