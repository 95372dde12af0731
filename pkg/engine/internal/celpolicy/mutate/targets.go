package mutate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/classic/mutate"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// targetRule selects the targets of one resource.
type targetRule struct {
	// resource has no version for the preferred one, and no group either for any group.
	resource    schema.GroupVersionResource
	subresource string
	// selector narrows what is listed, and match decides which of those objects are targets.
	selector labels.Selector
	match    *match.Constraints
}

// compileTargetRules makes a rule for each resource that in names. Their
// operations do not count: every target is updated.
func compileTargetRules(b *build.Builder, in *admissionregistrationv1.MatchResources, path *field.Path) (rules []targetRule) {
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(in.ObjectSelector, &metav1.LabelSelector{}))
	if err == nil {
		_, err = metav1.LabelSelectorAsSelector(in.NamespaceSelector)
	}
	if err != nil {
		b.Invalid(path, "%v", err)
		return nil
	}
	for i, written := range in.ResourceRules {
		at := path.Child("resourceRules").Index(i)
		if len(written.APIGroups) == 0 || len(written.APIVersions) == 0 || len(written.Resources) == 0 {
			b.Add(field.Required(at, "a rule for targets needs apiGroups, apiVersions and resources"))
		}
		for _, name := range written.Resources {
			if strings.Contains(name, "*") {
				b.WarnAt(at.Child("resources"), "%q selects no existing object to mutate; name each resource", name)
				continue
			}
			resource, subresource, _ := strings.Cut(name, "/")
			one := *in
			one.ResourceRules = []admissionregistrationv1.NamedRuleWithOperations{written}
			one.ResourceRules[0].Resources = []string{resource}
			one.ResourceRules[0].Operations = []admissionregistrationv1.OperationType{admissionregistrationv1.OperationAll}
			constraints := match.CompileConstraints(b, &one, path)
			for _, api := range apisOf(written.Rule) {
				rules = append(rules, targetRule{api.WithResource(resource), subresource, selector, constraints})
			}
		}
	}
	return rules
}

func apisOf(rule admissionregistrationv1.Rule) (apis []schema.GroupVersion) {
	for _, group := range rule.APIGroups {
		for _, version := range rule.APIVersions {
			switch {
			case group == "*":
				apis = append(apis, schema.GroupVersion{})
			case version == "*" && group == "":
				apis = append(apis, schema.GroupVersion{Version: "v1"})
			case version == "*":
				apis = append(apis, schema.GroupVersion{Group: group})
			default:
				apis = append(apis, schema.GroupVersion{Group: group, Version: version})
			}
		}
	}
	return apis
}

// finder visits targets, each once, and goes on after an error.
type finder struct {
	*eval.State
	visit func(mutate.Target)
	seen  map[targetKey]bool
	errs  []error
}

type targetKey struct {
	schema.GroupResource
	subresource, namespace, name string
}

func (f *finder) fail(err error) {
	if err != nil {
		f.errs = append(f.errs, fmt.Errorf("failed to load targets: %w", err))
	}
}

// list adds all that a rule selects. A resource that the cluster lacks has no objects.
func (f *finder) list(rule *targetRule) error {
	served, err := f.Cluster().KindFor(f.Context(), rule.resource)
	if meta.IsNoMatchError(err) || err == nil && f.PolicyNamespace != "" && !served.Namespaced {
		return nil
	}
	if err != nil {
		return err
	}
	within := eval.Ref{APIVersion: served.Kind.GroupVersion().String(), Kind: served.Kind.Kind, Namespace: f.PolicyNamespace}
	for object, err := range f.Objects(within, rule.selector) {
		if err != nil {
			return err
		}
		f.fail(f.consider(rule, served, object))
	}
	return nil
}

// consider adds an object if a rule selects it.
func (f *finder) consider(rule *targetRule, served eval.APIResource, object *unstructured.Unstructured) error {
	metadata := value.Value{}.With("name", value.String(object.GetName())).With("labels", value.FromStringMap(object.GetLabels()))
	selected, err := rule.selects(f.State, served, object.GetNamespace(), value.Value{}.With("metadata", metadata))
	if !selected {
		return err
	}
	return f.add(served, rule.subresource, object)
}

// selects judges an object by its name and labels, as if it were being updated.
func (r *targetRule) selects(s *eval.State, served eval.APIResource, namespace string, object value.Value) (bool, error) {
	defer s.Restore(s.Save())
	s.SetRequest(&eval.Request{Parent: served.Kind, Object: object, OldObject: object, Offline: true, Attributes: eval.Attributes{
		Kind: served.Kind, Resource: served.Resource, Operation: admissionv1.Update,
		Namespace: namespace, Name: object.At("metadata", "name").Str(),
	}})
	why, err := r.match.Check(s)
	return why == "" && err == nil, err
}

func (f *finder) add(served eval.APIResource, subresource string, object *unstructured.Unstructured) error {
	key := targetKey{served.Resource.GroupResource(), subresource, object.GetNamespace(), object.GetName()}
	if f.seen[key] {
		return nil
	}
	f.seen[key] = true
	ref := eval.Ref{
		APIVersion: served.Kind.GroupVersion().String(), Kind: served.Kind.Kind, Subresource: subresource,
		Namespace: key.namespace, Name: key.name, UID: object.GetUID(),
	}
	err := f.Confine(ref)
	if err == nil && subresource == "scale" { // the others that can be updated are the object itself
		object, err = f.Cluster().Get(f.Context(), ref)
	}
	if err == nil {
		f.visit(mutate.Target{Ref: ref, Object: object})
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// addResult adds one of the objects that the target expression gave. It is written
// through a subresource if one of rules names that.
func (f *finder) addResult(rules []targetRule, result value.Value) error {
	object := &unstructured.Unstructured{Object: result.Map()}
	if object.GetAPIVersion() == "" || object.GetKind() == "" || object.GetName() == "" {
		return errors.New("the expression must give an object with apiVersion, kind and metadata.name, or a list of them in items")
	}
	served, err := f.Cluster().ResourceFor(f.Context(), object.GetAPIVersion(), object.GetKind())
	// Any map may be the result, and only a stored object may be written back.
	if err == nil && object.GetResourceVersion() == "" {
		object, err = f.Cluster().Get(f.Context(), eval.Ref{
			APIVersion: object.GetAPIVersion(), Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName(),
		})
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	subresource := ""
	if i := slices.IndexFunc(rules, func(r targetRule) bool { return r.resource.Resource == served.Resource.Resource }); i >= 0 {
		subresource = rules[i].subresource
	}
	return f.add(served, subresource, object)
}
