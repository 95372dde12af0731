package notary

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// maxReferrerBytes bounds the manifest of a signature or an artifact. It names one
// layer, so nearly all of this is room for annotations.
const maxReferrerBytes = 256 << 10

var errOtherType = errors.New("the referrer has another type")

// referrer is a manifest with one layer, which is about another manifest.
type referrer struct {
	descriptor, layer v1.Descriptor
}

// mayHaveType reports whether an entry in a list of referrers is worth fetching. Some
// registries and clients list no type, or that of the manifest's empty configuration.
func mayHaveType(entry v1.Descriptor, artifactType string) bool {
	return entry.ArtifactType == artifactType || entry.ArtifactType == "" || entry.ArtifactType == ocispec.MediaTypeEmptyJSON
}

// referrer fetches an entry in a list of referrers. Anyone who can push can write that
// list, so only the manifest, which a signature covers, is believed about its type and subject.
func (s *search) referrer(ctx context.Context, entry v1.Descriptor, subject, artifactType string) (referrer, error) {
	if !mayHaveType(entry, artifactType) {
		return referrer{}, errOtherType
	}
	descriptor, body, err := s.repository.Manifest(ctx, entry.Digest.String())
	if err != nil {
		return referrer{}, err
	}
	if len(body) > maxReferrerBytes {
		return referrer{}, fmt.Errorf("a referrer is larger than the limit of %d KiB", maxReferrerBytes>>10)
	}
	var manifest v1.Manifest
	if err := json.Unmarshal(body, &manifest); err != nil {
		return referrer{}, fmt.Errorf("a referrer is not a manifest: %.200s", err.Error())
	}
	switch {
	case cmp.Or(manifest.ArtifactType, string(manifest.Config.MediaType)) != artifactType:
		return referrer{}, errOtherType
	case manifest.Subject == nil || manifest.Subject.Digest.String() != subject:
		return referrer{}, errors.New("a referrer is about another manifest")
	case len(manifest.Layers) != 1:
		return referrer{}, fmt.Errorf("a referrer has %d layers, and must have one", len(manifest.Layers))
	}
	return referrer{descriptor: descriptor, layer: manifest.Layers[0]}, nil
}
