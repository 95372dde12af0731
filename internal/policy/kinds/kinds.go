// Package kinds is the table of the kinds of policy and exception. It imports only
// the API types, so that every part of Sluice can use it, the engine included.
//
// A new kind of policy is a row here, a front end in the engine, its API types and its RBAC.
package kinds

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
)

// Kind is a kind of policy or exception.
type Kind struct {
	Name string
	// Resource is in the version that Sluice reads, and that Events name.
	Resource   schema.GroupVersionResource
	Namespaced bool
	FrontEnd   FrontEnd
	// Family is the name that a kind shares with its namespaced variant, and that
	// reports and lists show. It is empty for ClusterPolicy and Policy, which need none.
	Family string
	// ShortName names the kind's own webhooks: a denial names its webhook, and tools
	// match on that. Kinds without one share theirs.
	ShortName string
	// Mutates and Generates say which rules a policy of the kind can have.
	Mutates, Generates bool
	// Deletes says that a policy of the kind deletes on a schedule. It has no rules and no webhook.
	Deletes bool
	// WarnsOfFaults says that the refusal of a policy also gives each fault as a warning, as Kyverno's does.
	WarnsOfFaults bool

	Status    StatusLayout
	Readiness Readiness
	Labels    Labels
	Offline   Offline
}

// Offline is how `sluice apply` and `sluice test` treat a kind. It follows Kyverno's
// command line, whose results the existing test suites expect.
type Offline struct {
	// GeneratesOnDelete says that generate rules run for a trigger that is being deleted. Otherwise they fail.
	GeneratesOnDelete bool
	// SkipsUnmetConditions says that a mutate-existing rule whose conditions do not
	// hold gives a skip. Otherwise it gives no result.
	SkipsUnmetConditions bool
	// SharesMutations says that a policy applies the same mutations to an admitted
	// object and to its targets, so that no object is patched as both.
	SharesMutations bool
	// ComparesFinalObject says that a test compares the object as all policies left
	// it. Otherwise it compares the object as the tested policy left it.
	ComparesFinalObject bool
	// InvalidFailsTest says that a test of an invalid policy fails even with --strict=false.
	InvalidFailsTest bool
	// JudgesPayloads says that a policy judges payloads without being in JSON mode.
	JudgesPayloads bool
}

// FrontEnd is the part of the engine that compiles a kind.
type FrontEnd uint8

// The front ends.
const (
	Classic FrontEnd = iota + 1
	Validating
	Mutating
	Generating
	ImageValidating
	Cleanup
	Deleting
)

// Readiness is how a kind's status says that a policy is in force.
type Readiness uint8

// The ways to say so.
const (
	// ReadyCondition is the one condition Ready.
	ReadyCondition Readiness = iota + 1
	// WebhookAndRightsConditions are WebhookConfigured and RBACPermissionsGranted, summed up in a field.
	WebhookAndRightsConditions
)

// Labels is the set of labels that Kyverno gives the objects which a kind generates.
type Labels uint8

// The sets of labels.
const (
	// RuleLabels name the rule and describe the source of a copy, which is labelled too.
	RuleLabels Labels = iota
	// TriggerLabels name the trigger in place of a rule, and give only the UID of a source.
	TriggerLabels
)

// StatusLayout says where a kind keeps things in its status.
type StatusLayout struct {
	// Conditions is the path of the list of conditions.
	Conditions []string
	// First is the condition that leads the list, if tools find one by its index.
	First string
	// Ready is the path of the field that sums the conditions up, if there is one.
	Ready []string
	// Derived are the fields that follow from the spec. One that a program does not give is removed.
	Derived []string
}

// celVersion is the version in which the kinds of policies.kyverno.io are stored.
var celVersion = schema.GroupVersion{Group: policiesv1.GroupName, Version: "v1beta1"}

var policies = []Kind{
	classic(Kind{Name: kyvernov1.ClusterPolicyKind, Resource: kyvernov1.ClusterPolicyResource}),
	classic(Kind{Name: kyvernov1.PolicyKind, Resource: kyvernov1.PolicyResource, Namespaced: true}),
	cel("validatingpolicies", Kind{Name: policiesv1.ValidatingPolicyKind, ShortName: "vpol", FrontEnd: Validating}),
	cel("mutatingpolicies", Kind{Name: policiesv1.MutatingPolicyKind, ShortName: "mpol", FrontEnd: Mutating, Mutates: true}),
	cel("generatingpolicies", Kind{Name: policiesv1.GeneratingPolicyKind, ShortName: "gpol", FrontEnd: Generating, Generates: true}),
	cel("imagevalidatingpolicies", Kind{Name: policiesv1.ImageValidatingPolicyKind, ShortName: "ivpol", FrontEnd: ImageValidating, Mutates: true}),
	cel("namespacedvalidatingpolicies", Kind{Name: policiesv1.NamespacedValidatingPolicyKind, ShortName: "nvpol", FrontEnd: Validating, Namespaced: true}),
	cel("namespacedmutatingpolicies", Kind{Name: policiesv1.NamespacedMutatingPolicyKind, ShortName: "nmpol", FrontEnd: Mutating, Mutates: true, Namespaced: true}),
	cel("namespacedgeneratingpolicies", Kind{Name: policiesv1.NamespacedGeneratingPolicyKind, ShortName: "ngpol", FrontEnd: Generating, Generates: true, Namespaced: true}),
	cel("namespacedimagevalidatingpolicies", Kind{Name: policiesv1.NamespacedImageValidatingPolicyKind, ShortName: "nivpol", FrontEnd: ImageValidating, Mutates: true, Namespaced: true}),
	cleanup("clustercleanuppolicies", Kind{Name: kyvernov2.ClusterCleanupPolicyKind}),
	cleanup("cleanuppolicies", Kind{Name: kyvernov2.CleanupPolicyKind, Namespaced: true}),
	deleting("deletingpolicies", Kind{Name: policiesv1.DeletingPolicyKind}),
	deleting("namespaceddeletingpolicies", Kind{Name: policiesv1.NamespacedDeletingPolicyKind, Namespaced: true}),
}

