// Package localcluster runs Sluice against a real etcd and kube-apiserver on
// loopback, for the tour and the end-to-end tests.
//
// There is no kube-controller-manager and no node. The package aggregates
// ClusterRoles itself and Pods need no ServiceAccount, but nothing collects
// garbage, a deleted Namespace stays Terminating, and no Pod ever runs.
package localcluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

func init() {
	// Without a logger, envtest prints a stack trace once the program has run for 30 seconds.
	ctrllog.SetLogger(logr.Discard())
}

// The names that deploy/ gives to the installation.
const (
	Namespace      = "sluice"
	ServiceAccount = "sluice"
	Username       = "system:serviceaccount:" + Namespace + ":" + ServiceAccount
)

const (
	// startTimeout allows for a small machine that is also compiling.
	startTimeout = 3 * time.Minute
	// stopTimeout is how long a process may take to exit before it is killed.
	stopTimeout = time.Minute
	// tokenLifetime outlasts a tour that is left running.
	tokenLifetime = 7 * 24 * time.Hour
)

// Cluster is a control plane and an administrator's clients for it.
type Cluster struct {
	Config  *rest.Config
	Client  kubernetes.Interface
	Dynamic dynamic.Interface
	// Kubeconfig is the path of the administrator's kubeconfig.
	Kubeconfig string
	// SluiceKubeconfig is the path of a kubeconfig with only the rights of
	// Sluice's ServiceAccount. Install writes it.
	SluiceKubeconfig string
	// ClientCAFile verifies the certificate that the API server shows to webhooks.
	// It is empty for a cluster that was connected to.
	ClientCAFile string

	dir     string // holds logs and kubeconfigs until Stop
	kubectl string
	mapper  *restmapper.DeferredDiscoveryRESTMapper

	// These are nil for a cluster that was connected to, not started.
	env        *envtest.Environment
	log        *os.File
	aggregator *aggregator
}

// Start starts an empty control plane with RBAC, on free loopback ports. The
// caller must Stop it. The context bounds only the start. Both servers get the
// variables in environment.
func Start(ctx context.Context, progress io.Writer, environment ...string) (*Cluster, error) {
	bin, err := Programs(ctx, progress)
	if err != nil {
		return nil, err
	}
	c, err := newCluster(filepath.Join(bin, "kubectl"))
	if err != nil {
		return nil, err
	}
	say(progress, "Starting etcd and kube-apiserver.")
	if err := c.start(ctx, bin, environment); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

// Connect uses the cluster of a kubeconfig's current context. The caller must
// call Stop, which leaves that cluster running.
func Connect(ctx context.Context, kubeconfig string, progress io.Writer) (*Cluster, error) {
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
		&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}, &clientcmd.ConfigOverrides{}).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("read kubeconfig %s: %w", kubeconfig, err)
	}
	kubectl, err := exec.LookPath("kubectl")
	if err != nil {
		bin, err := Programs(ctx, progress)
		if err != nil {
			return nil, err
		}
		kubectl = filepath.Join(bin, "kubectl")
	}
	c, err := newCluster(kubectl)
	if err != nil {
		return nil, err
	}
	c.Kubeconfig = kubeconfig
	if err := c.connect(config); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func newCluster(kubectl string) (*Cluster, error) {
	dir, err := os.MkdirTemp("", "sluice-cluster-")
	return &Cluster{dir: dir, kubectl: kubectl}, err
}

func (c *Cluster) start(ctx context.Context, bin string, environment []string) error {
	// The two servers do most of the work of a test, and less of it if they collect garbage less often.
	environment = append([]string{"GOGC=400", "GOMEMLIMIT=1GiB"}, environment...)
	etcd, err := tether(c.dir, filepath.Join(bin, "etcd"), environment...)
	if err != nil {
		return err
	}
	apiServer, err := tether(c.dir, filepath.Join(bin, "kube-apiserver"), environment...)
	if err != nil {
		return err
	}
	if c.log, err = os.Create(filepath.Join(c.dir, "control-plane.log")); err != nil {
		return err
	}
	admission, err := c.writeAdmissionConfiguration()
	if err != nil {
		return err
	}

	// In a CertDir of envtest's choice, the keys would not outlast a restart.
	api := &envtest.APIServer{Path: apiServer, CertDir: c.dir, Out: c.log, Err: c.log}
	api.Configure().
		Set("admission-control-config-file", admission).
		// Without these two, the server looks for an address beyond loopback.
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		Set("service-cluster-ip-range", "10.96.0.0/16").
		// Without this, an open watch holds up the exit for a minute.
		Set("shutdown-send-retry-after", "true")
	c.env = &envtest.Environment{
		UseExistingCluster:       new(false), // whatever USE_EXISTING_CLUSTER says
		ControlPlaneStartTimeout: startTimeout,
		ControlPlaneStopTimeout:  stopTimeout,
	}
	c.env.ControlPlane.APIServer = api
	c.env.ControlPlane.Etcd = &envtest.Etcd{Path: etcd, Out: c.log, Err: c.log}
	c.env.ControlPlane.KubectlPath = c.kubectl
	config, err := c.env.Start()
	if err != nil {
		return fmt.Errorf("%w\n%s", err, tail(c.log.Name()))
	}

	c.Kubeconfig = filepath.Join(c.dir, "kubeconfig")
	if err := os.WriteFile(c.Kubeconfig, c.env.KubeConfig, 0o600); err != nil {
		return err
	}
	if err := c.connect(config); err != nil {
		return err
	}
	c.aggregator, err = startAggregator(ctx, c.Client)
	return err
}

