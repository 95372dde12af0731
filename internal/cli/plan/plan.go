package plan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/policy/load"
	"sluice.dev/sluice/internal/policy/manifest"
	"sluice.dev/sluice/internal/policy/offline"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
	"sluice.dev/sluice/pkg/engine"
)

// Load reads the policies to plan, and the exceptions among them.
func Load(ctx context.Context, paths []string, stdin io.Reader) (*offline.Library, error) {
	documents, warnings, err := manifest.Read(paths, stdin)
	if err != nil {
		return nil, err
	}
	exceptions := slices.DeleteFunc(slices.Clone(documents), func(d manifest.Document) bool { return load.ClassOf(d.Object) != load.Exception })
	library, err := offline.Load(ctx, documents, exceptions)
	if err != nil {
		return nil, err
	}
	if len(library.Policies)+len(library.Exceptions) == 0 {
		return nil, library.NoPolicies(paths, warnings)
	}
	library.Warnings = append(warnings, library.Warnings...)
	seen := map[engine.Key]manifest.Document{}
	for _, policy := range library.Policies {
		source := policy.Source
		var err error
		if first, twice := seen[policy.Key]; policy.Key.Name == "" {
			err = errors.New("metadata.name is required")
		} else if twice {
			err = fmt.Errorf("%s %s is also at %s:%d", policy.Key.Kind, policy.Key, first.Path, first.Line)
		}
		if err != nil {
			return nil, &manifest.Error{Path: source.Path, Line: source.Line, Err: err}
		}
		seen[policy.Key] = source
	}
	return library, nil
}

// Plan says what applying a library's policies, or removing them, would do. Each
// policy is planned against the cluster as it is now.
func (s *Session) Plan(ctx context.Context, library *offline.Library, remove bool) *Report {
	report := &Report{Policies: []*Policy{}, Warnings: slices.Concat(library.Warnings, s.Warnings), Summary: Summary{Changes: map[When]map[Action]int{}}}
	if s.usersRights {
		report.Warnings = append(report.Warnings, "you may neither impersonate "+s.options.username+" nor create SubjectAccessReviews, so the plan has your rights and not Sluice's")
	}
	exceptions := slices.Clone(s.exceptions)
	for _, exception := range library.Exceptions {
		allowed := s.loader.ExceptionNamespace
		if !allowed.Honours(exception.Key.Namespace) {
			report.Warnings = append(report.Warnings, fmt.Sprintf("%s %s is left out: --exception-namespace is %q", exception.Key.Kind, exception.Key, allowed))
			continue
		}
		exception.Confined = allowed.Confines()
		// An exception from the files replaces the stored one of its name.
		exceptions = slices.DeleteFunc(exceptions, func(e *engine.Exception) bool { return sameException(e, exception) })
		exceptions = append(exceptions, exception)
	}
	for _, policy := range library.Policies {
		key := policy.Key
		p := &policyPlanner{Session: s, key: key, Policy: &Policy{
			Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, File: policy.Source.Path, Line: policy.Source.Line, Operation: None,
		}}
		if err := p.run(ctx, policy, exceptions, remove); err != nil {
			p.Errors = append(p.Errors, err.Error())
		}
		report.add(p.Policy)
	}
	s.planExceptions(ctx, report, library, remove)
	return report
}

// sameException tells the PolicyExceptions of the two API groups apart.
func sameException(a, b *engine.Exception) bool {
	return a.Key == b.Key && path.Dir(a.APIVersion) == path.Dir(b.APIVersion)
}

// policyPlanner fills in the plan of one policy.
type policyPlanner struct {
	*Session
	*Policy
	key engine.Key
}

func (p *policyPlanner) run(ctx context.Context, policy *offline.Policy, exceptions []*engine.Exception, remove bool) error {
	if _, err := kindOf(p.key); err != nil {
		p.Refusal = err.Error()
		return nil
	}
	stored, err := p.storedPolicy(ctx, p.key)
	if err != nil {
		return err
	}
	proposal := Proposal{Policy: p.key, Set: engine.NewSet(), Filter: p.filter}
	if remove {
		if stored == nil {
			return errors.New("the cluster has no such policy; sluice inventory prune removes what an earlier one left")
		}
		p.Operation = Delete
		if !kinds.Of(p.key.Kind).Deletes {
			p.planChanges(ctx, proposal)
		}
		return nil
	}
	crd, err := p.definition(ctx, p.key)
	if err != nil {
		return err
	}
	program, err := p.review(ctx, policy.Source, WithDefaults(policy.Source.Object, crd), stored)
	if program == nil {
		return err
	}
	proposal.Set = engine.NewSet(program).WithExceptions(exceptions...)
	if program.Deletion != nil {
		p.planRun(ctx, proposal.Set, program)
		return nil
	}
	proposal.Unchanged = p.Operation == None
	p.planChanges(ctx, proposal)
	p.findViolations(ctx, proposal.Set, program)
	return nil
}

