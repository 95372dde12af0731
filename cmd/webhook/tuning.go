package main

import (
	"github.com/spf13/pflag"

	"sluice.dev/sluice/pkg/admission"
	"sluice.dev/sluice/pkg/background"
	"sluice.dev/sluice/pkg/engine"
	"sluice.dev/sluice/pkg/status"
	"sluice.dev/sluice/pkg/updaterequest"
)

// The packages under pkg/ know nothing of flags, so theirs are declared here.

func addAdmissionFlags(flags *pflag.FlagSet, o *admission.Options) {
	flags.Int64Var(&o.MaxBodyBytes, "max-body-bytes", admission.DefaultMaxBodyBytes, "Largest AdmissionReview that is read.")
	flags.Int64Var(&o.MaxConcurrent, "max-concurrent-reviews", admission.DefaultMaxConcurrent, "Most reviews in progress. More get a 429 at once.")
	flags.Int64Var(&o.MaxConcurrentBytes, "max-concurrent-bytes", admission.DefaultMaxConcurrentBytes, "Most bytes of reviews in progress, as text and parsed. More get a 429 at once.")
	flags.DurationVar(&o.MaxTime, "max-review-time", admission.DefaultMaxTime, "Longest evaluation of one review, if the API server's timeout does not come first.")
	flags.DurationVar(&o.TimeoutMargin, "timeout-margin", admission.DefaultTimeoutMargin, "How long before the API server's timeout a review is given up.")
}

func addEngineFlags(flags *pflag.FlagSet, o *engine.Options) {
	flags.StringVar(&o.Registry, "default-registry", engine.DefaultRegistry, "Registry of the image references that name none.")
	flags.IntVar(&o.MaxReviewDepth, "max-nesting", engine.DefaultMaxReviewDepth, "Deepest nesting of JSON in a review.")
	flags.IntVar(&o.MaxReviewValues, "max-review-values", engine.DefaultMaxReviewValues, "Most JSON values in a review.")
	flags.IntVar(&o.MaxExpressionBytes, "max-expression-bytes", engine.DefaultMaxExpressionBytes, "Longest JMESPath expression, after substitution. It can only be lowered.")
	flags.IntVar(&o.MaxExpressionDepth, "max-expression-depth", engine.DefaultMaxExpressionDepth, "Deepest nesting of a JMESPath expression. It can only be lowered.")
	flags.IntVar(&o.MaxCELCost, "max-cel-cost", engine.DefaultMaxCELCost, "Most that one CEL expression may cost, in Kubernetes' units.")
	flags.IntVar(&o.MaxRuleBytes, "max-rule-bytes", engine.DefaultMaxRuleBytes, "Most data that one rule may load and compute.")
	flags.IntVar(&o.MaxGeneratedObjects, "max-generated-objects", engine.DefaultMaxGeneratedObjects, "Most objects that one rule may generate for one trigger.")
	flags.IntVar(&o.MaxGeneratedBytes, "max-generated-bytes", engine.DefaultMaxGeneratedBytes, "Most data that one rule may generate for one trigger, copies included.")
}

func addDispatchFlags(flags *pflag.FlagSet, o *updaterequest.Options) {
	*o = updaterequest.DefaultOptions()
	flags.DurationVar(&o.Wait, "dispatch-wait", o.Wait, "Longest that a review waits for its background work to be stored. With 0 it never waits, and a crash loses the work that cannot be caught up.")
	flags.IntVar(&o.Workers, "dispatch-workers", o.Workers, "UpdateRequests that are created at once.")
	flags.IntVar(&o.QueueSize, "dispatch-queue-size", o.QueueSize, "Most triggers waiting to be stored.")
	flags.IntVar(&o.QueueBytes, "dispatch-queue-bytes", o.QueueBytes, "Most bytes of triggers waiting to be stored.")
	flags.IntVar(&o.BatchSize, "dispatch-batch-size", o.BatchSize, "Most triggers in one UpdateRequest.")
	flags.IntVar(&o.BatchBytes, "dispatch-batch-bytes", o.BatchBytes, "Most bytes of triggers that are batched into one UpdateRequest.")
	flags.IntVar(&o.MaxPending, "max-pending-triggers", o.MaxPending, "Most stored, pending triggers of one policy in one namespace.")
	flags.DurationVar(&o.DrainTimeout, "dispatch-drain-timeout", o.DrainTimeout, "Longest wait at shutdown for queued work to be stored.")
	flags.DurationVar(&o.BackoffInitial, "dispatch-backoff-initial", o.BackoffInitial, "First wait after an UpdateRequest could not be created.")
	flags.Float64Var(&o.BackoffFactor, "dispatch-backoff-factor", o.BackoffFactor, "Growth of that wait from one attempt to the next.")
	flags.Float64Var(&o.BackoffJitter, "dispatch-backoff-jitter", o.BackoffJitter, "Share of that wait that is random, from 0 to 1.")
	flags.DurationVar(&o.BackoffMax, "dispatch-backoff-max", o.BackoffMax, "Longest wait between two attempts.")
	flags.DurationVar(&o.BackoffTotal, "dispatch-backoff-total", o.BackoffTotal, "Time for all attempts to create one UpdateRequest.")
}

