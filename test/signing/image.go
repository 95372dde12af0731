// Package signing signs and attests the images of a fake registry, in the formats of cosign.
//
//	image := signing.Push(t, registry, "app:v1")
//	key := signing.NewKey(t)
//	key.Sign(t, image, nil) // Verifies with key.PublicKey, if the transparency log is ignored.
//
//	sigstore := signing.NewSigstore(t)
//	sigstore.Keyless(t, "ci@example.com", "https://issuer.example.com").Sign(t, image, nil)
//
// Keys, authorities and logs are made in memory, and nothing is contacted.
package signing

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"sluice.dev/sluice/test/fakeregistry"
)

// Image is what gets signed. To store its signatures elsewhere, change Repository or TagPrefix in a copy.
type Image struct {
	Registry *fakeregistry.Registry
	// Repository is without the registry's host.
	Repository, Digest string
	TagPrefix          string
}

// Layer is a signature or an attestation as it is stored. A test may damage one before it stores it.
type Layer struct {
	MediaType   string
	Content     []byte
	Annotations map[string]string
}

// Push stores a new random image under a name such as "app:v1".
func Push(t testing.TB, registry *fakeregistry.Registry, repositoryAndTag string) Image {
	t.Helper()
	repository, _, _ := strings.Cut(repositoryAndTag, ":")
	return Image{Registry: registry, Repository: repository, Digest: registry.Push(t, repositoryAndTag)}
}

// Reference returns the image's name with its digest.
func (i Image) Reference() string {
	return i.Registry.Host + "/" + i.Repository + "@" + i.Digest
}

// Append adds layers to the image's tag with the suffix .sig or .att.
func (i Image) Append(t testing.TB, suffix string, layers ...Layer) {
	t.Helper()
	tag := i.repository(t).Tag(i.TagPrefix + strings.Replace(i.Digest, ":", "-", 1) + suffix)
	base, err := remote.Image(tag, i.Registry.Remote()...)
	if answer, ok := errors.AsType[*transport.Error](err); ok && answer.StatusCode == http.StatusNotFound {
		base, err = empty.Image, nil
	}
	check(t, err)
	check(t, remote.Write(tag, withLayers(t, base, layers), i.Registry.Remote()...))
}

// Refer stores layers in a new referrer of the image.
func (i Image) Refer(t testing.TB, artifactType string, layers ...Layer) {
	t.Helper()
	subject, err := v1.NewHash(i.Digest)
	check(t, err)
	artifact := mutate.ConfigMediaType(withLayers(t, empty.Image, layers), types.MediaType(artifactType))
	artifact = mutate.Subject(artifact, v1.Descriptor{MediaType: types.OCIManifestSchema1, Digest: subject}).(v1.Image)
	digest, err := artifact.Digest()
	check(t, err)
	check(t, remote.Write(i.repository(t).Digest(digest.String()), artifact, i.Registry.Remote()...))
}

func (i Image) repository(t testing.TB) name.Repository {
	t.Helper()
	repository, err := name.NewRepository(i.Registry.Host + "/" + i.Repository)
	check(t, err)
	return repository
}

func withLayers(t testing.TB, base v1.Image, layers []Layer) v1.Image {
	t.Helper()
	var additions []mutate.Addendum
	for _, layer := range layers {
		content := static.NewLayer(layer.Content, types.MediaType(layer.MediaType))
		additions = append(additions, mutate.Addendum{Layer: content, Annotations: layer.Annotations})
	}
	image, err := mutate.Append(mutate.MediaType(base, types.OCIManifestSchema1), additions...)
	check(t, err)
	return image
}

// object is a JSON object. Its keys are written in order, which makes simple ones canonical.
type object = map[string]any

func toJSON(t testing.TB, value any) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	check(t, err)
	return text
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
