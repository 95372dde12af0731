// Package mutate compiles and evaluates the mutations and the targets of a
// MutatingPolicy.
//
// Expressions have the types of k8s.io/apiserver, and patches mean what they do
// in a MutatingAdmissionPolicy. The API server's own patchers are not called:
// they bring client-go and gRPC with them, and convert the whole object twice
// for each mutation.
package mutate

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/cel/mutation"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/celpolicy/common"
	"sluice.dev/sluice/pkg/engine/internal/draft"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/jsonpatch"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Mutations are those of one policy. They implement mutate.Body.
type Mutations struct {
	policy         *common.Policy
	steps          []step
	replaceAtomics bool
	// kind, if set, has the schema to merge by, in place of the object's own.
	kind schema.GroupVersionKind
	// alias is for checkNames.
	alias map[string]string
}

type step struct {
	expr      *cel.Expr
	jsonPatch bool
}

// Compile compiles spec.mutations.
func Compile(c *common.Compiler, spec *policiesv1.MutatingPolicySpec) *Mutations {
	m := &Mutations{policy: c.Policy, replaceAtomics: spec.Evaluation.UseServerSideApply}
	for i, in := range spec.Mutations {
		at := field.NewPath("spec", "mutations").Index(i)
		applyAt, patchAt := at.Child("applyConfiguration"), at.Child("jsonPatch")
		switch apply, patch := admissionregistrationv1.PatchTypeApplyConfiguration, admissionregistrationv1.PatchTypeJSONPatch; {
		case in.PatchType != apply && in.PatchType != patch:
			c.Add(field.NotSupported(at.Child("patchType"), in.PatchType, []admissionregistrationv1.PatchType{apply, patch}))
		case in.PatchType == apply && in.ApplyConfiguration == nil:
			c.Add(field.Required(applyAt, "must be set when patchType is ApplyConfiguration"))
		case in.PatchType == patch && in.JSONPatch == nil:
			c.Add(field.Required(patchAt, "must be set when patchType is JSONPatch"))
		case in.ApplyConfiguration != nil && in.JSONPatch != nil:
			c.Add(field.Forbidden(at, "only one of applyConfiguration and jsonPatch is allowed"))
		case in.PatchType == apply:
			m.steps = append(m.steps, step{expr: c.Expr(in.ApplyConfiguration.Expression, applyAt.Child("expression"), objectType)})
		default:
			// A list that passes through a variable loses the type of its items.
			expr := c.Expr(in.JSONPatch.Expression, patchAt.Child("expression"), types.NewListType(jsonPatchType), anyList)
			m.steps = append(m.steps, step{expr, true})
		}
	}
	return m
}

// Mutate applies each mutation to the result of the one before. It passes even
// if nothing changes.
func (m *Mutations) Mutate(s *eval.State, object value.Value) (value.Value, eval.Outcome) {
	a := m.policy.Activate(s)
	defer a.Release()
	return m.apply(s, a, object)
}

func (m *Mutations) apply(s *eval.State, a *cel.Activation, object value.Value) (value.Value, eval.Outcome) {
	patched := object
	for _, step := range m.steps {
		result, err := a.Eval(step.expr)
		switch {
		case err != nil:
		case step.jsonPatch:
			patched, err = applyJSONPatch(s, patched, result)
		default:
			patched, err = m.applyConfiguration(s, patched, result)
		}
		if err != nil {
			return object, failed(err)
		}
		a.Rebind(cel.Object.Name, cel.View(new(patched))) // variables may still hold views of the last one
	}
	outcome := eval.Outcome{Status: eval.Pass, Message: "success"}
	m.policy.Annotate(a, &outcome)
	return patched, outcome
}

func failed(err error) eval.Outcome {
	outcome := eval.Errorf("failed to evaluate policy: %w", err)
	outcome.Transient = scope.IsAbort(err)
	return outcome
}

func (m *Mutations) applyConfiguration(s *eval.State, object value.Value, result ref.Val) (value.Value, error) {
	if _, ok := result.(*part); !ok {
		return object, fmt.Errorf("an ApplyConfiguration must evaluate to Object, but got %s", result.Type().TypeName())
	}
	patch, err := cel.ToValue(result)
	if err == nil {
		err = s.Spend(patch.Size(s.Remaining()))
	}
	if err == nil {
		err = checkNames(result, mutation.ObjectTypeName, m.alias)
	}
	if patch = patch.Without("apiVersion").Without("kind"); err != nil || len(patch.Members()) == 0 {
		return object, err
	}
	kind, err := s.Cluster().Schema(s.Context(), cmp.Or(m.kind, kindOf(object)))
	if err != nil {
		return object, err
	}
	if object, err = merge(kind, object, patch, m.replaceAtomics); err != nil {
		return object, fmt.Errorf("error applying patch: %w", err)
	}
	return object, nil
}

func kindOf(object value.Value) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(object.At("apiVersion").Str(), object.At("kind").Str())
}

// applyJSONPatch returns the object as it was if a test operation fails.
func applyJSONPatch(s *eval.State, object value.Value, result ref.Val) (value.Value, error) {
	list, ok := result.(traits.Lister)
	if !ok {
		return object, fmt.Errorf("a JSONPatch must evaluate to a list, but got %s", result.Type().TypeName())
	}
	changing := draft.New(object)
	for it := list.Iterator(); it.HasNext() == types.True; {
		operation, err := operationOf(it.Next())
		if err != nil {
			return object, err
		}
		if err = operation.ApplyStrict(&s.Scope, changing); errors.Is(err, jsonpatch.ErrTestFailed) {
			return object, nil
		} else if err != nil {
			return object, fmt.Errorf("JSON Patch: %w", err)
		}
	}
	patched := changing.Value()
	if kindOf(patched) != kindOf(object) {
		return object, errors.New("JSON Patch: the object's apiVersion and kind must not change")
	}
	return patched, nil
}

func operationOf(item ref.Val) (operation jsonpatch.Operation, err error) {
	in, ok := item.(*mutation.JSONPatchVal)
	if !ok {
		return operation, fmt.Errorf("a JSONPatch must evaluate to a list of JSONPatch, but has an item of type %s", item.Type().TypeName())
	}
	operation = jsonpatch.Operation{Op: in.Op, Path: in.Path, From: in.From}
	if in.Val != nil {
		operation.Value, err = cel.ToValue(in.Val)
	}
	if p, ok := in.Val.(*part); ok && err == nil {
		err = checkNames(p, p.typ.TypeName(), nil)
	}
	return operation, err
}
