// Package fetch reads manifests, blobs and referrers from one repository of a registry.
//
// A registry is not trusted. Whatever is asked for by digest is hashed, and every
// answer is bounded in size. The caller's context bounds the time.
package fetch

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const (
	// maxManifestBytes is the size that the OCI distribution specification asks registries to accept.
	maxManifestBytes = 4 << 20
	// maxBlobBytes has room for the bill of materials of a large image.
	maxBlobBytes = 10 << 20
	// maxTotalBytes bounds all that is read through one Repository, since a manifest
	// can list a thousand blobs of the greatest size.
	maxTotalBytes = 64 << 20
	// smallBytes is more than the signatures of an ordinary image take.
	smallBytes = 1 << 20
)

// ErrNotFound is wrapped by the error for a manifest or a blob that the registry does not have.
var ErrNotFound = errors.New("not found")

var manifestTypes = strings.Join([]string{
	string(types.OCIImageIndex),
	string(types.OCIManifestSchema1),
	string(types.DockerManifestList),
	string(types.DockerManifestSchema2),
}, ",")

var validTag = regexp.MustCompile(`^\w[\w.-]{0,127}$`)

// Options say how to reach a repository. The zero value reads it anonymously.
type Options struct {
	// Transport carries every request, those for tokens included. It defaults to
	// [http.DefaultTransport].
	Transport http.RoundTripper
	// Logins are tried in order once the registry asks for one, and then none is.
	Logins []Login
	// AllowInsecure falls back on plain HTTP. A loopback or private address always does.
	AllowInsecure bool
	// AwaitMemory, if set, is called before each read once the repository has served
	// more than 1 MiB. It may block, to bound how many large fetches run at once.
	AwaitMemory func() error
}

// Repository is a connection to a repository, for one question about one image: it has
// a budget of bytes, and keeps the login that worked. It is safe for concurrent use.
//
// An error wraps engine.ErrUnreachable if it says nothing about the content.
type Repository struct {
	session     *session
	awaitMemory func() error
	bytesRead   atomic.Int64
}

// Open returns the repository with a name such as ghcr.io/acme/app. It makes no request.
func Open(repository string, opts Options) (*Repository, error) {
	var nameOptions []name.Option
	if opts.AllowInsecure {
		nameOptions = append(nameOptions, name.Insecure)
	}
	parsed, err := name.NewRepository(repository, nameOptions...)
	if err != nil {
		return nil, err
	}
	return &Repository{session: newSession(parsed, opts), awaitMemory: opts.AwaitMemory}, nil
}

// Manifest returns a manifest or an index. The descriptor's digest is computed from the bytes.
func (r *Repository) Manifest(ctx context.Context, tagOrDigest string) (v1.Descriptor, []byte, error) {
	descriptor, body, err := r.manifest(ctx, tagOrDigest)
	if err != nil {
		return v1.Descriptor{}, nil, fmt.Errorf("manifest %s of %s: %w", tagOrDigest, r.session.repository, err)
	}
	return descriptor, body, nil
}

func (r *Repository) manifest(ctx context.Context, tagOrDigest string) (v1.Descriptor, []byte, error) {
	var asked v1.Hash
	if !validTag.MatchString(tagOrDigest) {
		var err error
		if asked, err = v1.NewHash(tagOrDigest); err != nil {
			return v1.Descriptor{}, nil, errors.New("neither a tag nor a digest")
		}
	}
	header, body, err := r.get(ctx, r.path("manifests", tagOrDigest), manifestTypes, maxManifestBytes)
	if err != nil {
		return v1.Descriptor{}, nil, err
	}
	digest, err := digestOf(body, asked)
	if err != nil {
		return v1.Descriptor{}, nil, err
	}
	var manifest struct {
		MediaType string `json:"mediaType"`
	}
	if err := json.Unmarshal(body, &manifest); err != nil {
		return v1.Descriptor{}, nil, fmt.Errorf("not a manifest: %w", err)
	}
	// The digest covers the type in the manifest, so that one wins over the header.
	served, _, _ := strings.Cut(header.Get("Content-Type"), ";")
	mediaType := types.MediaType(cmp.Or(manifest.MediaType, served))
	return v1.Descriptor{MediaType: mediaType, Size: int64(len(body)), Digest: digest}, body, nil
}

// Blob returns the bytes that a descriptor names, as they are stored.
func (r *Repository) Blob(ctx context.Context, descriptor v1.Descriptor) ([]byte, error) {
	body, err := r.blob(ctx, descriptor)
	if err != nil {
		return nil, fmt.Errorf("blob %s of %s: %w", descriptor.Digest, r.session.repository, err)
	}
	return body, nil
}

func (r *Repository) blob(ctx context.Context, descriptor v1.Descriptor) ([]byte, error) {
	digest, err := v1.NewHash(descriptor.Digest.String())
	if err != nil {
		return nil, err
	}
	if descriptor.Size > maxBlobBytes {
		return nil, tooLarge(maxBlobBytes)
	}
	_, body, err := r.get(ctx, r.path("blobs", digest.String()), "*/*", maxBlobBytes)
	if err != nil {
		return nil, err
	}
	if _, err := digestOf(body, digest); err != nil {
		return nil, err
	}
	return body, nil
}

func (r *Repository) path(kind, id string) string {
	return "/v2/" + r.session.repository.RepositoryStr() + "/" + kind + "/" + id
}

// get reads one answer of at most limit bytes.
func (r *Repository) get(ctx context.Context, path, accept string, limit int64) (http.Header, []byte, error) {
	if r.bytesRead.Load() > maxTotalBytes {
		return nil, nil, fmt.Errorf("more than %d MiB have been read for this image", maxTotalBytes>>20)
	}
	response, err := r.session.get(ctx, path, accept)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.ContentLength > limit {
		return nil, nil, tooLarge(limit)
	}
	body, err := io.ReadAll(io.LimitReader(meteredReader{response.Body, r}, limit+1))
	if err != nil {
		return nil, nil, Unreachable(err)
	}
	if int64(len(body)) > limit {
		return nil, nil, tooLarge(limit)
	}
	return response.Header, body, nil
}

// meteredReader counts bytes as they arrive, since the length that a registry declares may be false.
type meteredReader struct {
	body       io.Reader
	repository *Repository
}

func (m meteredReader) Read(buffer []byte) (int, error) {
	r := m.repository
	if r.awaitMemory != nil && r.bytesRead.Load() > smallBytes {
		if err := r.awaitMemory(); err != nil {
			return 0, err
		}
	}
	n, err := m.body.Read(buffer)
	r.bytesRead.Add(int64(n))
	return n, err
}

func tooLarge(limit int64) error {
	return fmt.Errorf("larger than the limit of %d MiB", limit>>20)
}

// digestOf hashes content, and compares it with the digest that was asked for, if any was.
func digestOf(content []byte, asked v1.Hash) (v1.Hash, error) {
	algorithm := cmp.Or(asked.Algorithm, "sha256")
	hasher, err := v1.Hasher(algorithm)
	if err != nil {
		return v1.Hash{}, err
	}
	hasher.Write(content)
	digest := v1.Hash{Algorithm: algorithm, Hex: hex.EncodeToString(hasher.Sum(nil))}
	if asked != (v1.Hash{}) && digest != asked {
		return v1.Hash{}, fmt.Errorf("the registry served content with the digest %s", digest)
	}
	return digest, nil
}