// exceptions have the same Name, in two groups.
var exceptions = []Kind{
	{Name: kyvernov2.PolicyExceptionKind, Resource: kyvernov2.PolicyExceptionResource, Namespaced: true},
	{Name: policiesv1.PolicyExceptionKind, Resource: celVersion.WithResource("policyexceptions"), Namespaced: true},
}

// classic adds what ClusterPolicy and Policy have in common.
func classic(k Kind) Kind {
	k.FrontEnd = Classic
	k.Mutates, k.Generates = true, true
	k.Readiness = ReadyCondition
	k.Status = StatusLayout{
		Conditions: []string{"conditions"},
		Derived:    []string{"autogen", "rulecount", "validatingadmissionpolicy", "ready"},
	}
	return k
}

// cel adds what the kinds of policies.kyverno.io have in common.
func cel(resource string, k Kind) Kind {
	k.Resource = celVersion.WithResource(resource)
	k.Family = strings.TrimPrefix(k.Name, "Namespaced")
	k.WarnsOfFaults = true
	k.Readiness = WebhookAndRightsConditions
	k.Labels = TriggerLabels
	k.Offline = Offline{
		GeneratesOnDelete:    true,
		SkipsUnmetConditions: true,
		SharesMutations:      true,
		ComparesFinalObject:  true,
		InvalidFailsTest:     true,
	}
	k.Status = StatusLayout{
		Conditions: []string{"conditionStatus", "conditions"},
		First:      policiesv1.ConditionWebhookConfigured,
		Ready:      []string{"conditionStatus", "ready"},
		Derived:    []string{"autogen", "generated"},
	}
	return k
}

// cleanup adds what ClusterCleanupPolicy and CleanupPolicy have in common.
func cleanup(resource string, k Kind) Kind {
	k.Resource = kyvernov2.SchemeGroupVersion.WithResource(resource)
	k.Family = kyvernov2.CleanupPolicyKind
	k.FrontEnd, k.Deletes = Cleanup, true
	k.Readiness = ReadyCondition
	k.Offline = Offline{InvalidFailsTest: true}
	k.Status = StatusLayout{Conditions: []string{"conditions"}}
	return k
}

// deleting adds what DeletingPolicy and its namespaced variant have in common.
func deleting(resource string, k Kind) Kind {
	k.Resource = celVersion.WithResource(resource)
	k.Family = policiesv1.DeletingPolicyKind
	k.FrontEnd, k.Deletes = Deleting, true
	k.Readiness = ReadyCondition
	k.Offline = Offline{InvalidFailsTest: true, JudgesPayloads: true}
	k.Status = StatusLayout{Conditions: []string{"conditionStatus", "conditions"}, Ready: []string{"conditionStatus", "ready"}}
	return k
}

// Policies returns the kinds of policy.
func Policies() []Kind { return slices.Clone(policies) }

// Exceptions returns the kinds of exception.
func Exceptions() []Kind { return slices.Clone(exceptions) }

// Of returns the kind of policy that has a name. It is the zero Kind if there is none.
func Of(name string) Kind {
	for i := range policies {
		if policies[i].Name == name {
			return policies[i]
		}
	}
	return Kind{}
}

// Policy returns the kind of policy that an object is of, and whether it is one.
func Policy(kind schema.GroupKind) (Kind, bool) {
	k := Of(kind.Kind)
	return k, k.Name != "" && k.Resource.Group == kind.Group
}

// IsException reports whether an object of a kind is an exception.
func IsException(kind schema.GroupKind) bool {
	return slices.ContainsFunc(exceptions, func(k Kind) bool { return k.Name == kind.Kind && k.Resource.Group == kind.Group })
}

// APIVersion returns the group and version in which Sluice reads the kind.
func (k Kind) APIVersion() string { return k.Resource.GroupVersion().String() }
