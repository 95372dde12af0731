package image

import (
	"slices"
	"strings"
)

// hubAlias is the usual name of DockerHub.
const hubAlias = "docker.io"

// rareHubHosts serve Docker Hub too. Repositories never adds them as spellings of an image,
// because a pattern such as registry.* would then cover all of Docker Hub.
var rareHubHosts = []string{"registry-1.docker.io", "registry.hub.docker.com"}

// usualHost returns a registry's host as it is usually written. Host names ignore case,
// ports ignore leading zeros, and 443 is the port that a host has anyway.
func usualHost(host string) string {
	host = strings.ToLower(host)
	if colon := strings.LastIndex(host, ":"); colon > strings.LastIndex(host, "]") {
		host = host[:colon+1] + strings.TrimLeft(host[colon+1:], "0")
	}
	host = strings.TrimSuffix(host, ":443")
	if slices.Contains(rareHubHosts, host) {
		return hubAlias
	}
	return host
}

// WithUsualHosts returns images, or patterns for images, as they are written. It adds those
// that spell their registry in a rare way, such as R.io:443, once more in the usual way.
func WithUsualHosts(texts []string) []string {
	all := slices.Clip(texts)
	for _, text := range texts {
		if host, rest, _ := strings.Cut(text, "/"); hasRegistry(text) && usualHost(host) != host {
			all = append(all, usualHost(host)+"/"+rest)
		}
	}
	return all
}

// Repositories returns Repository, and the usual ways to write it with its registry.
// Those of redis include index.docker.io/library/redis.
func (r Reference) Repositories() []string {
	all := []string{r.Repository()}
	if host := usualHost(r.Registry); host != hubAlias && host != DockerHub {
		return WithUsualHosts(all)
	}
	paths := []string{r.Path}
	if short := strings.TrimPrefix(r.Path, "library/"); !strings.Contains(short, "/") {
		paths = []string{short, "library/" + short}
	}
	for _, path := range paths {
		all = append(all, hubAlias+"/"+path, DockerHub+"/"+path)
	}
	return all
}
