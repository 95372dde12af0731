// Package packaging makes a release's image, chart and install.yaml, and pushes the first
// two. It needs no other program, and the same inputs always give the same bytes.
package packaging

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// Options say what goes into a release.
type Options struct {
	// Version is the name that the programs were built with, such as v1.2.3 or 8857ef3.
	Version string
	// Registry is where the image and the chart belong, such as registry.example.com/platform.
	Registry string
	// Deploy is the repository's deploy directory.
	Deploy fs.FS
	// Servers has the path of the Linux server for each architecture. If it is empty,
	// the release has no image.
	Servers map[string]string
	// PinDigest makes the chart and install.yaml name the image's digest beside its tag.
	// That suits a release that is pushed, since other ways to move an image may change its digest.
	PinDigest bool
}

// Release is a release in memory.
type Release struct {
	// Image is the image's name, as the chart and install.yaml give it.
	Image string
	// Chart is the chart's location in the registry, and ChartVersion is its version there.
	Chart, ChartVersion string

	version   string
	imageTag  name.Tag
	chartTag  name.Tag
	index     v1.ImageIndex // nil if there is no image
	chart     chart
	manifests []byte
}

// Build makes a release.
func Build(opts Options) (*Release, error) {
	r := &Release{version: opts.Version, ChartVersion: chartVersion(opts.Version)}
	registry := strings.TrimSuffix(opts.Registry, "/")
	var err error
	if r.imageTag, err = parseTag(registry+"/sluice", r.version); err != nil {
		return nil, err
	}
	if r.chartTag, err = parseTag(registry+"/charts/sluice", r.ChartVersion); err != nil {
		return nil, err
	}
	r.Image = r.imageTag.String()
	r.Chart = "oci://" + registry + "/charts/sluice"

	if len(opts.Servers) > 0 {
		if r.index, err = buildIndex(opts.Version, opts.Servers); err != nil {
			return nil, fmt.Errorf("build the image: %w", err)
		}
		digest, err := r.index.Digest()
		if err != nil {
			return nil, fmt.Errorf("build the image: %w", err)
		}
		if opts.PinDigest {
			r.Image += "@" + digest.String()
		}
	}
	stamp := chartStamp{version: r.ChartVersion, repository: registry + "/sluice", tag: r.imageTag.TagStr(), image: r.Image}
	if r.chart, err = buildChart(opts.Deploy, stamp); err != nil {
		return nil, fmt.Errorf("package the chart: %w", err)
	}
	if r.manifests, err = buildManifests(opts.Deploy, r.Image); err != nil {
		return nil, fmt.Errorf("make install.yaml: %w", err)
	}
	return r, nil
}

// parseTag names a version in a repository. The repository must start with its
// registry's host, so that nothing goes to Docker Hub by default.
func parseTag(repository, version string) (name.Tag, error) {
	named, err := reference.ParseNamed(repository)
	if err != nil {
		return name.Tag{}, fmt.Errorf("the repository %q: %w; give a registry as HOST or HOST/PATH, such as registry.example.com/platform", repository, err)
	}
	// A tag cannot hold a plus sign, so Helm writes an underscore for it.
	tagged, err := reference.WithTag(named, strings.ReplaceAll(version, "+", "_"))
	if err != nil {
		return name.Tag{}, fmt.Errorf("the version %q: %w", version, err)
	}
	return name.NewTag(tagged.String())
}

// Write stores the release's files in dir.
func (r *Release) Write(dir string) error {
	files := map[string][]byte{
		"install.yaml":                      r.manifests,
		"sluice-" + r.ChartVersion + ".tgz": r.chart.archive,
	}
	if r.index != nil {
		image, err := archiveIndex(r.index, r.imageTag)
		if err != nil {
			return fmt.Errorf("archive the image: %w", err)
		}
		files["sluice_"+r.version+"_image.tar"] = image
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for file, content := range files {
		if err := os.WriteFile(filepath.Join(dir, file), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// Push sends the image to the registry, and then the chart that names it.
func (r *Release) Push(options ...remote.Option) error {
	if r.index == nil {
		return fmt.Errorf("push %s: there is no image, because no platform is Linux", r.imageTag)
	}
	if err := remote.WriteIndex(r.imageTag, r.index, options...); err != nil {
		return fmt.Errorf("push %s: %w", r.imageTag, err)
	}
	if err := r.chart.push(r.chartTag, options); err != nil {
		return fmt.Errorf("push %s: %w", r.chartTag, err)
	}
	return nil
}
