package packaging

import (
	"archive/tar"
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

const repoRoot = "../.."

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// options describes a release whose servers are short texts, in a new directory.
func options(t *testing.T) Options {
	t.Helper()
	servers := map[string]string{}
	for _, architecture := range []string{"amd64", "arm64"} {
		servers[architecture] = filepath.Join(t.TempDir(), "server")
		must(t, os.WriteFile(servers[architecture], []byte("a server for "+architecture), 0o600))
	}
	return Options{Version: "v1.2.3", Registry: "localhost", Deploy: os.DirFS(repoRoot + "/deploy"), Servers: servers}
}

// written builds a release and returns its files.
func written(t *testing.T, opts Options) map[string]file {
	t.Helper()
	release, err := Build(opts)
	must(t, err)
	dir := t.TempDir()
	must(t, release.Write(dir))
	files, err := readTree(os.DirFS(dir), ".")
	must(t, err)
	return files
}

// untar returns the regular files of an archive.
func untar(t *testing.T, r io.Reader) map[string]file {
	t.Helper()
	files := map[string]file{}
	for entries := tar.NewReader(r); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		must(t, err)
		if header.ModTime.Unix() != 0 || header.Uid != 0 {
			t.Errorf("%s has the time %s and the owner %d", header.Name, header.ModTime, header.Uid)
		}
		content, err := io.ReadAll(entries)
		must(t, err)
		if header.Typeflag == tar.TypeReg {
			files[header.Name] = file{mode: header.Mode, content: content}
		}
	}
}

func TestReleaseIsReproducible(t *testing.T) {
	first := written(t, options(t))
	elsewhere := options(t)
	copied := t.TempDir()
	must(t, os.CopyFS(copied, elsewhere.Deploy))
	elsewhere.Deploy = os.DirFS(copied)
	second := written(t, elsewhere)
	for _, name := range []string{"install.yaml", "sluice-1.2.3.tgz", "sluice_v1.2.3_image.tar"} {
		if len(first[name].content) == 0 || !bytes.Equal(first[name].content, second[name].content) {
			t.Errorf("%s is missing, or differs between two builds", name)
		}
	}
}

func TestImageArchiveHasEachArchitecture(t *testing.T) {
	dir := t.TempDir()
	for name, f := range untar(t, bytes.NewReader(written(t, options(t))["sluice_v1.2.3_image.tar"].content)) {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), f.content, 0o600))
	}
	top, err := layout.ImageIndexFromPath(dir)
	must(t, err)
	must(t, validate.Index(top))
	topManifest, err := top.IndexManifest()
	must(t, err)
	index, err := top.ImageIndex(topManifest.Manifests[0].Digest)
	must(t, err)
	manifest, err := index.IndexManifest()
	must(t, err)

	got := map[string]string{}
	for _, variant := range manifest.Manifests {
		image, err := index.Image(variant.Digest)
		must(t, err)
		got[variant.Platform.String()] = string(imageFiles(t, image)[serverPath].content)
	}
	want := map[string]string{"linux/amd64": "a server for amd64", "linux/arm64": "a server for arm64"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestCertificatesArePublicRoots(t *testing.T) {
	found := false
	for block, rest := pem.Decode(Certificates()); block != nil; block, rest = pem.Decode(rest) {
		root, err := x509.ParseCertificate(block.Bytes)
		must(t, err)
		found = found || root.Subject.CommonName == "ISRG Root X1"
	}
	if !found {
		t.Error("the root of Let's Encrypt is missing")
	}
}

func TestChartVersion(t *testing.T) {
	for version, want := range map[string]string{
		"v1.2.3":                  "1.2.3",
		"1.2.3+corp.1":            "1.2.3+corp.1",
		"v1.2.3-4-g8857ef3-dirty": "1.2.3-4-g8857ef3-dirty",
		"0123456":                 "0.0.0-build-0123456",
		"nightly_2026.01":         "0.0.0-build-nightly-2026-01",
	} {
		if got := chartVersion(version); got != want {
			t.Errorf("%s gave %s, want %s", version, got, want)
		}
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for _, c := range []struct{ registry, version, want string }{
		{"platform", "v1", "HOST/PATH"},
		{"https://registry.example.com", "v1", "HOST/PATH"},
		{"registry.example.com/Platform", "v1", "lowercase"},
		{"registry.example.com/sluice:v1", "v1", "HOST/PATH"},
		{"registry.example.com", "release/1", `the version "release/1"`},
	} {
		_, err := Build(Options{Registry: c.registry, Version: c.version})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s in %s gave %v, want an error with %q", c.version, c.registry, err, c.want)
		}
	}
	opts := options(t)
	opts.Servers["arm64"] += "-missing"
	if _, err := Build(opts); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing server gave %v", err)
	}
}
