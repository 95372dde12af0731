package why

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/policy/load"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
)

// ExceptionsFor returns the narrowest exceptions that admit a subject and the Pods that it
// would create. There are none if nothing is denied. They have been tried on it.
func (j *Judge) ExceptionsFor(ctx context.Context, subject Subject) (all []*unstructured.Unstructured, _ error) {
	for _, s := range append([]Subject{subject}, subject.children()...) {
		exceptions, err := j.admit(ctx, s)
		if err != nil {
			return nil, err
		}
		all = append(all, exceptions...)
	}
	return all, nil
}

// admit widens a proposal until it admits a subject. An exception for one rule can
// bring another into play, as under applyRules: One.
func (j *Judge) admit(ctx context.Context, s Subject) ([]*unstructured.Unstructured, error) {
	var p proposal
	for {
		exceptions, err := p.exceptions(s, j.exceptionNamespaceFor(s))
		if err != nil {
			return nil, err
		}
		compiled := slices.Clone(j.Exceptions)
		for _, object := range exceptions {
			exception, err := load.Loader{Compiler: j.engine, ExceptionNamespace: j.ExceptionNamespace}.Exception(object)
			if err != nil {
				return nil, fmt.Errorf("no exception can be written for %s: %w", s.ref(), err)
			}
			compiled = append(compiled, exception)
		}
		answer, err := j.answer(ctx, s, compiled)
		if err != nil {
			return nil, err
		}
		denials := answer.with(Denies)
		switch {
		case answer.Verdict == Undecided:
			unknown := answer.with(Unknown)[0]
			return nil, fmt.Errorf("cannot tell whether %s denies %s: %s", unknown.title(), s.ref(), unknown.Message)
		case len(denials) == 0:
			return exceptions, nil
		case !p.widen(denials):
			return nil, fmt.Errorf("no exception admits %s: %s denies it all the same: %s", s.ref(), denials[0].title(), denials[0].Message)
		}
	}
}

// exceptionNamespaceFor returns the nearest namespace in which an exception counts.
func (j *Judge) exceptionNamespaceFor(s Subject) string {
	only, _ := j.ExceptionNamespace.ListIn()
	return cmp.Or(only, s.object.GetNamespace(), j.Namespace)
}

// proposal is what one subject is to be excepted from.
type proposal struct {
	rules    []kyvernov2.Exception
	policies []policiesv1.PolicyRef
	// findings limit the exception for podSecurity rules, unless wholeRules is set.
	findings   []kyvernov1.PodSecurityStandard
	wholeRules bool
}

// widen adds what is still denied, and reports whether that changed anything.
func (p *proposal) widen(denials []Reason) (widened bool) {
	for _, denial := range denials {
		if kinds.Of(denial.Kind).Resource.Group == policiesv1.GroupName {
			widened = addNew(&p.policies, policiesv1.PolicyRef{Kind: denial.Kind, Name: denial.Policy}) || widened
			continue
		}
		widened = addNew(&p.rules, kyvernov2.Exception{PolicyName: denial.key().String(), RuleNames: denial.Rules}) || widened
		for _, violation := range denial.violations {
			if violation.Exclusion != nil {
				widened = addNew(&p.findings, *violation.Exclusion) || widened
			}
		}
	}
	if !widened && len(p.findings) > 0 && !p.wholeRules {
		p.wholeRules, widened = true, true
	}
	return widened
}

func addNew[T any](list *[]T, entry T) (added bool) {
	if slices.ContainsFunc(*list, func(known T) bool { return reflect.DeepEqual(known, entry) }) {
		return false
	}
	*list = append(*list, entry)
	return true
}

