package packaging

import (
	"bytes"
	"encoding/pem"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// The image has these two files. deploy/Dockerfile gives the same ones.
const (
	serverPath       = "sluice-webhook"
	certificatesPath = "etc/ssl/certs/ca-certificates.crt"
)

// Certificates returns Mozilla's root CAs as PEM, at the version in go.mod. The build
// machine's own bundle would differ between machines, and may hold private CAs.
func Certificates() []byte {
	var out []byte
	for root := range bundle.Roots() {
		// PEM cannot say that a root is distrusted after a date, so such a root is left out.
		if root.Constraint == nil {
			out = append(out, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return out
}

// buildIndex makes an image with one variant for each architecture's server.
func buildIndex(version string, servers map[string]string) (v1.ImageIndex, error) {
	var variants []mutate.IndexAddendum
	for _, architecture := range slices.Sorted(maps.Keys(servers)) {
		image, err := buildImage(version, architecture, servers[architecture])
		if err != nil {
			return nil, err
		}
		platform := &v1.Platform{OS: "linux", Architecture: architecture}
		variants = append(variants, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	return mutate.AppendManifests(empty.Index, variants...), nil
}

func buildImage(version, architecture, server string) (v1.Image, error) {
	program, err := os.ReadFile(server)
	if err != nil {
		return nil, err
	}
	content, err := archive(withDirectories(map[string]file{
		serverPath:       {mode: 0o755, content: program},
		certificatesPath: {mode: 0o644, content: Certificates()},
	}))
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}

	base := mutate.MediaType(empty.Image, types.OCIManifestSchema1)
	base = mutate.ConfigMediaType(base, types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS:           "linux",
		Architecture: architecture,
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			// The kubelet can check runAsNonRoot only if the user is a number.
			User:         "65532:65532",
			Entrypoint:   []string{"/" + serverPath},
			ExposedPorts: map[string]struct{}{"9443/tcp": {}, "8000/tcp": {}},
			Labels:       map[string]string{ocispec.AnnotationVersion: version},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// archiveIndex returns the image as a tar archive of an OCI image layout.
func archiveIndex(index v1.ImageIndex, tag name.Tag) ([]byte, error) {
	dir, err := os.MkdirTemp("", "sluice-image-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	names := map[string]string{
		ocispec.AnnotationRefName:  tag.TagStr(),
		"io.containerd.image.name": tag.String(),
	}
	top := mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: index, Descriptor: v1.Descriptor{Annotations: names}})
	if _, err := layout.Write(dir, top); err != nil {
		return nil, err
	}
	files, err := readTree(os.DirFS(dir), ".")
	if err != nil {
		return nil, err
	}
	return archive(withDirectories(files))
}
