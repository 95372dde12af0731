package offline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/policy/load"
	"sluice.dev/sluice/internal/policy/manifest"
	"sluice.dev/sluice/internal/strict"
	"sluice.dev/sluice/pkg/engine"
)

// Policy is a policy from a file, whether or not it is valid.
type Policy struct {
	Source manifest.Document
	Key    engine.Key
	// Program is nil if the policy is invalid, and Err then says why.
	Program *engine.Program
	Err     error
	// Native is set for a valid policy of Kubernetes' own. Its Program then only describes it.
	Native Native

	// set holds this policy alone, since policies go in the order of loading.
	set *engine.Set
}

// Conventions returns how the command line treats the policy's kind.
func (p *Policy) Conventions() kinds.Offline {
	if p.Source.Object.GroupVersionKind().Group == registrationv1.GroupName {
		return kinds.Offline{ComparesFinalObject: true, InvalidFailsTest: true}
	}
	return kinds.Of(p.Key.Kind).Offline
}

// PatchesAtAdmission reports whether the mutations that the policy applies to its
// targets are also applied to the resource that is admitted.
func (p *Policy) PatchesAtAdmission() bool {
	return p.Conventions().SharesMutations && p.Has(engine.Mutate)
}

// Unsupported reports whether the policy is invalid because it uses something that
// Sluice lacks, and not only because of mistakes.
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

// Rules returns the rules that give the policy's results. An invalid policy has none.
func (p *Policy) Rules() []*engine.Rule {
	switch {
	case p.Program == nil:
		return nil
	case p.Program.Deletion != nil:
		return []*engine.Rule{p.Program.Deletion.Rule}
	default:
		return p.Program.Rules
	}
}

// JudgesPayloads reports whether the policy is valid, and judges any JSON as well as, or in place of, resources.
func (p *Policy) JudgesPayloads() bool {
	return p.Program != nil && (p.Program.JSON || p.Conventions().JudgesPayloads)
}

// Problems says why the policy is invalid, each as "file:line: field: cause".
func (p *Policy) Problems() []string { return load.Problems(p.Source, p.Err) }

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

func newEngine(cluster engine.Cluster, images engine.Images) *engine.Engine {
	return engine.New(cluster, engine.Options{Mocked: true, Images: images})
}

// Load compiles policies and exceptions. An invalid policy is kept with its error, and an
// invalid exception is an error. Documents of other kinds are passed over.
func Load(ctx context.Context, policies, exceptions []manifest.Document) (*Library, error) {
	library := &Library{}
	compiler := newEngine(NewCluster(), nil)
	loader := load.Loader{Compiler: compiler}
	var faults []string
	type place struct {
		path string
		line int
	}
	given := map[place]bool{}
	for _, d := range exceptions {
		given[place{d.Path, d.Line}] = true
		if !library.accept(d, load.ClassOf(d.Object) == load.Exception, "a PolicyException") {
			continue
		}
		exception, err := loader.Exception(d.Object)
		if err != nil {
			faults = append(faults, load.Problems(d, err)...)
			continue
		}
		library.Exceptions = append(library.Exceptions, exception)
	}
	if len(faults) > 0 {
		return nil, fmt.Errorf("invalid exception: %s", strings.Join(faults, "\n"))
	}
	for _, d := range policies {
		if load.ClassOf(d.Object) == load.Exception && given[place{d.Path, d.Line}] {
			continue
		}
		if library.accept(d, load.ClassOf(d.Object).IsPolicy(), "a policy") {
			library.add(ctx, compiler, d)
		}
	}
	return library, nil
}

// accept returns wanted. It records a warning for a document that is not wanted, and
// the document's own warnings for one that is.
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

func (l *Library) add(ctx context.Context, compiler *engine.Engine, d manifest.Document) {
	object := d.Object
	load.DefaultNamespace(object)
	policy := &Policy{Source: d, Key: engine.Key{Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}}
	l.Policies = append(l.Policies, policy)
	_, policy.Err = compiler.CheckSubmission(ctx, object, nil)
	if policy.Err != nil {
		return
	}
	policy.Program, policy.Err = load.Loader{Compiler: compiler}.Policy(object)
	if policy.Err == nil {
		policy.set = engine.NewSet(policy.Program).WithExceptions(l.Exceptions...)
	}
}
