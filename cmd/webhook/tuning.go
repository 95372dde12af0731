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
	flags.Int64Var(&o.MaxBodyBytes, "max-body-bytes", admission.DefaultMaxBodyBytes, "Maximum size of an AdmissionReview.")
	flags.Int64Var(&o.MaxConcurrent, "max-concurrent-reviews", admission.DefaultMaxConcurrent, "Maximum number of reviews in progress. Further ones get HTTP 429 at once.")
	flags.Int64Var(&o.MaxConcurrentBytes, "max-concurrent-bytes", admission.DefaultMaxConcurrentBytes, "Maximum memory for the reviews in progress, counting their text and parsed form. Further ones get HTTP 429 at once.")
	flags.DurationVar(&o.MaxTime, "max-review-time", admission.DefaultMaxTime, "Maximum time to evaluate one review. The API server's timeout applies if it is shorter.")
	flags.DurationVar(&o.TimeoutMargin, "timeout-margin", admission.DefaultTimeoutMargin, "How long before the API server's timeout a review is given up.")
}

func addEngineFlags(flags *pflag.FlagSet, o *engine.Options) {
	flags.StringVar(&o.Registry, "default-registry", engine.DefaultRegistry, "Registry that is assumed for an image reference without one.")
	flags.IntVar(&o.MaxReviewDepth, "max-nesting", engine.DefaultMaxReviewDepth, "Maximum depth of the JSON in a review.")
	flags.IntVar(&o.MaxReviewValues, "max-review-values", engine.DefaultMaxReviewValues, "Maximum number of JSON values in a review.")
	flags.IntVar(&o.MaxExpressionBytes, "max-expression-bytes", engine.DefaultMaxExpressionBytes, "Maximum length of a JMESPath expression after substitution. It can only be lowered.")
	flags.IntVar(&o.MaxExpressionDepth, "max-expression-depth", engine.DefaultMaxExpressionDepth, "Maximum depth of a JMESPath expression. It can only be lowered.")
	flags.IntVar(&o.MaxCELCost, "max-cel-cost", engine.DefaultMaxCELCost, "Maximum cost of one CEL expression, in Kubernetes' units.")
	flags.IntVar(&o.MaxRuleBytes, "max-rule-bytes", engine.DefaultMaxRuleBytes, "Maximum size of the data that one rule may load and compute.")
	flags.IntVar(&o.MaxGeneratedObjects, "max-generated-objects", engine.DefaultMaxGeneratedObjects, "Maximum number of objects that one rule may generate for one trigger.")
	flags.IntVar(&o.MaxGeneratedBytes, "max-generated-bytes", engine.DefaultMaxGeneratedBytes, "Maximum size of the objects that one rule may generate or clone for one trigger.")
}

func addDispatchFlags(flags *pflag.FlagSet, o *updaterequest.Options) {
	*o = updaterequest.DefaultOptions()
	flags.DurationVar(&o.Wait, "dispatch-wait", o.Wait, "Maximum time that a review waits for its UpdateRequest to be stored. With 0 it never waits, and a crash loses the work that cannot be caught up.")
	flags.IntVar(&o.Workers, "dispatch-workers", o.Workers, "Number of UpdateRequests that are created in parallel.")
	flags.IntVar(&o.QueueSize, "dispatch-queue-size", o.QueueSize, "Maximum number of triggers waiting to be stored.")
	flags.IntVar(&o.QueueBytes, "dispatch-queue-bytes", o.QueueBytes, "Maximum size of the triggers waiting to be stored.")
	flags.IntVar(&o.BatchSize, "dispatch-batch-size", o.BatchSize, "Maximum number of triggers in one UpdateRequest.")
	flags.IntVar(&o.BatchBytes, "dispatch-batch-bytes", o.BatchBytes, "Maximum size of the triggers that are batched into one UpdateRequest.")
	flags.IntVar(&o.MaxPending, "max-pending-triggers", o.MaxPending, "Maximum number of stored triggers that wait to be processed, for one policy in one namespace.")
	flags.DurationVar(&o.DrainTimeout, "dispatch-drain-timeout", o.DrainTimeout, "Maximum wait at shutdown for queued work to be stored.")
	flags.DurationVar(&o.BackoffInitial, "dispatch-backoff-initial", o.BackoffInitial, "Wait before the first retry when an UpdateRequest cannot be created.")
	flags.Float64Var(&o.BackoffFactor, "dispatch-backoff-factor", o.BackoffFactor, "Factor by which the wait grows with each retry of creating an UpdateRequest.")
	flags.Float64Var(&o.BackoffJitter, "dispatch-backoff-jitter", o.BackoffJitter, "Fraction of each wait between retries that is random, from 0 to 1.")
	flags.DurationVar(&o.BackoffMax, "dispatch-backoff-max", o.BackoffMax, "Maximum wait between two attempts to create an UpdateRequest.")
	flags.DurationVar(&o.BackoffTotal, "dispatch-backoff-total", o.BackoffTotal, "Time in which attempts to create one UpdateRequest start. A slow attempt may go on until --dispatch-wait.")
}

