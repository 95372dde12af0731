package native

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apiserver/pkg/admission"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"sluice.dev/sluice/pkg/engine"
)

// mutate applies each mutation to the request. It returns a pass, followed by a result for each that had an error.
func (p *policy) mutate(ctx context.Context, r *request, b *binding, param runtime.Object) []engine.Result {
	if r.VersionedObject == nil {
		return []engine.Result{{Status: engine.Skip, Message: "the request has no object to mutate"}}
	}
	fields, err := r.cluster.Schema(ctx, r.GetKind())
	if err != nil {
		return []engine.Result{p.fault(err)}
	}
	converter := typeConverter{fields}
	results := []engine.Result{{Status: engine.Pass}}
	for _, patcher := range p.patchers {
		patched, err := patcher.Patch(p.cel.CreateContext(ctx), patch.Request{
			MatchedResource:     r.GetResource(),
			VersionedAttributes: r.VersionedAttributes,
			ObjectInterfaces:    admission.NewObjectInterfacesFromScheme(scheme.Scheme),
			OptionalVariables:   admissioncel.OptionalVariableBindings{VersionedParams: param},
			Namespace:           r.namespace,
			TypeConverter:       converter,
		}, celconfig.RuntimeCELCostBudget)
		if err == nil {
			err = converter.checkPatched(r.VersionedObject, patched)
		}
		if err != nil {
			results = append(results, p.expressionFault(r, b, err))
			continue
		}
		r.VersionedObject = patched
	}
	return results
}

// mutated returns the object as mutations left it, or nil if they changed nothing.
// The label that asAdmitted gave a Namespace is taken off again.
func (r *request) mutated(written *unstructured.Unstructured) *unstructured.Unstructured {
	object, ok := r.VersionedObject.(*unstructured.Unstructured)
	if !ok || equality.Semantic.DeepEqual(r.VersionedObject, r.unmutated) {
		return nil
	}
	if r.GetKind() == namespaceKind && written.GetLabels()[corev1.LabelMetadataName] == "" {
		unstructured.RemoveNestedField(object.Object, "metadata", "labels", corev1.LabelMetadataName)
	}
	return object
}

// typeConverter is a managedfields.TypeConverter for the objects of one kind.
type typeConverter struct{ fields *engine.Schema }

func (c typeConverter) ObjectToTyped(object runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, err
	}
	return c.fields.FromUnstructured(content, options...)
}

// TypedToObject goes through JSON, since CEL has values that an unstructured object may not hold.
func (typeConverter) TypedToObject(value *typed.TypedValue) (runtime.Object, error) {
	encoded, err := json.Marshal(value.AsValue().Unstructured())
	if err != nil {
		return nil, err
	}
	object := new(unstructured.Unstructured)
	return object, object.UnmarshalJSON(encoded)
}

// checkPatched refuses a patch that gives a built-in kind an unknown field or a
// value of the wrong type. An API server could not decode that object.
func (c typeConverter) checkPatched(before, after runtime.Object) error {
	fits := func(object runtime.Object) error {
		_, err := c.ObjectToTyped(object, typed.AllowDuplicates)
		return err
	}
	if err := fits(after); err != nil && scheme.Scheme.Recognizes(before.GetObjectKind().GroupVersionKind()) && fits(before) == nil {
		return fmt.Errorf("the patched object is invalid: %w", err)
	}
	return nil
}
