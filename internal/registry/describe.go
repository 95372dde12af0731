package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"sluice.dev/sluice/internal/registry/fetch"
	"sluice.dev/sluice/pkg/engine"
)

// Resolve implements [engine.Images].
func (c *Client) Resolve(ctx context.Context, access engine.RegistryAccess, reference string) (string, error) {
	parsed, err := name.ParseReference(reference)
	if err != nil {
		return "", err
	}
	return c.resolve(ctx, access, parsed)
}

func (c *Client) resolve(ctx context.Context, access engine.RegistryAccess, reference name.Reference) (string, error) {
	if digest, pinned := reference.(name.Digest); pinned {
		// The reference may be part of a review, all of which the cache would keep in memory.
		return strings.Clone(digest.DigestStr()), nil
	}
	q := question{kind: askDigest, repository: reference.Context().Name(), tagOrDigest: reference.Identifier(), access: accessKey(access)}
	found, err := c.ask(ctx, q, access, func(ctx context.Context, open opener) (*answer, error) {
		repository, err := open(q.repository)
		if err != nil {
			return nil, err
		}
		descriptor, _, err := repository.Manifest(ctx, q.tagOrDigest)
		if err != nil {
			return nil, err
		}
		return &answer{digest: descriptor.Digest.String()}, nil
	})
	if err != nil {
		return "", err
	}
	return found.digest, nil
}

// Describe implements [engine.Images].
func (c *Client) Describe(ctx context.Context, access engine.RegistryAccess, reference string) (*engine.ImageDescription, error) {
	parsed, err := name.ParseReference(reference)
	if err != nil {
		return nil, err
	}
	digest, err := c.resolve(ctx, access, parsed)
	if err != nil {
		return nil, err
	}
	q := question{kind: askDescription, repository: parsed.Context().Name(), tagOrDigest: digest, access: accessKey(access)}
	found := c.cache.get(q)
	if found == nil {
		found, err = c.ask(ctx, q, access, func(ctx context.Context, open opener) (*answer, error) {
			repository, err := open(q.repository)
			if err != nil {
				return nil, err
			}
			return describe(ctx, repository, digest)
		})
		if err != nil {
			return nil, err
		}
	}
	description := found.description
	description.Registry = parsed.Context().RegistryStr()
	description.Repository = parsed.Context().RepositoryStr()
	description.Tag = tagOf(reference, parsed)
	return &description, nil
}

// tagOf returns a reference's tag, which the parser drops if there is a digest too.
func tagOf(reference string, parsed name.Reference) string {
	named, _, pinned := strings.Cut(reference, "@")
	if !pinned {
		return parsed.Identifier()
	}
	_, tag, _ := strings.Cut(named[strings.LastIndex(named, "/")+1:], ":")
	return tag
}

func describe(ctx context.Context, repository *fetch.Repository, digest string) (*answer, error) {
	description := engine.ImageDescription{Digest: digest}
	descriptor, body, err := repository.Manifest(ctx, digest)
	if err != nil {
		return nil, err
	}
	if descriptor.MediaType.IsIndex() {
		description.Index = body
		platform, err := defaultPlatform(body)
		if err != nil {
			return nil, fmt.Errorf("the index %s: %w", digest, err)
		}
		if _, body, err = repository.Manifest(ctx, platform); err != nil {
			return nil, err
		}
	}
	description.Manifest = body
	var manifest struct {
		Config *v1.Descriptor `json:"config"`
	}
	if err := json.Unmarshal(body, &manifest); err != nil || manifest.Config == nil {
		return nil, fmt.Errorf("the manifest of %s names no configuration", digest)
	}
	if description.Config, err = repository.Blob(ctx, *manifest.Config); err != nil {
		return nil, err
	}
	if !json.Valid(description.Config) {
		return nil, fmt.Errorf("the configuration of %s is not JSON", digest)
	}
	return &answer{description: description}, nil
}

// defaultPlatform returns the digest of the manifest for linux/amd64 in an index.
func defaultPlatform(index []byte) (string, error) {
	type platform struct{ OS, Architecture string }
	var listed struct {
		Manifests []*struct {
			Digest   string
			Platform *platform
		}
	}
	if err := json.Unmarshal(index, &listed); err != nil {
		return "", err
	}
	for _, manifest := range listed.Manifests {
		// A manifest that names no platform is for any.
		if manifest != nil && (manifest.Platform == nil || *manifest.Platform == platform{"linux", "amd64"}) {
			digest, err := v1.NewHash(manifest.Digest)
			return digest.String(), err
		}
	}
	return "", errors.New("it has no image for linux/amd64")
}
