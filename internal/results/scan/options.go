package scan

import (
	"errors"
	"time"

	"github.com/spf13/pflag"

	"sluice.dev/sluice/internal/backoff"
)

// Options configure a Scanner.
type Options struct {
	Enabled bool
	// Filtered includes the objects that are exempt from admission.
	Filtered bool
	Interval time.Duration
	// Delay lets changes gather, and lets admission report on a write first.
	Delay    time.Duration
	PageSize int64
	Workers  int
	// Share is the part of its time that a worker spends working while reviews arrive.
	Share      float64
	Timeout    time.Duration
	BackoffMax time.Duration
}

// AddFlags declares the options as flags, with their defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.Enabled, "scan", true, "Judge stored objects by the validate rules of background policies.")
	flags.BoolVar(&o.Filtered, "scan-filtered", true, "Also scan the objects under --resource-filters, and those in Sluice's namespace.")
	flags.DurationVar(&o.Interval, "scan-interval", time.Hour, "Time between scans of every object. A changed object, policy or exception does not wait for it.")
	flags.DurationVar(&o.Delay, "scan-delay", time.Second, "How long changes gather before they are scanned, and the first wait after a failure.")
	flags.Int64Var(&o.PageSize, "scan-page-size", 100, "Maximum number of objects that a scan reads at a time.")
	flags.IntVar(&o.Workers, "scan-workers", 2, "Number of kinds that a scan lists in parallel.")
	flags.Float64Var(&o.Share, "scan-share", 0.25, "Fraction of the time that a scan may work while this replica gets reviews. With 1 it never pauses.")
	flags.DurationVar(&o.Timeout, "scan-timeout", 10*time.Second, "Maximum time to judge one stored object, lookups included.")
	flags.DurationVar(&o.BackoffMax, "scan-backoff-max", time.Minute, "Maximum wait before a failed scan or watch is tried again.")
}

func (o *Options) validate() error {
	switch {
	case o.Interval <= 0:
		return errors.New("--scan-interval must be positive; --scan=false turns scans off")
	case o.Delay <= 0 || o.Timeout <= 0 || o.BackoffMax <= 0:
		return errors.New("--scan-delay, --scan-timeout and --scan-backoff-max must be positive")
	case o.PageSize < 1 || o.Workers < 1:
		return errors.New("--scan-page-size and --scan-workers must be at least 1")
	case o.Share > 0 && o.Share <= 1:
		return nil
	default:
		return errors.New("--scan-share must be above 0 and at most 1")
	}
}

// retryDelay returns the wait after a failure that followed some earlier ones.
// Retries never end, since a kind or a right can come back.
func (o *Options) retryDelay(earlierFailures int) time.Duration {
	return backoff.Exponential{Initial: o.Delay, Max: o.BackoffMax}.Jittered(earlierFailures)
}
