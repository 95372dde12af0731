package server

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"sluice.dev/sluice/internal/version"
)

// ConnectOptions say how to reach the API server.
type ConnectOptions struct {
	Kubeconfig string
	Timeout    time.Duration
}

// AddFlags declares the flags of the options.
func (o *ConnectOptions) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Kubeconfig, "kubeconfig", "",
		"Kubeconfig of the cluster to serve. Without it, Sluice serves the cluster that it runs in; it reads neither KUBECONFIG nor ~/.kube.")
	flags.DurationVar(&o.Timeout, "connect-timeout", 30*time.Second, "How long to try to reach the API server at start-up.")
}

// RESTConfig returns the connection that --kubeconfig names, or else the in-cluster
// one. It never falls back on KUBECONFIG or ~/.kube, which may name another cluster.
func RESTConfig(o ConnectOptions) (config *rest.Config, err error) {
	if o.Kubeconfig == "" {
		if config, err = rest.InClusterConfig(); err != nil {
			return nil, fmt.Errorf("--kubeconfig is required outside a cluster: %w", err)
		}
	} else if config, err = loadKubeconfig(o.Kubeconfig); err != nil {
		return nil, fmt.Errorf("--kubeconfig %s: %w", o.Kubeconfig, err)
	}
	config.UserAgent = "sluice/" + version.String()
	// A warning about one of Sluice's writes may quote the object, which may be a Secret.
	config.WarningHandler = rest.NoWarnings{}
	return config, nil
}

func loadKubeconfig(path string) (*rest.Config, error) {
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: path}).Load()
	if err != nil {
		return nil, err
	}
	return clientcmd.NewNonInteractiveClientConfig(*file, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
}

// WhoAmI returns the name that Sluice's own writes are reviewed under.
func WhoAmI(ctx context.Context, client kubernetes.Interface, timeout time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var cause error
	username, err := backoff.RetryNotifyWithData(func() (string, error) {
		review, err := client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		if err != nil {
			return "", err
		}
		return review.Status.UserInfo.Username, nil
	}, backoff.WithContext(backoff.NewExponentialBackOff(backoff.WithMaxElapsedTime(0)), ctx), func(err error, _ time.Duration) {
		cause = err
		logr.FromContextOrDiscard(ctx).Error(err, "Waiting for the API server")
	})
	if err != nil {
		return "", fmt.Errorf("asking the API server for Sluice's username: %w", cmp.Or(cause, err))
	}
	return username, nil
}