func addBackgroundFlags(flags *pflag.FlagSet, o *background.Options) {
	*o = background.DefaultOptions()
	flags.IntVar(&o.Workers, "background-workers", o.Workers, "Triggers whose requests are worked on at once. Three quarters as many again are backfilled or repaired.")
	flags.DurationVar(&o.PassTimeout, "background-pass-timeout", o.PassTimeout, "Longest attempt at one trigger's work. The next goes on from there.")
	flags.DurationVar(&o.ConfirmTimeout, "confirm-timeout", o.ConfirmTimeout, "How long after admission a write may still be stored. After that its work is skipped.")
	flags.DurationVar(&o.ConfirmInitial, "confirm-backoff-initial", o.ConfirmInitial, "First wait between looks for an admitted write.")
	flags.DurationVar(&o.ConfirmMax, "confirm-backoff-max", o.ConfirmMax, "Longest wait between looks for an admitted write.")
	flags.DurationVar(&o.RetryInitial, "background-backoff-initial", o.RetryInitial, "First wait before failed work is tried again.")
	flags.DurationVar(&o.RetryMax, "background-backoff-max", o.RetryMax, "Longest wait before failed work is tried again.")
	flags.DurationVar(&o.GiveUpAfter, "background-give-up-after", o.GiveUpAfter, "How long failed work is retried if its trigger was deleted or never stored.")
	flags.DurationVar(&o.Interval, "background-interval", o.Interval, "Time between passes over every inventory, and over the triggers of rules that ask for existing ones.")
	flags.IntVar(&o.SweepWorkers, "background-sweep-workers", o.SweepWorkers, "Policies whose triggers and inventories are gone through at once.")
	flags.IntVar(&o.SweepBacklog, "background-sweep-backlog", o.SweepBacklog, "Most listed triggers of one policy waiting for a worker.")
	flags.DurationVar(&o.BackfillRecheck, "backfill-recheck", o.BackfillRecheck, "How long after a backfill its triggers are listed again, for those written before the policy was Ready.")
	flags.DurationVar(&o.RemovalGrace, "policy-removal-grace", o.RemovalGrace, "How long a deleted policy has to be created again, before its generated objects are deleted.")
	flags.DurationVar(&o.RepairDelay, "repair-delay", o.RepairDelay, "Time from a change of a synchronized object or its source to the repair.")
	flags.IntVar(&o.MaxSourceWatches, "max-source-watches", o.MaxSourceWatches, "Most sources and cloneList selectors that are watched. The rest are left to the periodic pass.")
	flags.DurationVar(&o.HealthInterval, "background-health-interval", o.HealthInterval, "How often failures are summed up in policy conditions, and a missing kind, namespace or right is looked for.")
	flags.DurationVar(&o.HealthDelay, "background-health-delay", o.HealthDelay, "How long a policy's work must fail before it gets a BackgroundFailing condition.")
	flags.DurationVar(&o.HealthGrace, "background-health-grace", o.HealthGrace, "How long a new leader leaves a BackgroundFailing condition for which it has found no failure yet.")
	flags.IntVar(&o.MaxChainLength, "max-chain-length", o.MaxChainLength, "Most times in a row that Sluice's own writes may fire rules. More is stopped as a loop.")
	flags.IntVar(&o.MaxChainRepeats, "max-chain-repeats", o.MaxChainRepeats, "Most repeated firings of rules in all branches of one chain. More is stopped as a loop.")
	flags.DurationVar(&o.StatusDelay, "update-request-status-delay", o.StatusDelay, "How long the status of an unfinished UpdateRequest waits for more changes.")
	flags.DurationVar(&o.Retention, "update-request-retention", o.Retention, "Least time that a finished UpdateRequest is kept. It also stays until the checkpoint of catching up has passed it.")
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
