// Package fakekyverno is a stand-in for a Kyverno installation, to test moves against.
//
// It is a real Helm release. No Pod of it runs: its four controllers run in the test's
// process for as long as their Deployments ask for replicas. They come and go as
// Kyverno's do, but have no policy engine. The three [Policies] are written out in Go,
// so what the stand-in does owes nothing to Sluice's code.
package fakekyverno

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"sluice.dev/sluice/test/localcluster"
)

// The names of the installation.
const (
	Release   = "kyverno"
	Namespace = "kyverno"
)

// Policies are what the stand-in enforces, each for as long as it is stored.
// A Pod needs the label team, and gets AppendedArg at the end of its first
// container's args. A Namespace labelled tenant: "true" gets the ConfigMap Generated.
//
//go:embed policies.yaml
var Policies string

// What the policies add.
const (
	AppendedArg = "--sidecar"
	Generated   = "defaults"
)

const (
	denyPolicy     = "need-team"
	mutatePolicy   = "add-sidecar-flag"
	generatePolicy = "tenant-defaults"

	managedByLabel = "app.kubernetes.io/managed-by"

	// period is how often a controller does its work. Kyverno's own periods are longer.
	period = time.Second
	// reaction is how long after a change of its Deployment a controller may start or stop.
	reaction = 300 * time.Millisecond
	// renewal is how often a controller renews its Lease, which lasts 12 seconds.
	renewal = 4 * time.Second
)

//go:embed chart
var chart embed.FS

// Kyverno is an installed stand-in.
type Kyverno struct {
	cluster *localcluster.Cluster
	home    string // holds the chart, and Helm's files
	cancel  context.CancelFunc
	group   sync.WaitGroup

	crashes atomic.Bool
	admits  atomic.Pointer[func(*corev1.Pod) bool]
}

// Install installs the release and the Policies, and waits until they are in force. Like
// Kyverno's chart, it owns the CRD of ClusterPolicies, which it takes over if that
// exists. The caller must call Stop.
func Install(ctx context.Context, cluster *localcluster.Cluster) (*Kyverno, error) {
	home, err := os.MkdirTemp("", "sluice-fakekyverno-")
	if err != nil {
		return nil, err
	}
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	k := &Kyverno{cluster: cluster, home: home, cancel: cancel}
	k.Admit(func(pod *corev1.Pod) bool { return pod.Labels["team"] != "" })
	if err := k.install(ctx); err != nil {
		return nil, errors.Join(err, k.Stop())
	}
	for role, run := range map[string]func(context.Context){
		"admission":  k.runAdmission,
		"background": func(ctx context.Context) { repeat(ctx, k.generate) },
		"reports":    func(ctx context.Context) { repeat(ctx, k.report) },
		"cleanup":    k.runCleanup,
	} {
		k.group.Go(func() { k.supervise(running, "kyverno-"+role+"-controller", run) })
	}
	if err := localcluster.Await(ctx, k.Enforcing); err != nil {
		return nil, errors.Join(err, k.Stop())
	}
	return k, nil
}

func (k *Kyverno) install(ctx context.Context) error {
	if err := os.CopyFS(k.home, chart); err != nil {
		return err
	}
	err := k.helm(ctx, "install", Release, filepath.Join(k.home, "chart"), "--create-namespace", "--take-ownership", "--force-conflicts")
	if err != nil {
		return err
	}
	if err := k.cluster.AwaitDefinitions(ctx, "app.kubernetes.io/part-of="+Release+"-crds"); err != nil {
		return err
	}
	policies, err := localcluster.Decode(Policies)
	if err != nil {
		return err
	}
	for _, policy := range policies {
		if _, err := k.cluster.Apply(ctx, policy); err != nil {
			return err
		}
	}
	return nil
}

// Uninstall runs helm uninstall.
func (k *Kyverno) Uninstall(ctx context.Context) error {
	return k.helm(ctx, "uninstall", Release)
}

func (k *Kyverno) helm(ctx context.Context, args ...string) error {
	helm, err := localcluster.Helm(ctx, io.Discard)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, helm, append(args, "--namespace", Namespace)...)
	cmd.Env = []string{"HOME=" + k.home, "KUBECONFIG=" + k.cluster.Kubeconfig}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("helm %s: %w\n%s", args[0], err, out)
	}
	return nil
}

// Stop ends the controllers, and leaves the release installed.
func (k *Kyverno) Stop() error {
	k.cancel()
	k.group.Wait()
	return os.RemoveAll(k.home)
}

// Crash decides whether a controller that is scaled to 0 is killed. It then leaves its
// webhook configurations behind, which fail closed.
func (k *Kyverno) Crash(crashes bool) { k.crashes.Store(crashes) }

// Admit replaces the verdict of the policy need-team, to plant a disagreement.
func (k *Kyverno) Admit(admits func(*corev1.Pod) bool) { k.admits.Store(&admits) }

// supervise stands in for the kubelet. It runs a controller while its Deployment asks for replicas.
func (k *Kyverno) supervise(ctx context.Context, name string, run func(context.Context)) {
	for k.awaitWanted(ctx, name, true) == nil {
		running, stop := context.WithCancel(ctx)
		var controller sync.WaitGroup
		controller.Go(func() { run(running) })
		controller.Go(func() {
			wait.UntilWithContext(running, func(ctx context.Context) { _ = k.renew(ctx, name, name) }, renewal) // a Lease outlasts one failure
		})
		_ = k.awaitWanted(ctx, name, false) // the end of the test stops it too
		stop()
		controller.Wait()
		_ = k.renew(ctx, name, "") // a Lease that is not released expires
	}
}

func (k *Kyverno) awaitWanted(ctx context.Context, name string, want bool) error {
	return wait.PollUntilContextCancel(ctx, reaction, false, func(ctx context.Context) (bool, error) {
		deployment, err := k.cluster.Client.AppsV1().Deployments(Namespace).Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return !want, nil
		}
		return err == nil && (*deployment.Spec.Replicas > 0) == want, nil
	})
}

// renew writes a Lease. With no holder, that releases it.
func (k *Kyverno) renew(ctx context.Context, name, holder string) error {
	leases := k.cluster.Client.CoordinationV1().Leases(Namespace)
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: &holder, LeaseDurationSeconds: new(int32(12)), RenewTime: new(metav1.NowMicro())},
	}
	stored, err := leases.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		_, err = leases.Create(ctx, lease, metav1.CreateOptions{})
		return err
	}
	if err != nil {
		return err
	}
	stored.Spec = lease.Spec
	_, err = leases.Update(ctx, stored, metav1.UpdateOptions{})
	return err
}

// repeat calls work until the context ends. A failure is made up for by the next call.
func repeat(ctx context.Context, work func(context.Context) error) {
	wait.UntilWithContext(ctx, func(ctx context.Context) { _ = work(ctx) }, period)
}
