package engine

import (
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/types"

	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/match"
)

// Program is a compiled policy. It is shared, and all its fields are read-only.
type Program struct {
	Key         Key
	APIVersion  string
	UID         types.UID
	Generation  int64
	Labels      map[string]string
	Annotations map[string]string

	// Admission and Background say whether requests, and stored objects, are judged.
	Admission, Background bool
	// FailOpen is failurePolicy: Ignore.
	FailOpen bool
	// TimeoutSeconds is 0 unless the policy sets it.
	TimeoutSeconds int32
	// MatchConditions are for the API server, on a webhook of the policy's own.
	MatchConditions []admissionregistrationv1.MatchCondition
	// OwnWebhook says that the policy asks for settings that apply to a whole webhook.
	OwnWebhook bool
	// Reinvoked says that a MutatingPolicy runs once more if the object changes after it.
	Reinvoked bool
	// MatchConstraints are a CEL policy's, as written, unless it is in JSON mode.
	MatchConstraints *admissionregistrationv1.MatchResources
	// JSON says that the policy judges any payload, and nothing in a cluster.
	JSON bool
	// AdmissionOnly says that the program was salvaged from a policy whose faults
	// may lie in a generate or mutate-existing rule. Its rules say which requests
	// cause work, but none of that work may run, and nothing generated may be pruned.
	AdmissionOnly bool

	// Rules are in the order of evaluation.
	Rules []*Rule
	// Deletion is set for a cleanup or deleting policy. Such a policy has no Rules, and judges no request.
	Deletion *Deletion
	// Warnings are for the policy's author. WarningDetails are the same, with their fields.
	Warnings       []string
	WarningDetails []Warning
	// Status holds the fields of the policy's status that follow from its spec,
	// ready for encoding/json.
	Status map[string]any

	emitWarning bool
	// conditionReads are the paths below "request" that the match conditions read.
	conditionReads [][]string
}

// Rule returns the rule of that name, or nil.
func (p *Program) Rule(name string) *Rule {
	for _, rule := range p.Rules {
		if rule.Name == name {
			return rule
		}
	}
	return nil
}

// Enforces reports whether any validate rule denies requests, overrides aside.
func (p *Program) Enforces() bool {
	return slices.ContainsFunc(p.Rules, func(rule *Rule) bool { return rule.code.Action.Enforce })
}

// Rule is a compiled rule. It is shared, and all its fields are read-only.
type Rule struct {
	Program *Program
	Type    RuleType
	Traits  Traits

	// These two come early, beside the other fields that every evaluation reads.
	policy policySettings
	code   compiled.Code

	// Index is the rule's position in Program.Rules.
	Index int
	Name  string
	// WrittenName is Name, except in a copy for Pod controllers, where it names the original.
	WrittenName string
	// Subscriptions are the requests that the rule needs to be sent.
	Subscriptions []Subscription
	// Implied are the requests on subresources that it needs besides, since they
	// can make the same changes: pods/resize, for a rule that judges updates of Pods.
	Implied []Subscription
	// Lookups name what a validate or mutate rule may read besides the request,
	// such as "configMap" or "namespaceSelector".
	Lookups []string

	// Synchronize keeps generated objects equal to what the rule renders.
	Synchronize bool
	// TriggerDigest changes with any edit of what selects the triggers of a
	// generate or mutate-existing rule.
	TriggerDigest string
	// Backfill also runs a background rule for the triggers that exist already:
	// generateExisting, or mutateExistingOnPolicyUpdate.
	Backfill bool
	// Targets, if there are any, are the kinds that a backfill goes through in place of the
	// triggers. Each such object is patched without a trigger.
	Targets []Subscription
	// Orphan leaves generated objects behind when the rule or its policy goes.
	Orphan bool
	// ServerSideApply writes generated objects by forced apply.
	ServerSideApply bool
	// Identity changes when an edit makes a generate rule mean other objects:
	// another kind, name, namespace or source.
	Identity string
	// Digest changes with any edit of a generate rule.
	Digest string
	// NeedsRequester says that the rule cannot be decided or rendered without
	// knowing who wrote the object.
	NeedsRequester bool
	// FollowsTrigger says that a generate rule's objects go with their trigger,
	// whoever deletes it.
	FollowsTrigger bool
	// DecidedByTrigger says that whether a generate rule applies depends on the
	// stored trigger alone: not on the operation, the requester, the old object,
	// the time, the labels of a namespace or anything else that is looked up.
	DecidedByTrigger bool
	// CopiesLists says that every copy that a generate rule makes is one of a cloneList.
	CopiesLists bool
	// Generates are the kinds that a generate rule makes, each once: API version
	// and kind only, and only those known before substitution. The API version
	// is empty for a cloneList kind written without one.
	Generates []Ref
	// Copies are the resources that a GeneratingPolicy looks up by name. It may
	// generate those too, and the kinds of its triggers.
	Copies []KindSelector

	scaling scaling
}

// policySettings is what evaluating a rule needs of its policy. Each rule has a copy,
// which saves it a fetch from memory.
type policySettings struct {
	key        *Key
	namespace  string
	conditions compiled.Conditions
	applyOne   bool
}

// ParseKindSelector reads a kind as policies write it, such as Pod,
// apps/v1/Deployment or Pod/exec.
func ParseKindSelector(text string) KindSelector { return match.ParseKind(text) }

// Rivals returns the rules that keep this one from running if they fire. Under applyRules:
// One, those are the earlier rules of the same type. Otherwise there are none.
func (r *Rule) Rivals() []*Rule {
	if !r.policy.applyOne {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Program.Rules[:r.Index]), func(other *Rule) bool { return other.Type != r.Type })
}

// Mutates reports whether [Engine.Mutate] evaluates the rule. A rule may both mutate and validate.
func (r *Rule) Mutates() bool { return r.Type.Mutates() }

// Validates reports whether [Engine.Validate] evaluates the rule.
func (r *Rule) Validates() bool { return r.Type.Validates() }

// IsBackground reports whether the rule is background work, which
// [Engine.Triggered] finds and a [Task] computes.
func (r *Rule) IsBackground() bool { return r.Type.IsBackground() }

// IsScanned reports whether scans judge stored objects by the rule.
func (r *Rule) IsScanned() bool {
	return r.Program.Background && !r.NeedsRequester && (r.Validates() || r.Traits.ScannedMutation)
}

// runsIn reports whether the rule is evaluated in a phase.
func (r *Rule) runsIn(phase eval.Phase) bool {
	switch phase {
	case eval.Mutating:
		return r.Mutates()
	case eval.Validating:
		return r.Validates()
	case eval.Background:
		return r.IsBackground()
	}
	return false
}

// lastPhase is the phase in which the rule gives its final result.
func (r *Rule) lastPhase() eval.Phase {
	switch {
	case r.Validates():
		return eval.Validating
	case r.Mutates():
		return eval.Mutating
	default:
		return eval.Background
	}
}

// MatchEdited reports whether an edit has changed which triggers the rule
// selects, since it had that Digest. Only a GeneratingPolicy can tell.
func (r *Rule) MatchEdited(since string) bool {
	before, _, known := strings.Cut(since, compiled.DigestSeparator)
	return known && !strings.HasPrefix(r.Digest, before)
}