// review submits a policy as the webhook would, and returns it compiled if it is accepted.
func (p *policyPlanner) review(ctx context.Context, source manifest.Document, policy, stored *unstructured.Unstructured) (program *engine.Program, err error) {
	if stored == nil {
		p.Operation = Create
		policy.SetUID("")
	} else {
		policy.SetUID(stored.GetUID())
		sameDryRun := policy.GetAnnotations()[kyvernov2.DryRunAnnotation] == stored.GetAnnotations()[kyvernov2.DryRunAnnotation]
		if !sameDryRun || !equality.Semantic.DeepEqual(policy.Object["spec"], stored.Object["spec"]) {
			p.Operation = Update
		}
	}
	p.Policy.Warnings, err = p.engine.CheckSubmission(ctx, policy, stored)
	if err == nil {
		err = engine.New(selfAccessReviewer{p.client}, engine.Options{}).CheckAuthor(ctx, authenticationv1.UserInfo{}, policy, stored)
	}
	if err == nil {
		program, err = p.loader.Policy(policy)
	}
	invalid, refused := errors.AsType[*engine.InvalidError](err)
	if !refused {
		return program, err
	}
	p.Refusal = strings.Join(load.Problems(source, invalid), "\n")
	if advised, ok := errors.AsType[*engine.AdvisedError](err); ok {
		p.Refusal += "\n\n" + advised.Advice
	}
	return nil, nil
}

// planChanges runs the policy's passes, as dry runs.
func (p *policyPlanner) planChanges(ctx context.Context, proposal Proposal) {
	errs := inParallel(p.Session, "triggers of "+p.key.String(), p.inspector.Triggers(ctx, proposal),
		func(trigger Trigger) Policy { return p.planTrigger(ctx, proposal, trigger) },
		func(part Policy) {
			p.Changes = append(p.Changes, part.Changes...)
			p.Errors = append(p.Errors, part.Errors...)
		})
	for _, err := range errs {
		p.Errors = append(p.Errors, err.Error())
	}
}

func (p *policyPlanner) planTrigger(ctx context.Context, proposal Proposal, trigger Trigger) (part Policy) {
	ctx, seen := trackSecrets(ctx, trigger.Stored)
	// A rule may have kept values of a Secret that is gone.
	seen.computed = seen.computed || trigger.Ref.APIVersion == "v1" && trigger.Ref.Kind == "Secret"
	effects, err := p.inspector.Plan(ctx, proposal, trigger)
	if len(seen.objects) > 0 && computesFromLookups(proposal.Set.Program(p.key)) {
		seen.computed = true
	}
	for _, effect := range effects {
		seen.add(effect.Before, effect.After)
	}
	mask := seen.mask()
	for _, effect := range effects {
		change := Change{
			When: Now, Action: effect.Action, Object: sluicev1.ObjectReference(effect.Object), Rule: effect.Rule,
			Trigger: sluicev1.ObjectReference(trigger.Ref), Message: mask.Text(effect.Message),
		}
		change.Object.Name, change.Object.Namespace = mask.Text(change.Object.Name), mask.Text(change.Object.Namespace)
		if effect.OnWrite {
			change.When = NextWrite
		} else if p.Operation == None {
			change.When = NextPass
		}
		if effect.After != nil {
			var failed error
			change.Diff, failed = mask.Diff(effect.Before, effect.After)
			if failed == nil && change.Diff == "" {
				continue // the API server undoes the patch
			}
			err = errors.Join(err, failed)
		}
		part.Changes = append(part.Changes, change)
	}
	if err != nil {
		part.Errors = []string{mask.Text(fmt.Sprintf("%s: %v", trigger.Ref, err))}
	}
	return part
}

// computesFromLookups reports whether whatever a policy reads can feed what it
// renders. The program is nil for a policy that is being removed, which renders nothing.
func computesFromLookups(program *engine.Program) bool {
	return program != nil && slices.ContainsFunc(program.Rules, func(rule *engine.Rule) bool { return rule.Traits.ComputesFromLookups })
}
