package engine

import (
	"context"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/classic/submission"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/rights"
)

// CheckAuthor refuses a namespaced policy that could read, change, make or delete
// what its author may not. oldPolicy is nil unless this is an update. An error
// for missing rights is an *InvalidError; any other means that they could not
// be checked. It asks by Cluster.Allowed, and uses a cluster that is a [Resolver].
//
// These pass unchecked: a cluster-wide policy, an update that changes nothing of
// what the policy does, and a policy that Options.Username generates.
func (e *Engine) CheckAuthor(ctx context.Context, author authenticationv1.UserInfo, policy, oldPolicy *unstructured.Unstructured) error {
	kind, known := kinds.Policy(policy.GroupVersionKind().GroupKind())
	clusterWide := known && !kind.Namespaced
	// A generated policy needs no check: a namespaced policy may generate one only if its own
	// author has every right.
	generated := author.Username != "" && author.Username == e.options.Username
	if clusterWide || generated || submission.SameEffect(policy, oldPolicy) {
		return nil
	}
	program, err := e.Compile(policy)
	if err != nil || program.JSON {
		return err
	}
	return e.checkNeeds(ctx, author, program.Key.Namespace, needsOf(policy, program))
}

// CheckExceptionAuthor is CheckAuthor for an exception that will be
// [Exception.Confined]. Only those of policies.kyverno.io make lookups of their own.
func (e *Engine) CheckExceptionAuthor(ctx context.Context, author authenticationv1.UserInfo, exception, oldException *unstructured.Unstructured) error {
	front := exceptionFrontEnds[exception.GroupVersionKind().GroupKind()]
	if front == nil || submission.SameEffect(exception, oldException) {
		return nil
	}
	b := new(build.Builder)
	needs := front.Needs(b, exception)
	if len(b.Errors) > 0 {
		return &InvalidError{b.Errors}
	}
	if len(needs) == 0 {
		return nil
	}
	return e.checkNeeds(ctx, author, exception.GetNamespace(), needs)
}

func (e *Engine) checkNeeds(ctx context.Context, author authenticationv1.UserInfo, namespace string, needs []rights.Need) error {
	faults, err := rights.Check(ctx, resolving{e.cluster}, author, namespace, needs)
	if err == nil && len(faults) > 0 {
		return &InvalidError{faults}
	}
	return err
}

func needsOf(policy *unstructured.Unstructured, program *Program) []rights.Need {
	rules := make([]submission.CompiledRule, len(program.Rules))
	for i, rule := range program.Rules {
		rules[i] = submission.CompiledRule{WrittenName: rule.WrittenName, Subscriptions: rule.Subscriptions, Lookups: rule.Lookups, Mutates: rule.Mutates()}
	}
	needs := frontEndOf(policy).Needs(policy, rules)
	if program.Deletion != nil {
		needs = append(needs, submission.DeletionNeeds(program.Deletion.code)...)
	}
	return needs
}

// Resolver is a [Cluster] that can list what it serves. Without it, CheckAuthor
// takes a kind that several API groups serve for that of the preferred one.
type Resolver interface {
	// ResourcesFor returns all that a selector names. It is no error if there is none.
	ResourcesFor(ctx context.Context, selector KindSelector) ([]APIResource, error)
}

// resolving is a Resolver for any cluster. If the cluster is none itself, it finds only the
// preferred resource.
type resolving struct{ eval.Cluster }

func (c resolving) ResourcesFor(ctx context.Context, selector KindSelector) ([]APIResource, error) {
	if resolver, ok := c.Cluster.(Resolver); ok {
		return resolver.ResourcesFor(ctx, selector)
	}
	var api schema.GroupVersion
	switch selector.Group {
	case "*":
	case "":
		api.Version = "v1"
	default:
		api.Group = selector.Group
	}
	var found APIResource
	var err error
	if selector.Resource != "" {
		found, err = c.KindFor(ctx, api.WithResource(selector.Resource))
	} else {
		found, err = c.ResourceFor(ctx, api.String(), selector.Kind)
	}
	if meta.IsNoMatchError(err) {
		return nil, nil
	}
	return []APIResource{found}, err
}

// Requester returns the full identity of the user who sent the request, as an authorizer needs
// it. Its strings share memory with the request's body.
func (r *Request) Requester() authenticationv1.UserInfo {
	user, sent := r.data.User, r.data.Doc.At("userInfo")
	user.UID, user.Extra = sent.At("uid").Str(), map[string]authenticationv1.ExtraValue{}
	for _, m := range sent.At("extra").Members() {
		user.Extra[m.Key] = eval.Texts(m.Value)
	}
	return user
}
