package validate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/utils/ptr"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

var (
	admissionEnv = cel.Lazy(func() cel.Dialect { return admissionDialect() })
	paramsEnv    = cel.Lazy(func() cel.Dialect { return admissionDialect(cel.Params) })
)

func admissionDialect(more ...cel.Input) cel.Dialect {
	return cel.Dialect{
		Inputs: append([]cel.Input{cel.Object, cel.OldObject, cel.Request, cel.NamespaceObject, cel.Authorizer, cel.RequestResource}, more...),
		Types:  []*apiservercel.DeclType{cel.RequestType(nil), cel.NamespaceType()},
	}
}

// celRule is validate.cel, with the rule's celPreconditions.
type celRule struct {
	unit          *cel.Unit
	params        *params
	preconditions []*cel.Expr
	validations   []cel.Validation
	// messages has a message for each validation, to use if its messageExpression
	// gives none.
	messages []string
	passed   eval.Outcome
	// readsRequester says that the verdict may depend on who sends the request.
	readsRequester bool
}

// compileCEL accepts an expression that does not compile, with a warning. It
// fails the requests that reach it, and the policy's other rules still apply.
func compileCEL(b *build.Builder, rule *kyvernov1.Rule, rulePath *field.Path) Body {
	in, path := rule.Validate.CEL, rulePath.Child("validate", "cel")
	if ptr.Deref(in.Generate, false) {
		b.Warn("validate.cel.generate has no effect: Sluice evaluates the rule itself, and generates no ValidatingAdmissionPolicy")
	}
	r := &celRule{passed: eval.Outcome{Status: eval.Pass, Message: "Validation rule '" + rule.Name + "' passed."}}
	env := admissionEnv
	if in.ParamKind != nil && in.ParamRef != nil {
		env, r.params = paramsEnv, compileParams(b, in.ParamKind, in.ParamRef, path)
		b.Lookup("paramRef")
	}
	c := env().NewCompilerWithVariables()
	r.unit = c.Unit
	warn := func(e *cel.Expr, at *field.Path) {
		if e != nil && e.Err != nil {
			// A warning must be one line. The error's other lines only point at the
			// position.
			detail, _, _ := strings.Cut(e.Err.Detail, "\n")
			b.WarnAt(at, "%s", detail)
		}
	}
	for i, v := range in.Variables {
		variable := c.Declare(v.Name, v.Expression)
		warn(variable, path.Child("variables").Index(i).Child("expression"))
		r.noteRequester(variable)
	}
	for i, condition := range rule.CELPreconditions {
		r.preconditions = append(r.preconditions, c.Condition(condition.Expression))
		warn(r.preconditions[i], rulePath.Child("celPreconditions").Index(i).Child("expression"))
		r.noteRequester(r.preconditions[i])
	}
	for i, e := range in.Expressions {
		v, at := c.Validation(e.Expression, e.MessageExpression), path.Child("expressions").Index(i)
		warn(v.Condition, at.Child("expression"))
		warn(v.Message, at.Child("messageExpression"))
		r.noteRequester(v.Condition)
		r.validations = append(r.validations, v)
		r.messages = append(r.messages, cmp.Or(strings.TrimSpace(e.Message), strings.TrimSpace(rule.Validate.Message),
			"failed expression: "+strings.TrimSpace(e.Expression)))
	}
	if r.unit.Reads(cel.NamespaceObject) {
		b.Lookup(cel.NamespaceObject.Name)
	}
	if r.unit.Reads(cel.Authorizer) || r.unit.Reads(cel.RequestResource) {
		b.Lookup(cel.Authorizer.Name)
	}
	return r
}

// noteRequester sets readsRequester if an expression that affects the verdict
// depends on who sends the request.
func (r *celRule) noteRequester(e *cel.Expr) {
	readsUser := slices.ContainsFunc(e.RequestReads(), func(path []string) bool { return len(path) == 0 || path[0] == "userInfo" })
	if readsUser || e.Uses(cel.Authorizer.Name) || e.Uses(cel.RequestResource.Name) {
		r.readsRequester = true
	}
}

// ObjectFields returns a function that gives the paths which an expression of a
// validate.cel rule selects in the object and the old object. It compiles the rule's
// variables once, and each other expression when it is asked about it.
func ObjectFields(in *kyvernov1.CEL) func(expression string) [][]string {
	c := paramsEnv().NewCompilerWithVariables()
	variables := map[string]*cel.Expr{}
	for _, v := range in.Variables {
		variables[v.Expression] = c.Declare(v.Name, v.Expression)
	}
	return func(expression string) (paths [][]string) {
		compiled := variables[expression]
		if compiled == nil {
			compiled = c.Compile(expression)
		}
		for _, path := range compiled.Reads {
			if path[0] == cel.Object.Name || path[0] == cel.OldObject.Name {
				paths = append(paths, path[1:])
			}
		}
		return paths
	}
}

// ReadsRequester reports whether body is a CEL rule that asks who the requester is, or what they may do.
func ReadsRequester(body Body) bool {
	r, ok := body.(*celRule)
	return ok && r.readsRequester
}

func (r *celRule) Validate(s *eval.State, _ value.Value) eval.Outcome {
	a := r.unit.Activate(s)
	defer a.Release()
	if r.params == nil {
		return r.evaluate(s, a)
	}
	found, err := r.params.load(s)
	if err != nil {
		return eval.Errorf("error in parameterized resource: %w", err)
	}
	for i := range found {
		if s.Explain != nil {
			s.Explain("params is " + r.params.ref.Kind + " " + found[i].At("metadata", "name").Str())
		}
		a.Set(cel.Params.Name, cel.View(&found[i]))
		if outcome := r.evaluate(s, a); outcome.Status != eval.Pass {
			return outcome
		}
	}
	return r.passed
}

func (r *celRule) evaluate(s *eval.State, a *cel.Activation) eval.Outcome {
	switch holds, cause, err := a.All(r.preconditions); {
	case err != nil:
		return celFailure(cause, err)
	case !holds:
		return eval.Outcome{Status: eval.Skip, Message: "cel preconditions not met"}
	}
	i, err := a.FirstFailure(r.validations)
	switch {
	case i < 0:
		return r.passed
	case err != nil:
		return celFailure(r.validations[i].Condition, err)
	}
	message, err := a.Message(r.validations[i])
	if s.Explain != nil {
		s.Explain(fmt.Sprintf("expressions[%d] is false: %s", i, strings.Join(strings.Fields(r.validations[i].Condition.Text), " ")))
		if err != nil {
			s.Explain("its messageExpression failed: " + err.Error())
		}
	}
	if s.WantsViolations() {
		s.SetViolations(a.Violations(r.validations[i].Condition)...)
	}
	return eval.Outcome{Status: eval.Fail, Message: cmp.Or(message, r.messages[i])}
}

// celFailure turns the error of an expression into an outcome. Unless the
// evaluation was aborted, that is a violation and not an error. Otherwise
// failurePolicy: Ignore would admit an object because it lacks the field that is
// checked.
func celFailure(e *cel.Expr, err error) eval.Outcome {
	if scope.IsAbort(err) {
		return eval.Errorf("%w", err)
	}
	if _, broken := errors.AsType[*cel.CompileError](err); broken {
		return eval.Outcome{Status: eval.Fail, Message: "compilation error: " + err.Error()}
	}
	return eval.Outcome{Status: eval.Fail, Message: fmt.Sprintf("expression '%s' resulted in error: %v", e.Text, err)}
}
