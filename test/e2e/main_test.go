// Package e2e tests the built webhook against a real etcd and kube-apiserver.
//
// Each test begins with newEnv, which lends it a control plane for itself, as
// deploy/ has just left it. A test need not clean up.
package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

const repoRoot = "../.."

var binDir string

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	// A program with the race detector would otherwise sleep for a second before it exits.
	if err := os.Setenv("GORACE", strings.TrimSpace(os.Getenv("GORACE")+" atexit_sleep_ms=0")); err != nil {
		return err
	}
	if binDir, err = os.MkdirTemp("", "sluice-e2e-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(binDir)) }()
	defer func() { err = errors.Join(err, clusters.stop()) }()
	m.Run() // its result becomes the exit status when TestMain returns
	return nil
}

// Each program is built once, when a test first needs it.
var (
	webhookBinary = sync.OnceValues(func() (string, error) { return buildProgram("sluice-webhook", "./cmd/webhook") })
	// releaseBinary is the server as it ships, for tests that the race detector's memory or slowness would decide.
	releaseBinary = sync.OnceValues(func() (string, error) { return buildProgram("sluice-webhook-release", "./cmd/webhook", "-race=false") })
	// sluiceBinary is the command as it ships. Tests run it over a hundred times, which the race detector makes too slow.
	sluiceBinary = sync.OnceValues(func() (string, error) { return buildProgram("sluice", "./cmd/sluice", "-race=false") })
)

// buildProgram builds a main package, with the race detector if the tests have it
// and flags do not say otherwise.
func buildProgram(name, pkg string, flags ...string) (string, error) {
	binary := filepath.Join(binDir, name)
	args := []string{"build", "-tags=grpcnotrace", "-ldflags=-s -w", "-o", binary}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	cmd := exec.Command("go", slices.Concat(args, flags, []string{pkg})...)
	cmd.Dir = repoRoot
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", name, err, out)
	}
	return binary, nil
}

// commandLine returns the path of the sluice command.
func commandLine(t *testing.T) string {
	t.Helper()
	binary, err := sluiceBinary()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

// listSources lists what only child processes read. Otherwise go test would
// not know of it, and would reuse a cached result after it changed.
var listSources = sync.OnceValue(func() error {
	for _, dir := range []string{"cmd", "deploy", "internal", "pkg"} {
		err := filepath.WalkDir(filepath.Join(repoRoot, dir), func(string, fs.DirEntry, error) error { return nil })
		if err != nil {
			return err
		}
	}
	_, err := os.Stat(filepath.Join(repoRoot, "go.mod"))
	return err
})
