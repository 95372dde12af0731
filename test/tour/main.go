// Command tour is make run. From the repository's root, it starts a control
// plane and the built webhook, and shows the policies in examples/ at work.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"sluice.dev/sluice/test/localcluster"
)

// cleanupTimeout bounds the clean-up on a cluster that has stopped answering.
const cleanupTimeout = 2 * time.Minute

type options struct {
	kubeconfig string
	webhookURL string
	tourOnly   bool
}

func main() {
	var opts options
	// Not "kubeconfig": envtest's dependencies register a flag of that name.
	flag.StringVar(&opts.kubeconfig, "cluster", "", "kubeconfig of a cluster to use, instead of starting one")
	flag.StringVar(&opts.webhookURL, "webhook-url", "", "https://host:port at which that cluster reaches this machine (default: loopback)")
	flag.BoolVar(&opts.tourOnly, "tour-only", false, "exit after the tour")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, opts)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "tour:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, opts options) (err error) {
	flags, err := webhookFlags(opts.webhookURL)
	if err != nil {
		return err
	}
	external := opts.kubeconfig != ""
	var cluster *localcluster.Cluster
	if external {
		cluster, err = localcluster.Connect(ctx, opts.kubeconfig, os.Stdout)
	} else {
		cluster, err = localcluster.Start(ctx, os.Stdout)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()

	webhook, err := install(ctx, cluster, external)
	if err != nil {
		return err
	}
	t := &tour{Cluster: cluster}
	defer func() {
		fmt.Println("\nCleaning up.")
		if !external {
			webhook.Kill() // all that it might save is about to go
			return
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		err = errors.Join(err, webhook.Stop(), cluster.Unregister(ctx), t.undo(ctx))
		fmt.Println("deploy/ stays installed, with no replicas: removing its CRDs would remove every policy in the cluster.")
	}()

	fmt.Println("Starting the webhook.")
	if err := webhook.Start(ctx, flags...); err != nil {
		return err
	}
	if err := t.run(ctx); err != nil {
		if external && opts.webhookURL == "" {
			err = fmt.Errorf("%w\nIf the API server cannot reach this machine's loopback, add WEBHOOK_URL=https://host:port", err)
		}
		return fmt.Errorf("%w\n\nThe webhook's log ends:\n%s", err, webhook.LogTail())
	}
	if opts.tourOnly {
		return nil
	}

	fmt.Printf("\nThe cluster is yours until Ctrl-C. In another terminal:\n\n  export KUBECONFIG=%s\n  %s get cpol\n  tail -f %s\n",
		cluster.Kubeconfig, cluster.KubectlPath(), webhook.LogPath)
	select {
	case <-ctx.Done():
		return nil
	case <-webhook.Exited():
		return fmt.Errorf("the webhook ended:\n%s", webhook.LogTail())
	}
}

// install applies deploy/, and returns a webhook to run in place of its Deployment.
func install(ctx context.Context, cluster *localcluster.Cluster, external bool) (*localcluster.Webhook, error) {
	if external {
		// The tour would take that installation's traffic, and then unregister it.
		names, err := cluster.Kubectl(ctx, "get", "validatingwebhookconfigurations", "-o", "name")
		if err != nil {
			return nil, err
		}
		if strings.Contains(names, "/sluice-") {
			return nil, errors.New("this cluster already has sluice-* webhook configurations; the tour needs one where Sluice is not running")
		}
	}
	fmt.Println("Installing deploy/.")
	if err := cluster.Install(ctx, "deploy"); err != nil {
		return nil, err
	}
	if _, err := cluster.Kubectl(ctx, "scale", "-n", localcluster.Namespace, "deployment/sluice", "--replicas=0"); err != nil {
		return nil, err
	}
	return cluster.NewWebhook("bin/sluice-webhook")
}

// webhookFlags makes the webhook reachable at a URL, if one is given.
func webhookFlags(rawURL string) ([]string, error) {
	if rawURL == "" {
		return nil, nil
	}
	u, err := url.Parse(rawURL)
	if err != nil || u.Scheme != "https" || u.Hostname() == "" {
		return nil, fmt.Errorf("webhook URL %q is not of the form https://host:port", rawURL)
	}
	// The host may be a name for this machine that only the cluster resolves.
	return []string{"--webhook-url", rawURL, "--listen", ":" + cmp.Or(u.Port(), "443")}, nil
}
