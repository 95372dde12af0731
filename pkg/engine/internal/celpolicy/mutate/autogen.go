package mutate

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	policiesv1 "sluice.dev/sluice/pkg/apis/policies/v1"
	"sluice.dev/sluice/pkg/engine/internal/autogen"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/celpolicy/common"
	"sluice.dev/sluice/pkg/engine/internal/classic/mutate"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// CompileVariant compiles a policy's rule for requests, or with a variant its copy
// for Pod controllers. For a copy, it may edit spec.
func CompileVariant(b *build.Builder, spec *policiesv1.MutatingPolicySpec, o common.Options, v autogen.Variant) (*common.Compiler, mutate.Body) {
	if v.View != nil && addressesTemplate(spec) {
		Rewrite(spec, v.Template)
		c := Envs.Compile(b, &spec.CommonSpec, o)
		m := Compile(c, spec)
		// Rewrite moves the metadata, but does not rename its type.
		m.alias = map[string]string{"Object." + v.Template + ".metadata": "Object.metadata"}
		return c, m
	}
	o.View = v.View
	c := Envs.Compile(b, &spec.CommonSpec, o)
	m := Compile(c, spec)
	if v.View == nil {
		return c, m
	}
	m.kind = corev1.SchemeGroupVersion.WithKind("Pod")
	return c, &templateMutations{m, v.View, slices.ContainsFunc(m.steps, func(s step) bool { return s.jsonPatch })}
}

var templatePath = regexp.MustCompile(`\b(object\.\??spec\.\??|spec/)(template|jobTemplate)\b`)

// addressesTemplate reports whether a policy's variables or JSON patches find the
// Pod template for themselves. They must then see the controller as it is.
func addressesTemplate(spec *policiesv1.MutatingPolicySpec) bool {
	for _, variable := range spec.Variables {
		if templatePath.MatchString(variable.Expression) {
			return true
		}
	}
	for _, mutation := range spec.Mutations {
		if mutation.JSONPatch != nil && templatePath.MatchString(mutation.JSONPatch.Expression) {
			return true
		}
	}
	return false
}

// templateMutations patch the template of a controller as if it were a Pod.
type templateMutations struct {
	mutations    *Mutations
	view         *autogen.PodView
	hasJSONPatch bool
}

// Mutate leaves a JSON patch to the Pods unless it suits the template. The policy
// runs on each Pod too, so a patch that appends would do so twice. One that fails
// may need what only a Pod has, such as its default tolerations.
func (t *templateMutations) Mutate(s *eval.State, controller value.Value) (value.Value, eval.Outcome) {
	patched, outcome := t.patch(s, controller)
	switch {
	case !t.hasJSONPatch || outcome.Transient:
		return patched, outcome
	case outcome.Status == eval.Error:
		return controller, leftToPods("the template cannot be patched: " + outcome.Message)
	case !value.Equal(patched, controller) && !t.isStable(s, patched):
		return controller, leftToPods("the patch cannot be applied twice")
	default:
		return patched, outcome
	}
}

func leftToPods(reason string) eval.Outcome {
	return eval.Outcome{Status: eval.Skip, Message: "the mutation is left to the Pods, because " + reason}
}

func (t *templateMutations) patch(s *eval.State, controller value.Value) (value.Value, eval.Outcome) {
	pod, outcome := t.mutations.Mutate(s, s.Shown().Object)
	return t.view.Patched(controller, pod), outcome
}

// isStable reports whether the policy would leave a patched controller as it is.
func (t *templateMutations) isStable(s *eval.State, patched value.Value) bool {
	defer s.Restore(s.Save())
	s.SetRequest(s.WithObject(patched))
	if holds, err := t.mutations.policy.Holds(s); !holds {
		return err == nil
	}
	again, outcome := t.patch(s, patched)
	return outcome.Status == eval.Pass && value.Equal(again, patched)
}

// podPart finds where an expression names a part of a Pod that a template has too.
var podPart = regexp.MustCompile(`\b(object|oldObject|Object)\.(spec|metadata\.labels|metadata\.annotations)\b`)

// Rewrite points the text of a policy for Pods at the path template, as Kyverno's
// status shows it. Variables and JSON patches stay as they are.
func Rewrite(spec *policiesv1.MutatingPolicySpec, template string) {
	move := func(text string) string { return podPart.ReplaceAllString(text, "${1}."+template+".${2}") }
	for i := range spec.MatchConditions {
		spec.MatchConditions[i].Expression = move(spec.MatchConditions[i].Expression)
	}
	for _, mutation := range spec.Mutations {
		if in := mutation.ApplyConfiguration; in != nil {
			in.Expression = nest(move(in.Expression), template)
		}
	}
}

// nest puts the fields of a leading Object{} at the path template.
func nest(text, template string) string {
	const opening = "Object{"
	rest, found := strings.CutPrefix(strings.TrimSpace(text), opening)
	end := closingBrace(rest)
	if !found || end < 0 {
		return text
	}
	nested, name, closing := opening, "Object", ""
	for field := range strings.SplitSeq(template, ".") {
		name += "." + field
		nested, closing = nested+field+": "+name+"{", closing+"}"
	}
	return nested + rest[:end] + closing + rest[end:]
}

// bracesAndText finds braces, and the comments and string literals in which they do not count.
var bracesAndText = regexp.MustCompile(`(?s)[{}]|` + autogen.CELText)

// closingBrace returns the position of the first brace that text does not open, or -1.
func closingBrace(text string) int {
	depth := 0
	for _, at := range bracesAndText.FindAllStringIndex(text, -1) {
		switch text[at[0]] {
		case '{':
			depth++
		case '}':
			if depth--; depth < 0 {
				return at[0]
			}
		}
	}
	return -1
}
