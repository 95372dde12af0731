package model

// Traits are the ways in which the rules of different kinds of policy behave
// differently outside the engine. Each front end gives its rules theirs, so that no
// other code has to ask which language a policy is written in.
type Traits struct {
	// Named says that the policy's author named the rule. Otherwise its Name means nothing to users.
	Named bool
	// SelectsResources says that the rule names what it matches by plural resource, and not by kind.
	SelectsResources bool
	// ConditionsAreLogic says that the policy's match conditions decide when it applies.
	// They then stand beside the webhook's exemptions, rather than replacing them.
	ConditionsAreLogic bool
	// ComputesFromLookups says that anything the rule looks up may feed what it
	// computes. It may generate a copy of any of it.
	ComputesFromLookups bool

	// MutatesOnce says that a mutation need not be idempotent, so that it is called
	// again for the same request only if its policy asks for that.
	MutatesOnce bool
	// ScannedMutation says that scans report the stored objects which a mutate rule would change.
	ScannedMutation bool
	// KeepsPass says that a mutation which finds nothing left to change keeps its earlier pass in reports.
	KeepsPass bool
	// ReportsOnTargets says that a mutate-existing rule's results are about its targets, and not about its trigger.
	ReportsOnTargets bool
	// ReportsEvaluation says that a background result tells whether the policy could be evaluated.
	ReportsEvaluation bool

	// FiltersTargets says that the resource filters keep a mutate-existing rule from
	// a target. A rule that names its targets outright is not kept from any.
	FiltersTargets bool
	// UpdatesOnlyOwn says that a generate rule brings its own objects up to date even
	// without Synchronize, and nobody else's even with it.
	UpdatesOnlyOwn bool
	// BackfillsWithoutRequester says that a generate rule which reads the requester
	// is backfilled all the same, and sees an empty one.
	BackfillsWithoutRequester bool
}
