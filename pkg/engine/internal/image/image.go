// Package image parses container image references and builds the images
// variable of a workload.
package image

import (
	_ "crypto/sha256" // a digest is valid only if its algorithm is linked
	_ "crypto/sha512"
	"fmt"
	"strings"
)

// Reference is a parsed image name. It has a tag, a digest or both.
type Reference struct {
	Registry string // docker.io
	Path     string // team/api; library/ is never added
	Name     string // api
	Tag      string
	Digest   string
}

// Parse reads ref. It supplies defaultRegistry if ref names no registry, and
// the tag latest if it has neither tag nor digest.
func Parse(ref, defaultRegistry string) (Reference, error) {
	full := ref
	if !hasRegistry(ref) && defaultRegistry != "" {
		full = defaultRegistry + "/" + ref
	}
	written, plain := splitPlain(full)
	if !plain {
		var err error
		if written, err = split(full); err != nil {
			return Reference{}, fmt.Errorf("bad image %.300q: %w", ref, err)
		}
	}
	r := Reference{Path: written.name, Tag: written.tag, Digest: written.digest}
	if hasRegistry(r.Path) || defaultRegistry != "" {
		r.Registry, r.Path, _ = strings.Cut(r.Path, "/")
	}
	r.Name = r.Path[strings.LastIndexByte(r.Path, '/')+1:]
	if r.Tag == "" && r.Digest == "" {
		r.Tag = "latest"
	}
	return r, nil
}

// DockerHub is the registry that a client asks for an image that names none.
const DockerHub = "index.docker.io"

// ParseQualified reads ref as a registry's client does: redis is
// index.docker.io/library/redis:latest, and a digest leaves no tag.
func ParseQualified(ref string) (Reference, error) {
	r, err := Parse(ref, DockerHub)
	if r.Registry == hubAlias {
		r.Registry = DockerHub
	}
	if r.Registry == DockerHub && !strings.Contains(r.Path, "/") {
		r.Path = "library/" + r.Path
	}
	if r.Digest != "" {
		r.Tag = ""
	}
	return r, err
}

func hasRegistry(ref string) bool {
	first, _, found := strings.Cut(ref, "/")
	return found && (strings.ContainsAny(first, ".:") || first == "localhost" || strings.ToLower(first) != first)
}

// String returns registry/path@digest if there is a digest, else registry/path:tag.
func (r Reference) String() string {
	if r.Digest != "" {
		return r.Repository() + "@" + r.Digest
	}
	return r.WithTag()
}

// WithTag returns registry/path:tag, which ends in a colon if there is no tag.
func (r Reference) WithTag() string { return r.Repository() + ":" + r.Tag }

// Pinned returns registry/path:tag@digest, without the tag if there is none.
func (r Reference) Pinned(digest string) string {
	if r.Tag == "" {
		return r.Repository() + "@" + digest
	}
	return r.WithTag() + "@" + digest
}

// Repository returns registry/path.
func (r Reference) Repository() string {
	if r.Registry == "" {
		return r.Path
	}
	return r.Registry + "/" + r.Path
}
