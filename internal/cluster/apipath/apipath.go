// Package apipath tells which objects a path on the API server names.
package apipath

import (
	"net/url"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Path names a collection, an object in it, or a subresource of that object.
type Path struct {
	Resource schema.GroupVersionResource
	// Namespace is empty for a cluster-wide kind, Namespaces included, and for a
	// collection across all namespaces.
	Namespace string
	Name      string
	// Subresource holds all that follows the name, such as "proxy/healthz".
	Subresource string
}

// Parse reads a path, which may have a query, after unescaping and cleaning it.
// It returns false for one that names no resource, such as /version.
func Parse(written string) (Path, bool) {
	u, err := url.Parse(written)
	if err != nil || u.Scheme != "" || u.Host != "" {
		return Path{}, false
	}
	var p Path
	rest := strings.Split(path.Clean("/"+u.Path), "/")[1:]
	switch {
	case len(rest) > 2 && rest[0] == "api":
		p.Resource.Version, rest = rest[1], rest[2:]
	case len(rest) > 3 && rest[0] == "apis":
		p.Resource.Group, p.Resource.Version, rest = rest[1], rest[2], rest[3:]
	default:
		return Path{}, false
	}
	if len(rest) > 2 && rest[0] == "namespaces" {
		p.Namespace, rest = rest[1], rest[2:]
	}
	p.Resource.Resource = rest[0]
	if len(rest) > 1 {
		p.Name, p.Subresource = rest[1], strings.Join(rest[2:], "/")
	}
	return p, true
}

// IsCollection reports whether the path names all objects of a resource.
func (p Path) IsCollection() bool { return p.Resource.Resource != "" && p.Name == "" }

// IsReview reports whether the path takes questions for the authenticators or
// the authorizers, which the API server answers and never stores.
func (p Path) IsReview() bool {
	return p.IsCollection() && (p.Resource.Group == "authentication.k8s.io" || p.Resource.Group == "authorization.k8s.io")
}
