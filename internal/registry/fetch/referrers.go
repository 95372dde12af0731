package fetch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// maxReferrers bounds the referrers of one manifest, each of which may have to be
// fetched. It bounds the pages that list them too.
const maxReferrers = 50

var (
	errTooManyReferrers = fmt.Errorf("there are more than the limit of %d", maxReferrers)
	errNoReferrersAPI   = errors.New("the registry has no referrers API")
	nextLink            = regexp.MustCompile(`<([^>]*)>[^,]*;\s*rel="?next"?`)
)

// Referrers lists the manifests whose subject is a digest. The list is the registry's
// word: nothing in it has been checked. It is empty, with no error, if there are none.
func (r *Repository) Referrers(ctx context.Context, digest string) ([]v1.Descriptor, error) {
	subject, err := v1.NewHash(digest)
	if err != nil {
		return nil, err
	}
	referrers, err := r.referrersByAPI(ctx, subject)
	if errors.Is(err, errNoReferrersAPI) {
		referrers, err = r.referrersByTag(ctx, subject)
	}
	if err != nil {
		return nil, fmt.Errorf("referrers of %s@%s: %w", r.session.repository, digest, err)
	}
	return referrers, nil
}

func (r *Repository) referrersByAPI(ctx context.Context, subject v1.Hash) ([]v1.Descriptor, error) {
	var referrers []v1.Descriptor
	path := r.path("referrers", subject.String())
	for page := range maxReferrers {
		header, body, err := r.get(ctx, path, string(types.OCIImageIndex), maxManifestBytes)
		if page == 0 && lacksReferrersAPI(header, err) {
			return nil, errNoReferrersAPI
		}
		if err != nil {
			return nil, err
		}
		if referrers, err = appendReferrers(referrers, body); err != nil {
			return nil, err
		}
		link := nextLink.FindStringSubmatch(strings.Join(header.Values("Link"), ","))
		if link == nil {
			return referrers, nil
		}
		if path, err = nextPage(path, link[1]); err != nil {
			return nil, err
		}
	}
	return nil, errTooManyReferrers
}

// lacksReferrersAPI reports whether an answer is one that registries give to a route
// that they do not know. The specification asks for 404, but not all of them follow it.
func lacksReferrersAPI(header http.Header, err error) bool {
	if err == nil {
		return !strings.Contains(header.Get("Content-Type"), "json")
	}
	return hasStatus(err, http.StatusNotFound, http.StatusBadRequest, http.StatusMethodNotAllowed, http.StatusNotAcceptable)
}

// nextPage returns the path and query of a link. Its host is dropped, so that every
// page is asked of the registry itself.
func nextPage(current, link string) (string, error) {
	base, err := url.Parse(current)
	if err != nil {
		return "", err
	}
	next, err := base.Parse(link)
	if err != nil || !strings.HasPrefix(next.RequestURI(), "/") {
		return "", errors.New("the link to the next page is not valid")
	}
	return next.RequestURI(), nil
}

func (r *Repository) referrersByTag(ctx context.Context, subject v1.Hash) ([]v1.Descriptor, error) {
	// The specification cuts a longer hash to 64 characters, to fit a tag.
	_, body, err := r.manifest(ctx, fmt.Sprintf("%s-%.64s", subject.Algorithm, subject.Hex))
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return appendReferrers(nil, body)
}

func appendReferrers(referrers []v1.Descriptor, index []byte) ([]v1.Descriptor, error) {
	// The entries are counted before they are decoded, since a descriptor is far larger than "{}".
	var counted struct{ Manifests []struct{} }
	if err := json.Unmarshal(index, &counted); err != nil {
		return nil, fmt.Errorf("not an index: %w", err)
	}
	if len(referrers)+len(counted.Manifests) > maxReferrers {
		return nil, errTooManyReferrers
	}
	var listed v1.IndexManifest
	if err := json.Unmarshal(index, &listed); err != nil {
		return nil, fmt.Errorf("not an index: %w", err)
	}
	return append(referrers, listed.Manifests...), nil
}
