package packaging

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/blang/semver/v4"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"sigs.k8s.io/yaml"
)

// Helm knows a chart in a registry by these media types.
const (
	chartConfigType  = "application/vnd.cncf.helm.config.v1+json"
	chartArchiveType = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
)

// defaultRepository is the part of values.yaml that a release replaces. The file is
// edited as text, so that helm show values keeps its comments.
const defaultRepository = "  # A packaged chart names its release's image here.\n  repository: localhost/sluice\n"

var notInPrerelease = regexp.MustCompile(`[^0-9A-Za-z-]`)

// chartVersion returns a semantic version, which Helm requires. v1.2.3 gives 1.2.3.
// A name of another form, such as the commit 8857ef3, gives 0.0.0-build-8857ef3.
func chartVersion(version string) string {
	if parsed, err := semver.Parse(strings.TrimPrefix(version, "v")); err == nil {
		return parsed.String()
	}
	return "0.0.0-build-" + notInPrerelease.ReplaceAllString(version, "-")
}

// chartStamp is what a packaged chart says of its release.
type chartStamp struct {
	version string
	// image is repository:tag, followed by the digest if that is pinned.
	repository, tag, image string
}

// chart is a packaged chart.
type chart struct {
	metadata []byte // Chart.yaml, as JSON
	archive  []byte
}

func buildChart(deploy fs.FS, stamp chartStamp) (chart, error) {
	sources, err := readTree(deploy, "chart")
	if err != nil {
		return chart{}, err
	}
	metadata, err := stampMetadata(sources["chart/Chart.yaml"].content, stamp)
	if err != nil {
		return chart{}, fmt.Errorf("chart/Chart.yaml: %w", err)
	}
	metadataYAML, err := yaml.JSONToYAML(metadata)
	if err != nil {
		return chart{}, err
	}
	before, after, found := strings.Cut(string(sources["chart/values.yaml"].content), defaultRepository)
	if !found {
		return chart{}, fmt.Errorf("chart/values.yaml lacks the lines %q", defaultRepository)
	}
	values := fmt.Appendf(nil, "%s  repository: %q\n%s", before, stamp.repository, after)

	files := map[string]file{}
	for source, f := range sources {
		files["sluice"+strings.TrimPrefix(source, "chart")] = f
	}
	files["sluice/Chart.yaml"] = file{mode: 0o644, content: metadataYAML}
	files["sluice/values.yaml"] = file{mode: 0o644, content: values}
	content, err := archive(files)
	if err != nil {
		return chart{}, err
	}
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err = w.Write(content)
	err = errors.Join(err, w.Close())
	return chart{metadata: metadata, archive: compressed.Bytes()}, err
}

// stampMetadata returns Chart.yaml as JSON, with the release's versions and image.
// The tag and the digest are not values, or helm upgrade --reuse-values would keep the old ones.
func stampMetadata(source []byte, stamp chartStamp) ([]byte, error) {
	metadata := map[string]any{}
	if err := yaml.Unmarshal(source, &metadata); err != nil {
		return nil, err
	}
	annotations, ok := metadata["annotations"].(map[string]any)
	if !ok {
		return nil, errors.New("annotations are missing")
	}
	annotations["sluice.dev/image"] = stamp.image
	metadata["version"] = stamp.version
	metadata["appVersion"] = stamp.tag
	return json.Marshal(metadata)
}

// push stores the chart as helm push does.
func (c chart) push(tag name.Tag, options []remote.Option) error {
	config, err := pushBlob(tag.Repository, static.NewLayer(c.metadata, chartConfigType), options)
	if err != nil {
		return err
	}
	content, err := pushBlob(tag.Repository, static.NewLayer(c.archive, chartArchiveType), options)
	if err != nil {
		return err
	}
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: *config, Layers: []v1.Descriptor{*content}}
	body, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	return remote.Put(tag, rawManifest(body), options...)
}

func pushBlob(repository name.Repository, blob v1.Layer, options []remote.Option) (*v1.Descriptor, error) {
	if err := remote.WriteLayer(repository, blob, options...); err != nil {
		return nil, err
	}
	return partial.Descriptor(blob)
}

// rawManifest is an encoded OCI manifest, in the form that remote.Put takes.
type rawManifest []byte

func (m rawManifest) RawManifest() ([]byte, error) { return m, nil }

func (rawManifest) MediaType() (types.MediaType, error) { return types.OCIManifestSchema1, nil }
