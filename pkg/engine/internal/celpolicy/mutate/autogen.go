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

// RepeatCheckOf returns the check for a body that CompileVariant has returned, or nil if it needs none.
func RepeatCheckOf(c *common.Compiler, body mutate.Body) autogen.RepeatCheck {
	switch t, isTemplate := body.(*templateMutations); {
	case isTemplate && t.hasJSONPatch:
		return autogen.ChangesAgain
	case isTemplate && autogen.ReadsOnlyTemplate(c.Reads):
		return autogen.BuildsOnItself
	default:
		return nil
	}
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

// Mutate leaves a JSON patch that fails to the Pods. It may need what only a Pod
// has, such as its default tolerations.
func (t *templateMutations) Mutate(s *eval.State, controller value.Value) (value.Value, eval.Outcome) {
	pod, outcome := t.mutations.Mutate(s, s.Shown().Object)
	if t.hasJSONPatch && outcome.Status == eval.Error && !outcome.Transient {
		return controller, eval.LeftToPods("the template cannot be patched: " + outcome.Message)
	}
	return t.view.Patched(controller, pod), outcome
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
