package e2e

import (
	"archive/tar"
	"crypto/x509"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"sluice.dev/sluice/test/fakeregistry"
	"sluice.dev/sluice/tools/packaging"
)

// pushRelease does what make push does, with a registry on loopback. The image has the given
// server for this machine's architecture. It returns the release and the directory of its files.
func (e *env) pushRelease(server string) (*packaging.Release, string) {
	e.t.Helper()
	registry := fakeregistry.Start(e.t, fakeregistry.Options{})
	pushed, err := packaging.Build(packaging.Options{
		Version:  "v1.2.3+test",
		Registry: registry.Host + "/platform",
		Deploy:   os.DirFS(repoRoot + "/deploy"),
		// The second variant, which is empty, makes a pull choose.
		Servers:   map[string]string{runtime.GOARCH: server, "386": os.DevNull},
		PinDigest: true,
	})
	e.must(err)
	e.must(pushed.Push(remote.WithContext(e.ctx)))
	dist := e.t.TempDir()
	e.must(pushed.Write(dist))
	return pushed, dist
}

// pullServer unpacks an image as a node would, and returns the path of its entry point.
func (e *env) pullServer(reference string) string {
	e.t.Helper()
	parsed, err := name.ParseReference(reference)
	e.must(err)
	image, err := remote.Image(parsed, remote.WithContext(e.ctx), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}))
	e.must(err)
	config, err := image.ConfigFile()
	e.must(err)
	if config.Config.User != "65532:65532" {
		e.t.Errorf("the image runs as %q", config.Config.User)
	}

	root := e.t.TempDir()
	content := mutate.Extract(image)
	defer content.Close()
	e.unpack(content, root)
	roots, err := os.ReadFile(filepath.Join(root, "etc/ssl/certs/ca-certificates.crt"))
	if !x509.NewCertPool().AppendCertsFromPEM(roots) {
		e.t.Errorf("the image has no CA certificates (%v)", err)
	}
	return filepath.Join(root, config.Config.Entrypoint[0])
}

// unpack writes an image's files below root. Each gets the rights that the image gives
// to others, since the server does not run as the files' owner.
func (e *env) unpack(content io.Reader, root string) {
	e.t.Helper()
	for entries := tar.NewReader(content); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		e.must(err)
		path := filepath.Join(root, header.Name)
		mode := os.FileMode(header.Mode&0o7) << 6
		if header.Typeflag == tar.TypeDir {
			e.must(os.Mkdir(path, mode|0o200))
			continue
		}
		data, err := io.ReadAll(entries)
		e.must(err)
		// A child forked while the server is open for writing would make it "busy".
		syscall.ForkLock.RLock()
		err = os.WriteFile(path, data, mode)
		syscall.ForkLock.RUnlock()
		e.must(err)
	}
}

func TestReleaseNamesThePushedImage(t *testing.T) {
	e := newEnv(t)
	pushed, dist := e.pushRelease(os.DevNull)
	if !strings.Contains(pushed.Image, "/platform/sluice:v1.2.3_test@sha256:") {
		t.Errorf("the image is %s", pushed.Image)
	}

	kustomized, err := e.Kubectl(e.ctx, "kustomize", repoRoot+"/deploy")
	e.must(err)
	installed, err := os.ReadFile(filepath.Join(dist, "install.yaml"))
	e.must(err)
	want := e.byName(strings.Replace(kustomized, "localhost/sluice:dev", pushed.Image, 1))
	if diff := cmp.Diff(want, e.byName(string(installed))); diff != "" {
		t.Errorf("-kustomization +install.yaml:\n%s", diff)
	}
	if first := e.decode(string(installed))[0]; first.GetKind() != "Namespace" {
		t.Errorf("install.yaml starts with a %s, and kubectl applies in order", first.GetKind())
	}

	packaged := filepath.Join(dist, "sluice-1.2.3+test.tgz")
	e.helm("lint", "--strict", packaged)
	repository, _, _ := strings.Cut(pushed.Image, ":v1.2.3")
	for setting, image := range map[string]string{
		"":                                    pushed.Image,
		"image.tag=v1":                        repository + ":v1",
		"image.repository=example.com/sluice": "example.com/sluice:v1.2.3_test",
	} {
		deployment := e.helm("template", packaged, "--show-only=templates/deployment.yaml", "--set=crds.install=false", "--set="+setting)
		if !strings.Contains(deployment, `image: "`+image+`"`) {
			t.Errorf("--set %q does not give the image %s:\n%s", setting, image, deployment)
		}
	}
}
