package pass

import (
	"context"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"sluice.dev/sluice/internal/cluster"
	"sluice.dev/sluice/internal/policy/stored"
	"sluice.dev/sluice/pkg/engine"
)

// Catalog is where triggers are listed.
type Catalog interface {
	Resolve(ctx context.Context, selector engine.KindSelector) ([]cluster.Resource, error)
	Dynamic() dynamic.Interface
}

// Filter tells the objects that are exempt from all policies.
type Filter interface {
	ExemptsObject(kind schema.GroupVersionKind, namespace, name string) bool
}

// Lister finds the triggers that exist already. Its Filter may be nil.
type Lister struct {
	Engine  *engine.Engine
	Cluster Catalog
	Filter  Filter
}

// Triggers yields the stored objects that any of one policy's rules may apply to,
// going by match and exclude. It holds one page at a time. After an error it goes
// on with the next kind.
func (l Lister) Triggers(ctx context.Context, set *engine.Set, rules ...*engine.Rule) iter.Seq2[*unstructured.Unstructured, error] {
	return func(yield func(*unstructured.Unstructured, error) bool) {
		resources, err := l.Resources(ctx, rules)
		if err != nil && !yield(nil, err) {
			return
		}
		if len(resources) == 0 {
			return
		}
		lister := stored.Lister{Cluster: l.Cluster, Filter: l.Filter}
		for object, err := range lister.ObjectsOf(ctx, resources, rules[0].Program.Key.Namespace) {
			if err == nil && !l.Wanted(ctx, set, rules, object) {
				continue
			}
			if !yield(object, err) {
				return
			}
		}
	}
}

// Resources returns what rules match, each in the most preferred version that its rule accepts.
func (l Lister) Resources(ctx context.Context, rules []*engine.Rule) (all []engine.APIResource, failed error) {
	for _, rule := range rules {
		if len(rule.Targets) > 0 { // which stand in for its triggers
			rule = &engine.Rule{Program: rule.Program, Subscriptions: rule.Targets}
		}
		found, err := stored.Resources(ctx, l.Cluster, stored.AnyOperation, rule)
		if err != nil {
			failed = err
		}
		for _, r := range found {
			if !slices.Contains(all, r) {
				all = append(all, r)
			}
		}
	}
	return all, failed
}

// Wanted reports whether any of the rules may apply to an object. It counts one in
// if its match fails, so that the failure is recorded for it.
func (l Lister) Wanted(ctx context.Context, set *engine.Set, rules []*engine.Rule, object *unstructured.Unstructured) bool {
	if object.GetDeletionTimestamp() != nil {
		return false
	}
	request, err := engine.NewRequest(engine.Input{Object: object})
	return err != nil || slices.ContainsFunc(rules, func(rule *engine.Rule) bool {
		matched, err := l.Engine.NewTask(ctx, set, rule, request).Matches()
		return matched || err != nil
	})
}
