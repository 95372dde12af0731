package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/version"
)

// clusterFlags choose a cluster as kubectl does.
type clusterFlags struct {
	kubeconfig, context string
	timeout             time.Duration
}

func (f *clusterFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "Kubeconfig file of the cluster. The default is $KUBECONFIG, or else ~/.kube/config.")
	flags.StringVar(&f.context, "context", "", "Kubeconfig context of the cluster. The default is the current one.")
	// The API server gives up on a request after a minute too.
	flags.DurationVar(&f.timeout, "request-timeout", time.Minute, "Longest wait for one answer from the cluster.")
}

// client returns a client of the chosen cluster. It makes no request.
func (f *clusterFlags) client() (*cluster.Client, error) {
	config, err := f.config()
	if err != nil {
		return nil, err
	}
	return cluster.New(config, cluster.Options{})
}

func (f *clusterFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: f.context})
}

// contextName is what the user calls the chosen cluster. It is empty inside a Pod.
func (f *clusterFlags) contextName() string {
	raw, _ := f.loader().RawConfig() // config reports the error
	return cmp.Or(f.context, raw.CurrentContext)
}

func (f *clusterFlags) config() (*rest.Config, error) {
	config, err := f.loader().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured; give --kubeconfig or set KUBECONFIG")
	}
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	config.UserAgent = "sluice-cli/" + version.String()
	config.Timeout = f.timeout
	config.WarningHandler = rest.NoWarnings{}
	return config, nil
}

func checkNamespace(flag, value string) error {
	if len(validation.IsDNS1123Label(value)) > 0 {
		return fmt.Errorf("--%s must be a namespace's name, not %q", flag, value)
	}
	return nil
}
