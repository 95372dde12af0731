package localcluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	kubernetesVersion = "1.34.3"
	// setup-envtest is not published for every patch release of Kubernetes.
	envtestVersion = "1.34.x"
	setupEnvtest   = "sigs.k8s.io/controller-runtime/tools/setup-envtest@release-0.24"
)

var programs = []string{"etcd", "kube-apiserver", "kubectl"}

// Programs returns a directory that holds etcd, kube-apiserver and kubectl.
// That is $KUBEBUILDER_ASSETS if it is set. Otherwise they are downloaded once
// into the user's cache: from conda-forge if micromamba is on PATH, else with
// setup-envtest. Several processes may call it at once.
func Programs(ctx context.Context, progress io.Writer) (string, error) {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		if err := checkPrograms(dir); err != nil {
			return "", fmt.Errorf("KUBEBUILDER_ASSETS: %w", err)
		}
		return filepath.Abs(dir)
	}
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	unlock, err := lock(ctx, filepath.Join(cache, "control-plane.lock"), progress)
	if err != nil {
		return "", err
	}
	defer unlock()

	prefix := filepath.Join(cache, "k8s-"+kubernetesVersion)
	bin := filepath.Join(prefix, "bin")
	// A conda prefix cannot be built elsewhere and renamed, so a marker beside
	// it tells an interrupted installation from a finished one.
	unfinished := prefix + ".unfinished"
	if _, err := os.Stat(unfinished); errors.Is(err, os.ErrNotExist) && checkPrograms(bin) == nil {
		return bin, nil
	}
	if err := errors.Join(os.WriteFile(unfinished, nil, 0o600), os.RemoveAll(prefix)); err != nil {
		return "", err
	}
	say(progress, "Downloading etcd and Kubernetes into %s. This happens once.", prefix)
	if err := download(ctx, prefix, progress); err != nil {
		return "", fmt.Errorf("download the control plane (or set KUBEBUILDER_ASSETS to a directory with %s): %w",
			strings.Join(programs, ", "), err)
	}
	if err := checkPrograms(bin); err != nil {
		return "", err
	}
	return bin, os.Remove(unfinished)
}

// download makes the programs appear in prefix/bin.
func download(ctx context.Context, prefix string, progress io.Writer) error {
	if micromamba, err := exec.LookPath("micromamba"); err == nil {
		cmd := exec.CommandContext(ctx, micromamba, "create", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge",
			"kubernetes-server="+kubernetesVersion, "kubernetes-client="+kubernetesVersion, "etcd")
		cmd.Stdout, cmd.Stderr = progress, progress
		return cmd.Run()
	}
	cmd := exec.CommandContext(ctx, "go", "run", setupEnvtest, "use", envtestVersion, "--bin-dir", prefix, "-p", "path")
	cmd.Stderr = progress
	dir, err := cmd.Output()
	if err != nil {
		return err
	}
	return os.Symlink(string(bytes.TrimSpace(dir)), filepath.Join(prefix, "bin"))
}

func checkPrograms(dir string) error {
	for _, name := range programs {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// cacheDir is the directory that the Makefile also keeps its tools in.
func cacheDir() (string, error) {
	base := os.Getenv("XDG_CACHE_HOME")
	if base == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		base = filepath.Join(home, ".cache")
	}
	dir := filepath.Join(base, "sluice")
	return dir, os.MkdirAll(dir, 0o755)
}

// lock takes a file lock, which the system releases if the process dies.
func lock(ctx context.Context, path string, progress io.Writer) (unlock func(), err error) {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = f.Close() }
	announced := false
	err = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(context.Context) (bool, error) {
		err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return true, err
		}
		if !announced {
			say(progress, "Waiting for another download of the control plane.")
			announced = true
		}
		return false, nil
	})
	if err != nil {
		unlock()
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return unlock, nil
}

// tetherScript becomes the program "$0.real", and has it killed if its parent
// dies first.
const tetherScript = `#!/bin/sh
(while kill -0 $$; do kill -0 $PPID || kill -KILL $$; sleep 1; done) </dev/null >/dev/null 2>&1 &
exec "$0.real" "$@"
`

// tether returns a stand-in for program, in a new directory under dir, that
// cannot outlive this process. A test that panics or times out runs no
// clean-up, and would otherwise leave its servers running.
func tether(dir, program string) (string, error) {
	program, err := filepath.Abs(program)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(program); err != nil {
		return "", err
	}
	if dir, err = os.MkdirTemp(dir, "bin-"); err != nil {
		return "", err
	}
	path := filepath.Join(dir, filepath.Base(program))
	// A child forked while the script is open for writing would make it "busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return path, errors.Join(os.Symlink(program, path+".real"), os.WriteFile(path, []byte(tetherScript), 0o700))
}

func say(w io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintf(w, format+"\n", args...)
}