// exceptions returns one exception for each API group whose policies deny the subject.
func (p *proposal) exceptions(s Subject, namespace string) (all []*unstructured.Unstructured, _ error) {
	if len(p.rules) > 0 {
		spec := &kyvernov2.PolicyExceptionSpec{Exceptions: p.rules, Match: kyvernov2.ExceptionMatch{Any: []kyvernov1.ResourceFilter{filterFor(s)}}}
		if !p.wholeRules {
			spec.PodSecurity = p.findings
		}
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(spec)
		if err != nil {
			return nil, err
		}
		all = append(all, newException(kyvernov2.SchemeGroupVersion.String(), namespace, s, fields))
	}
	if len(p.policies) > 0 {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&policiesv1.PolicyExceptionSpec{PolicyRefs: p.policies, MatchConditions: conditionsFor(s)})
		if err != nil {
			return nil, err
		}
		all = append(all, newException(kinds.Of(policiesv1.ValidatingPolicyKind).APIVersion(), namespace, s, fields))
	}
	return all, nil
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// newException names an exception after its subject. The hash keeps it from replacing another one for the same object.
func newException(apiVersion, namespace string, s Subject, spec jsonMap) *unstructured.Unstructured {
	ref, sum := s.ref(), sha256.Sum256([]byte(jsonText(spec)))
	words := fmt.Sprintf("%.50s-%x", strings.ToLower(ref.Kind+"-"+ref.Name), sum[:4])
	exception := &unstructured.Unstructured{Object: jsonMap{"apiVersion": apiVersion, "kind": kyvernov2.PolicyExceptionKind, "spec": spec}}
	exception.SetNamespace(namespace)
	exception.SetName(notInName.ReplaceAllLiteralString(words, "-"))
	return exception
}

// identifyingLabels returns the labels that tell an object from others whose names fit the same pattern.
func (s Subject) identifyingLabels() map[string]string {
	if s.namePattern == "" {
		return nil
	}
	return s.object.GetLabels()
}

// filterFor matches the subject alone. An object that was admitted must be able to
// be updated, so only an exception for a DELETE is limited to that operation.
func filterFor(s Subject) (filter kyvernov1.ResourceFilter) {
	only := &filter.Resources
	only.Kinds = []string{s.object.GetAPIVersion() + "/" + s.object.GetKind()}
	// A filter cannot escape the * that the name of a Role may hold.
	only.Names = []string{cmp.Or(s.namePattern, strings.ReplaceAll(s.object.GetName(), "*", "?"))}
	if namespace := s.object.GetNamespace(); namespace != "" {
		only.Namespaces = []string{namespace}
	}
	if labels := s.identifyingLabels(); len(labels) > 0 {
		only.Selector = &metav1.LabelSelector{MatchLabels: labels}
	}
	if s.operation == admissionv1.Delete {
		only.Operations = append(only.Operations, "DELETE")
	}
	return filter
}

// conditionsFor is filterFor for the CEL kinds.
func conditionsFor(s Subject) (conditions []registrationv1.MatchCondition) {
	add := func(name, format string, args ...any) {
		conditions = append(conditions, registrationv1.MatchCondition{Name: name, Expression: fmt.Sprintf(format, args...)})
	}
	add("kind", "request.kind.group == %q && request.kind.kind == %q", s.resource.Kind.Group, s.resource.Kind.Kind)
	if namespace := s.object.GetNamespace(); namespace != "" {
		add("namespace", "request.namespace == %q", namespace)
	}
	if s.namePattern == "" {
		add("name", "request.name == %q", s.object.GetName())
	} else {
		add("name", `object.?metadata.?name.orValue("").matches(%q)`, "^"+strings.NewReplacer(".", "[.]", "?", ".", "*", ".*").Replace(s.namePattern)+"$")
	}
	labels := s.identifyingLabels()
	for i, key := range slices.Sorted(maps.Keys(labels)) {
		add(fmt.Sprint("label-", i+1), "object.?metadata.?labels[?%q] == optional.of(%q)", key, labels[key])
	}
	if s.operation == admissionv1.Delete {
		add("operation", `request.operation == "DELETE"`)
	}
	return conditions
}
