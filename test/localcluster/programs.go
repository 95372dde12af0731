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
	helmVersion    = "4.2.0"
)

// A bundle is programs that are downloaded together.
type bundle struct {
	name     string // of its directory in the cache
	programs []string
	packages []string // of conda-forge
	// withGo does the work of download where there is no micromamba.
	withGo func(ctx context.Context, prefix string, progress io.Writer) error
}

var (
	controlPlane = bundle{
		name:     "k8s-" + kubernetesVersion,
		programs: []string{"etcd", "kube-apiserver", "kubectl"},
		packages: []string{"kubernetes-server=" + kubernetesVersion, "kubernetes-client=" + kubernetesVersion, "etcd"},
		withGo:   runSetupEnvtest,
	}
	helm = bundle{
		name:     "helm-" + helmVersion,
		programs: []string{"helm"},
		packages: []string{"kubernetes-helm=" + helmVersion},
		withGo:   buildHelm,
	}
)

// Programs returns a directory that holds etcd, kube-apiserver and kubectl.
// That is $KUBEBUILDER_ASSETS if it is set. Otherwise they are downloaded once
// into the user's cache: from conda-forge if micromamba is on PATH, else with
// setup-envtest. Several processes may call it at once.
func Programs(ctx context.Context, progress io.Writer) (string, error) {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		if err := controlPlane.check(dir); err != nil {
			return "", fmt.Errorf("KUBEBUILDER_ASSETS: %w", err)
		}
		return filepath.Abs(dir)
	}
	dir, err := controlPlane.fetch(ctx, progress)
	if err != nil {
		return "", fmt.Errorf("download the control plane (or set KUBEBUILDER_ASSETS to a directory with %s): %w",
			strings.Join(controlPlane.programs, ", "), err)
	}
	return dir, nil
}

// Helm returns the path of helm. That is $HELM if it is set. Otherwise it is
// downloaded as the control plane is, or without micromamba built by go install.
func Helm(ctx context.Context, progress io.Writer) (string, error) {
	if program := os.Getenv("HELM"); program != "" {
		return exec.LookPath(program)
	}
	dir, err := helm.fetch(ctx, progress)
	if err != nil {
		return "", fmt.Errorf("download Helm (or set HELM to its path): %w", err)
	}
	return filepath.Join(dir, "helm"), nil
}

// fetch returns the cached directory of the programs, after filling it if need be.
func (b bundle) fetch(ctx context.Context, progress io.Writer) (string, error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, b.name)
	unlock, err := lock(ctx, prefix+".lock", progress)
	if err != nil {
		return "", err
	}
	defer unlock()

	bin := filepath.Join(prefix, "bin")
	// A conda prefix cannot be built elsewhere and renamed, so a marker beside
	// it tells an interrupted installation from a finished one.
	unfinished := prefix + ".unfinished"
	if _, err := os.Stat(unfinished); errors.Is(err, os.ErrNotExist) && b.check(bin) == nil {
		return bin, nil
	}
	if err := errors.Join(os.WriteFile(unfinished, nil, 0o600), os.RemoveAll(prefix)); err != nil {
		return "", err
	}
	say(progress, "Downloading %s into %s. This happens once.", strings.Join(b.programs, ", "), prefix)
	if err := b.download(ctx, prefix, progress); err != nil {
		return "", err
	}
	if err := b.check(bin); err != nil {
		return "", err
	}
	return bin, os.Remove(unfinished)
}

// download makes the programs appear in prefix/bin.
func (b bundle) download(ctx context.Context, prefix string, progress io.Writer) error {
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		return b.withGo(ctx, prefix, progress)
	}
	cmd := exec.CommandContext(ctx, micromamba, "create", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge")
	cmd.Args = append(cmd.Args, b.packages...)
	cmd.Stdout, cmd.Stderr = progress, progress
	return cmd.Run()
}

func (b bundle) check(dir string) error {
	for _, name := range b.programs {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

func runSetupEnvtest(ctx context.Context, prefix string, progress io.Writer) error {
	cmd := exec.CommandContext(ctx, "go", "run", setupEnvtest, "use", envtestVersion, "--bin-dir", prefix, "-p", "path")
	cmd.Stderr = progress
	dir, err := cmd.Output()
	if err != nil {
		return err
	}
	return os.Symlink(string(bytes.TrimSpace(dir)), filepath.Join(prefix, "bin"))
}

func buildHelm(ctx context.Context, prefix string, progress io.Writer) error {
	cmd := exec.CommandContext(ctx, "go", "install", "helm.sh/helm/v4/cmd/helm@v"+helmVersion)
	cmd.Env = append(os.Environ(), "GOBIN="+filepath.Join(prefix, "bin"))
	cmd.Stdout, cmd.Stderr = progress, progress
	return cmd.Run()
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
			say(progress, "Waiting for another process to finish the download.")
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
// dies first. Its environment gains the variables at %s.
const tetherScript = `#!/bin/sh
(while kill -0 $$; do kill -0 $PPID || kill -KILL $$; sleep 1; done) </dev/null >/dev/null 2>&1 &
exec env %s "$0.real" "$@"
`

// tether returns a stand-in for program, in a new directory under dir, that
// cannot outlive this process. A test that panics or times out runs no
// clean-up, and would otherwise leave its servers running.
func tether(dir, program string, environment ...string) (string, error) {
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
	script := fmt.Appendf(nil, tetherScript, strings.Join(environment, " "))
	return path, errors.Join(os.Symlink(program, path+".real"), os.WriteFile(path, script, 0o700))
}

func say(w io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintf(w, format+"\n", args...)
}
