package offline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/policy/manifest"
	"sluice.dev/sluice/internal/strict"
	"sluice.dev/sluice/pkg/engine"
)

// Policy is a policy from a file, compiled or set aside.
type Policy struct {
	Source manifest.Document
	Key    engine.Key
	// Program is nil if the policy is invalid, and Err then says why.
	Program *engine.Program
	Err     error

	// set holds this policy alone, since policies go in the order of loading.
	set *engine.Set
}

// Unsupported reports whether the policy was set aside for using something that
// Sluice lacks, rather than only for faults.
func (p *Policy) Unsupported() bool {
	invalid, ok := errors.AsType[*engine.InvalidError](p.Err)
	return ok && invalid.Unsupported()
}

// Malformed reports whether the policy has an unknown field, or a value of the wrong type.
func (p *Policy) Malformed() bool {
	invalid, ok := errors.AsType[*engine.InvalidError](p.Err)
	return ok && slices.ContainsFunc(invalid.Errors, func(e *field.Error) bool {
		return e.Type == field.ErrorTypeTypeInvalid || e.Origin == strict.OriginUnknown
	})
}

// Has reports whether the policy is valid, and has a rule of a type.
func (p *Policy) Has(t engine.RuleType) bool {
	return p.Program != nil && slices.ContainsFunc(p.Program.Rules, func(r *engine.Rule) bool { return r.Type == t })
}

// Problems says why the policy was set aside, each as "file:line: field: cause".
func (p *Policy) Problems() []string { return Problems(p.Source, p.Err) }

// Problems words the faults of a document that did not compile.
func Problems(source manifest.Document, err error) (found []string) {
	if invalid, ok := errors.AsType[*engine.InvalidError](err); ok {
		for _, e := range invalid.Errors {
			found = append(found, (&manifest.Error{Path: source.Path, Line: source.LineOf(e.Field), Err: e}).Error())
		}
	} else if err != nil {
		found = append(found, faultOf(source, "%w", err).Error())
	}
	return found
}

func faultOf(source manifest.Document, format string, args ...any) error {
	return &manifest.Error{Path: source.Path, Line: source.Line, Err: fmt.Errorf(format, args...)}
}

// Library is the policies and exceptions of one run.
type Library struct {
	// Policies are in the order of loading, invalid ones included.
	Policies   []*Policy
	Exceptions []*engine.Exception
	// Warnings name what was passed over.
	Warnings []string
}

// NoPolicies is the error for paths that held no policy. It names what was passed
// over while they were read or loaded, since that is the likely cause.
func (l *Library) NoPolicies(paths, readWarnings []string) error {
	lines := slices.Concat([]string{"found no policies in " + strings.Join(paths, ", ")}, readWarnings, l.Warnings)
	return errors.New(strings.Join(lines, "\n"))
}

func newEngine(cluster engine.Cluster) *engine.Engine {
	return engine.New(cluster, engine.Options{Mocked: true})
}

// IsException reports whether a document is a policy exception.
func IsException(d manifest.Document) bool {
	kind := d.Object.GroupVersionKind()
	return kind.Kind == "PolicyException" && strings.HasSuffix(kind.Group, "kyverno.io")
}

// IsPolicy reports whether a document is a policy. That includes the kinds that
// the engine refuses, and misspelt ones, so that none is passed over.
func IsPolicy(d manifest.Document) bool {
	kind := d.Object.GroupVersionKind()
	switch group := strings.ToLower(kind.Group); {
	case group == "kyverno.io" || group == "policies.kyverno.io":
		others := []string{"PolicyException", "GlobalContextEntry", "Report", "Request"}
		return !slices.ContainsFunc(others, func(suffix string) bool { return strings.HasSuffix(kind.Kind, suffix) })
	case group == "" || group == "admissionregistration.k8s.io" || strings.Contains(group, "kyverno"):
		return strings.HasSuffix(kind.Kind, "Policy")
	default:
		return false
	}
}

// Load compiles policies and exceptions. An invalid policy is set aside, and an
// invalid exception is an error. Documents of other kinds are passed over.
func Load(ctx context.Context, policies, exceptions []manifest.Document) (*Library, error) {
	library, compiler := &Library{}, newEngine(NewCluster())
	var faults []string
	for _, d := range exceptions {
		if !library.accept(d, IsException(d), "a PolicyException") {
			continue
		}
		exception, err := compiler.CompileException(d.Object)
		if faults = append(faults, Problems(d, err)...); err == nil {
			library.Exceptions = append(library.Exceptions, exception)
		}
	}
	if len(faults) > 0 {
		return nil, fmt.Errorf("invalid exception: %s", strings.Join(faults, "\n"))
	}
	for _, d := range policies {
		if IsException(d) && slices.ContainsFunc(exceptions, func(e manifest.Document) bool { return e.Path == d.Path && e.Line == d.Line }) {
			continue
		}
		if library.accept(d, IsPolicy(d), "a policy") {
			library.add(ctx, compiler, d)
		}
	}
	return library, nil
}

func (l *Library) accept(d manifest.Document, wanted bool, what string) bool {
	if !wanted {
		l.Warnings = append(l.Warnings, faultOf(d, "passed over a document of kind %q, which is not %s", d.Object.GetKind(), what).Error())
		return false
	}
	for _, warning := range d.Warnings {
		l.Warnings = append(l.Warnings, warning.Error())
	}
	return true
}

// PlacePolicy gives a policy the namespace that kubectl apply would.
func PlacePolicy(object *unstructured.Unstructured) {
	switch kind := object.GetKind(); {
	case kind != "Policy" && !strings.HasPrefix(kind, "Namespaced"):
		object.SetNamespace("")
	case object.GetNamespace() == "":
		object.SetNamespace(metav1.NamespaceDefault)
	}
}

func (l *Library) add(ctx context.Context, compiler *engine.Engine, d manifest.Document) {
	object := d.Object
	PlacePolicy(object)
	policy := &Policy{Source: d, Key: engine.Key{Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}}
	l.Policies = append(l.Policies, policy)
	if _, policy.Err = compiler.CheckSubmission(ctx, object, nil); policy.Err != nil {
		return
	}
	if policy.Program, policy.Err = compiler.Compile(object); policy.Err == nil {
		policy.set = engine.NewSet(policy.Program).WithExceptions(l.Exceptions...)
	}
}