func (c *Cluster) connect(config *rest.Config) (err error) {
	c.Config = rest.CopyConfig(config)
	c.Config.QPS = -1
	if c.Client, err = kubernetes.NewForConfig(c.Config); err != nil {
		return err
	}
	c.mapper = restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(c.Client.Discovery()))
	c.Dynamic, err = dynamic.NewForConfig(c.Config)
	return err
}

// Stop stops what Start started, and removes the logs and kubeconfigs.
func (c *Cluster) Stop() error {
	if c.aggregator != nil {
		c.aggregator.stop()
	}
	var err error
	if c.env != nil {
		err = c.env.Stop()
	}
	if c.log != nil {
		err = errors.Join(err, c.log.Close())
	}
	return errors.Join(err, os.RemoveAll(c.dir))
}

// Install applies the kustomization in deployDir as a user would, with any flags for
// kubectl apply. It waits for the CRDs, and writes SluiceKubeconfig.
func (c *Cluster) Install(ctx context.Context, deployDir string, flags ...string) error {
	if _, err := c.Kubectl(ctx, append([]string{"apply", "-k", deployDir}, flags...)...); err != nil {
		return err
	}
	if err := c.AwaitDefinitions(ctx, "app.kubernetes.io/name=sluice"); err != nil {
		return err
	}
	if c.aggregator != nil {
		if err := c.aggregator.settle(ctx); err != nil {
			return err
		}
	}
	return c.writeSluiceKubeconfig(ctx)
}

// AwaitDefinitions waits until the CRDs that have some labels are established.
// kubectl wait would fail on one that has no conditions yet.
func (c *Cluster) AwaitDefinitions(ctx context.Context, selector string) error {
	client, err := apiextensionsclient.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	return Await(ctx, func(ctx context.Context) error {
		list, err := client.CustomResourceDefinitions().List(ctx, metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			return err
		}
		for i := range list.Items {
			if crd := &list.Items[i]; !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
				return fmt.Errorf("CRD %s is not established", crd.Name)
			}
		}
		return nil
	})
}

func (c *Cluster) writeSluiceKubeconfig(ctx context.Context) error {
	token, err := c.Client.CoreV1().ServiceAccounts(Namespace).CreateToken(ctx, ServiceAccount, &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLifetime.Seconds()))},
	}, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("get a token for %s: %w", Username, err)
	}
	config, err := clientcmd.LoadFromFile(c.Kubeconfig)
	if err != nil {
		return err
	}
	if err := errors.Join(clientcmd.ResolveLocalPaths(config), clientcmdapi.MinifyConfig(config)); err != nil {
		return err
	}
	config.AuthInfos = map[string]*clientcmdapi.AuthInfo{ServiceAccount: {Token: token.Status.Token}}
	config.Contexts[config.CurrentContext].AuthInfo = ServiceAccount
	c.SluiceKubeconfig = filepath.Join(c.dir, "sluice.kubeconfig")
	return clientcmd.WriteToFile(*config, c.SluiceKubeconfig)
}

// KubectlPath is the kubectl that Kubectl runs.
func (c *Cluster) KubectlPath() string { return c.kubectl }

// Kubectl runs kubectl as the administrator and returns all that it printed.
func (c *Cluster) Kubectl(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, c.kubectl, "--kubeconfig", c.Kubeconfig, "--cache-dir", filepath.Join(c.dir, "kubectl"))
	cmd.Args = append(cmd.Args, args...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w\n%s", strings.Join(args, " "), err, out)
	}
	return string(out), err
}

// tail returns the end of a log, to go with an error.
func tail(path string) string {
	const keep = 30
	data, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	return strings.Join(lines[max(0, len(lines)-keep):], "\n")
}
