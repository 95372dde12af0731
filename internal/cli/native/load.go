// Package native evaluates Kubernetes' own ValidatingAdmissionPolicies and
// MutatingAdmissionPolicies for sluice test and sluice apply.
//
// Matching, compiling, evaluating and patching are done by k8s.io/apiserver.
// This package takes the place of its dispatchers, which need informers and
// give one answer for a whole request, where a test needs one for each policy.
package native

import (
	"context"
	"errors"
	"fmt"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/policy/manifest"
	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/internal/strict"
	"sluice.dev/sluice/pkg/engine"
)

const (
	validatingKind = "ValidatingAdmissionPolicy"
	mutatingKind   = "MutatingAdmissionPolicy"
	bindingSuffix  = "Binding"
)

// versions all have the fields of v1.
var versions = []string{"v1", "v1beta1", "v1alpha1"}

// Inputs are the documents of one run.
type Inputs struct {
	// Policies may be of any kind, and include bindings.
	Policies, Exceptions, Params []manifest.Document
	// ListParams gives a policy that reads params.items all its params as one list,
	// as Kyverno's CLI does. An API server evaluates a policy once for each param.
	ListParams bool
}

// Load is [offline.Load] for policies that may include native ones. An invalid
// policy is kept with its error. An invalid binding or param is an error.
func Load(ctx context.Context, in Inputs) (*offline.Library, error) {
	params, err := readParams(in.Params)
	if err != nil {
		return nil, err
	}
	l := loader{params: params, listParams: in.ListParams}
	var natives, others []manifest.Document
	var errs []error
	for _, d := range in.Policies {
		kind := d.Object.GroupVersionKind()
		switch {
		case kind.Group != registrationv1.GroupName:
			others = append(others, d)
		case kind.Kind == validatingKind, kind.Kind == mutatingKind:
			natives = append(natives, d)
		case kind.Kind == validatingKind+bindingSuffix, kind.Kind == mutatingKind+bindingSuffix:
			errs = append(errs, l.addBinding(d))
		default:
			others = append(others, d)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, fmt.Errorf("invalid binding: %w", err)
	}
	library, err := offline.Load(ctx, others, in.Exceptions)
	if err != nil {
		return nil, err
	}
	policies := make([]*offline.Policy, len(natives))
	for i, d := range natives {
		policies[i] = l.load(d)
	}
	for _, b := range l.bindings {
		if !slices.ContainsFunc(policies, func(p *offline.Policy) bool { return p.Key == b.policy }) {
			l.warn(b.source, "spec.policyName", "binding %s has no effect: no %s is named %q", b.name, b.policy.Kind, b.policy.Name)
		}
	}
	library.AddNative(policies, l.warnings)
	return library, nil
}

type loader struct {
	params     params
	listParams bool
	bindings   []*binding
	warnings   []string
}

func (l *loader) warn(d manifest.Document, path, format string, args ...any) {
	located := manifest.Error{Path: d.Path, Line: d.LineOf(path), Err: fmt.Errorf(format, args...)}
	l.warnings = append(l.warnings, located.Error())
}

// decode reads a policy or a binding, and refuses unknown fields as kubectl does.
func decode[T any](l *loader, d manifest.Document, into *T) field.ErrorList {
	for _, warning := range d.Warnings {
		l.warnings = append(l.warnings, warning.Error())
	}
	// The object is encoded again so that, of a repeated key, only the last value is left.
	encoded, err := d.Object.MarshalJSON()
	if err != nil {
		return field.ErrorList{field.InternalError(nil, err)}
	}
	problems := strict.Decode(encoded, into, nil, strict.Options{})
	if version := d.Object.GroupVersionKind().Version; !slices.Contains(versions, version) {
		problems = append(problems, field.NotSupported(field.NewPath("apiVersion"), version, versions))
	}
	if d.Object.GetName() == "" {
		problems = append(problems, field.Required(field.NewPath("metadata", "name"), ""))
	}
	return problems
}

func (l *loader) load(d manifest.Document) *offline.Policy {
	loaded := &offline.Policy{Source: d, Key: engine.Key{Kind: d.Object.GetKind(), Name: d.Object.GetName()}}
	p, problems := l.compile(d)
	if len(problems) > 0 {
		loaded.Err = &engine.InvalidError{Errors: problems}
		return loaded
	}
	for _, b := range l.bindings {
		if b.policy == loaded.Key {
			p.bindings = append(p.bindings, b)
		}
	}
	if len(p.bindings) == 0 {
		l.warn(d, "metadata.name", "policy %s has no binding, so a cluster would not apply it; it is judged as if it were bound everywhere", loaded.Key.Name)
		p.bindings = []*binding{{denies: true}}
	}
	loaded.Program = &engine.Program{
		Key:         loaded.Key,
		APIVersion:  d.Object.GetAPIVersion(),
		Annotations: d.Object.GetAnnotations(),
		Background:  true,
		Reinvoked:   p.reinvoked,
		Rules:       []*engine.Rule{p.rule},
	}
	p.rule.Program, p.rule.Name, p.rule.WrittenName = loaded.Program, loaded.Key.Name, loaded.Key.Name
	p.rule.Subscriptions = p.constraints.subscriptions()
	loaded.Native = p
	return loaded
}