func addBackgroundFlags(flags *pflag.FlagSet, o *background.Options) {
	*o = background.DefaultOptions()
	flags.IntVar(&o.Workers, "background-workers", o.Workers, "Number of triggers whose UpdateRequests are processed in parallel. Backfills and repairs get another three quarters of this number.")
	flags.DurationVar(&o.PassTimeout, "background-pass-timeout", o.PassTimeout, "Maximum time for one attempt at a trigger's work. The next attempt continues where it stopped.")
	flags.DurationVar(&o.ConfirmTimeout, "confirm-timeout", o.ConfirmTimeout, "How long to wait for an admitted write to be stored. If it is not stored by then, its work is skipped.")
	flags.DurationVar(&o.ConfirmInitial, "confirm-backoff-initial", o.ConfirmInitial, "First wait between checks that an admitted write has been stored.")
	flags.DurationVar(&o.ConfirmMax, "confirm-backoff-max", o.ConfirmMax, "Maximum wait between checks that an admitted write has been stored.")
	flags.DurationVar(&o.RetryInitial, "background-backoff-initial", o.RetryInitial, "First wait before failed work is tried again.")
	flags.DurationVar(&o.RetryMax, "background-backoff-max", o.RetryMax, "Maximum wait before failed work is tried again.")
	flags.DurationVar(&o.GiveUpAfter, "background-give-up-after", o.GiveUpAfter, "How long failed work is retried if its trigger was deleted or never stored.")
	flags.DurationVar(&o.Interval, "background-interval", o.Interval, "Time between periodic passes, which check all generated objects and rerun the rules that apply to existing triggers.")
	flags.IntVar(&o.SweepWorkers, "background-sweep-workers", o.SweepWorkers, "Number of policies that are backfilled or periodically checked in parallel.")
	flags.IntVar(&o.SweepBacklog, "background-sweep-backlog", o.SweepBacklog, "Maximum number of listed triggers of one policy that wait for a worker.")
	flags.DurationVar(&o.BackfillRecheck, "backfill-recheck", o.BackfillRecheck, "Time after a backfill at which its triggers are listed again, to find those written before the policy was Ready.")
	flags.DurationVar(&o.RemovalGrace, "policy-removal-grace", o.RemovalGrace, "Time before the synchronized objects of a deleted policy are deleted. They stay if the policy is created again by then.")
	flags.DurationVar(&o.RepairDelay, "repair-delay", o.RepairDelay, "Time from a change of a synchronized object or its source to the repair.")
	flags.IntVar(&o.MaxSourceWatches, "max-source-watches", o.MaxSourceWatches, "Maximum number of clone sources and cloneList selectors that are watched. The periodic pass checks the rest.")
	flags.DurationVar(&o.HealthInterval, "background-health-interval", o.HealthInterval, "How often failures are written to policy conditions, and a missing kind, namespace or right is checked for.")
	flags.DurationVar(&o.HealthDelay, "background-health-delay", o.HealthDelay, "How long a policy's work must fail before it gets a BackgroundFailing condition.")
	flags.DurationVar(&o.HealthGrace, "background-health-grace", o.HealthGrace, "How long a new leader keeps a BackgroundFailing condition before it has seen the failure itself.")
	flags.IntVar(&o.MaxChainLength, "max-chain-length", o.MaxChainLength, "Maximum number of times in a row that Sluice's own writes may trigger rules. A longer chain is stopped as a loop.")
	flags.IntVar(&o.MaxChainRepeats, "max-chain-repeats", o.MaxChainRepeats, "Maximum number of times that rules may run again in one chain of Sluice's own writes, over all its branches. More is stopped as a loop.")
	flags.DurationVar(&o.StatusDelay, "update-request-status-delay", o.StatusDelay, "How long changes to the status of an unfinished UpdateRequest are collected before they are written.")
	flags.DurationVar(&o.Retention, "update-request-retention", o.Retention, "Minimum time that a finished UpdateRequest is kept. It is kept longer while catching up on missed triggers may need it.")
}

func addStatusFlags(flags *pflag.FlagSet, o *status.Options) {
	*o = status.DefaultOptions()
	flags.DurationVar(&o.Interval, "status-interval", o.Interval, "Minimum time between two updates of a policy's counts by one replica.")
	flags.Float64Var(&o.QPS, "status-qps", o.QPS, "Sustained writes of policy status per second. Counts may use a tenth of them.")
	flags.IntVar(&o.Burst, "status-burst", o.Burst, "Number of writes of policy status that may exceed --status-qps in a burst.")
	flags.IntVar(&o.Workers, "status-workers", o.Workers, "Number of policies whose status is written in parallel.")
	flags.DurationVar(&o.Timeout, "status-timeout", o.Timeout, "Maximum time for one write of policy status, and for all remaining writes at shutdown.")
	flags.DurationVar(&o.Recheck, "status-recheck", o.Recheck, "How long Sluice assumes that a condition it wrote is still stored, before it checks again.")
}
