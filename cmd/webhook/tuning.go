package main

import (
	"github.com/spf13/pflag"

	"sluice.dev/sluice/pkg/admission"
	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/pkg/status"
)

// The packages under pkg/ know nothing of flags, so theirs are declared here.

func addAdmissionFlags(flags *pflag.FlagSet, o *admission.Options) {
	flags.Int64Var(&o.MaxBodyBytes, "max-body-bytes", admission.DefaultMaxBodyBytes, "Largest AdmissionReview that is read.")
	flags.Int64Var(&o.MaxConcurrent, "max-concurrent-reviews", admission.DefaultMaxConcurrent, "Most reviews in progress. More get a 429 at once.")
	flags.Int64Var(&o.MaxConcurrentBytes, "max-concurrent-bytes", admission.DefaultMaxConcurrentBytes, "Most bytes of reviews in progress. More get a 429 at once.")
	flags.DurationVar(&o.TimeoutMargin, "timeout-margin", admission.DefaultTimeoutMargin, "How long before the API server's timeout a review is given up.")
}

func addEngineFlags(flags *pflag.FlagSet, o *engine.Options) {
	flags.StringVar(&o.Registry, "default-registry", engine.DefaultRegistry, "Registry of the image references that name none.")
	flags.IntVar(&o.MaxDepth, "max-nesting", engine.DefaultMaxDepth, "Deepest nesting of JSON in a review.")
	flags.IntVar(&o.MaxBytes, "max-rule-bytes", engine.DefaultMaxBytes, "Most data that one rule may load and compute.")
}

func addStatusFlags(flags *pflag.FlagSet, o *status.Options) {
	*o = status.DefaultOptions()
	flags.DurationVar(&o.Interval, "status-interval", o.Interval, "Least time between two additions to one policy's counts, by one replica.")
	flags.Float64Var(&o.QPS, "status-qps", o.QPS, "Sustained writes of policy status per second.")
	flags.IntVar(&o.Burst, "status-burst", o.Burst, "Writes of policy status that may exceed --status-qps.")
	flags.IntVar(&o.Workers, "status-workers", o.Workers, "Policies whose status is written at once.")
	flags.DurationVar(&o.Timeout, "status-timeout", o.Timeout, "Longest time for one write of status, and for all of those at shutdown.")
	flags.DurationVar(&o.Recheck, "status-recheck", o.Recheck, "How long a written condition is taken to be still stored.")
}
