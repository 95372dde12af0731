// Package replica coordinates the processes of one installation through Leases.
// One of them leads, and each tells the leader which policies it has loaded.
package replica

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/client-go/kubernetes"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
)

// releaseTimeout bounds the release or removal of a Lease, which would expire anyway.
const releaseTimeout = 2 * time.Second

// Options configure a Replica.
type Options struct {
	// Namespace holds the Leases, and Listen is the address that the process
	// serves on. Other parts share both, so they have no flags here.
	Namespace string
	Listen    string

	LeaseDuration time.Duration
	RenewDeadline time.Duration
	RetryPeriod   time.Duration
	Heartbeat     time.Duration
	Timeout       time.Duration
}

// AddFlags declares the options as flags, with their defaults. Those of the
// election are Kubernetes' own.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.DurationVar(&o.LeaseDuration, "leader-lease-duration", 15*time.Second, "How long the other replicas wait before they replace a silent leader.")
	flags.DurationVar(&o.RenewDeadline, "leader-renew-deadline", 10*time.Second, "How long after its last renewal of the Lease a leader stops leading.")
	flags.DurationVar(&o.RetryPeriod, "leader-retry-period", 2*time.Second, "Time between attempts to take or renew the leader's Lease.")
	flags.DurationVar(&o.Heartbeat, "replica-heartbeat", 3*time.Second, "How often a replica renews its own Lease.")
	flags.DurationVar(&o.Timeout, "replica-timeout", 10*time.Second, "How long a silent replica can keep a policy from becoming Ready.")
}

// Policies says what a process has loaded.
type Policies interface {
	Synced() bool
	// Loaded maps each kind to a resource version up to which it is loaded.
	Loaded() map[string]string
	Subscribe() <-chan struct{}
}

// Replica is this process among its peers.
type Replica struct {
	options  Options
	identity string
	client   coordinationclient.CoordinationV1Interface
	policies Policies
	// started tells this process from an earlier one of the same identity.
	started     time.Time
	failedCalls *FailedCalls

	policiesChanged <-chan struct{}
	announced       atomic.Bool
	peers           *Peers

	// intakeSource is nil until ReportIntake is called.
	intakeSource func() Intake
	// phaseSource and phaseChanged are nil until ReportPhase is called.
	phaseSource  func() string
	phaseChanged <-chan struct{}
}

// New returns the replica of this process. Its identity is the host's name and
// the listening address. No two live processes share these, and one that
// restarts takes its predecessor's Leases over at once.
func New(client kubernetes.Interface, policies Policies, failedCalls *FailedCalls, options Options) (*Replica, error) {
	switch {
	case options.RetryPeriod <= 0 || float64(options.RenewDeadline) <= leaderelection.JitterFactor*float64(options.RetryPeriod):
		return nil, fmt.Errorf("--leader-retry-period must be positive, and --leader-renew-deadline more than %v times as long", leaderelection.JitterFactor)
	case options.LeaseDuration.Truncate(time.Second) <= options.RenewDeadline:
		return nil, errors.New("--leader-lease-duration, in whole seconds, must be longer than --leader-renew-deadline")
	case options.Heartbeat <= 0 || options.Timeout <= options.Heartbeat:
		return nil, errors.New("--replica-heartbeat must be positive, and shorter than --replica-timeout")
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, fmt.Errorf("read the host's name: %w", err)
	}
	r := &Replica{
		options:         options,
		identity:        host + "_" + options.Listen,
		client:          client.CoordinationV1(),
		policies:        policies,
		started:         time.Now(),
		failedCalls:     failedCalls,
		policiesChanged: policies.Subscribe(),
	}
	r.peers = &Peers{leases: r.leases(), self: r.leaseName(), timeout: options.Timeout, failedCalls: failedCalls}
	return r, nil
}

// Identity names this replica.
func (r *Replica) Identity() string { return r.identity }

// Peers returns the view of the other replicas, which the leader runs.
func (r *Replica) Peers() *Peers { return r.peers }

func (r *Replica) leases() coordinationclient.LeaseInterface {
	return r.client.Leases(r.options.Namespace)
}
