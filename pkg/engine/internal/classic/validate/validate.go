// Package validate evaluates the validate rules of ClusterPolicies and Policies:
// pattern, anyPattern, deny, foreach, podSecurity, cel and manifests. It also decides a
// rule's failure action, and evaluates a policy's matchConditions.
package validate

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/classic/manifest"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/template"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Body is the check of a validate rule. Its subject is the new object, or an
// element of a foreach.
type Body interface {
	Validate(s *eval.State, subject value.Value) eval.Outcome
}

// Compile compiles the validate field of the rule at rulePath.
func Compile(b *build.Builder, rule *kyvernov1.Rule, rulePath *field.Path) Body {
	in, path := rule.Validate, rulePath.Child("validate")
	if build.Count(in.Pattern != nil, in.AnyPattern != nil, in.Deny != nil, len(in.ForEach) > 0,
		in.PodSecurity != nil, in.CEL != nil, in.Manifests != nil) != 1 {
		b.Invalid(path, "exactly one of pattern, anyPattern, deny, foreach, podSecurity, cel and manifests must be specified")
		return nil
	}
	switch {
	case in.Manifests != nil:
		return manifest.Compile(b, in.Manifests, path.Child("manifests"))
	case in.PodSecurity != nil:
		return compilePodSecurity(b, rule.Name, in.PodSecurity, path.Child("podSecurity"))
	case in.CEL != nil:
		return compileCEL(b, rule, rulePath)
	}
	// A message may use the element of any loop, and an error in it changes no status.
	b.Loops++
	messages := ruleMessages{
		rule:    rule.Name,
		message: b.Text(in.Message, path.Child("message")),
		passed:  eval.Outcome{Status: eval.Pass, Message: "validation rule '" + rule.Name + "' passed."},
	}
	b.Loops--
	if len(in.ForEach) > 0 {
		return compileLoops(b, messages, in.ForEach, path.Child("foreach"))
	}
	return compileCheck(b, messages, in.Pattern, in.AnyPattern, in.Deny, path)
}

// compileCheck compiles whichever of the three is set.
func compileCheck(b *build.Builder, messages ruleMessages, one, anyOf *apiextensionsv1.JSON, deny *kyvernov1.Deny, path *field.Path) Body {
	switch {
	case one != nil:
		return compilePattern(b, messages, one, path.Child("pattern"))
	case anyOf != nil:
		return compileAnyPattern(b, messages, anyOf, path.Child("anyPattern"))
	default:
		return compileDeny(b, messages, deny, path.Child("deny"))
	}
}

// ruleMessages holds what a rule's messages are built from: the outcome of a pass,
// the rule's name and its own message.
type ruleMessages struct {
	passed  eval.Outcome
	rule    string
	message *template.Template
}
