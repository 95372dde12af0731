package native

import (
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/cel/environment"

	"sluice.dev/sluice/internal/policy/manifest"
	"sluice.dev/sluice/pkg/engine"
)

// expression is CEL source, with the types that it may have. Only a variable has a name.
type expression struct {
	name, source string
	types        []*cel.Type
}

func (e *expression) GetName() string          { return e.name }
func (e *expression) GetExpression() string    { return e.source }
func (e *expression) ReturnTypes() []*cel.Type { return e.types }

// compiler builds a policy, and gathers its problems.
type compiler struct {
	policy   *policy
	declared admissioncel.OptionalVariableDeclarations
	problems field.ErrorList
	// readsItems says that an expression takes params for a list.
	readsItems bool
}

func (l *loader) compile(d manifest.Document) (*policy, field.ErrorList) {
	var validating registrationv1.ValidatingAdmissionPolicy
	var mutating registrationv1.MutatingAdmissionPolicy
	p := &policy{params: l.params, rule: &engine.Rule{Type: engine.Validate}}
	c := compiler{policy: p}
	// shared holds the fields that both kinds have.
	shared := &validating.Spec
	if d.Object.GetKind() == validatingKind {
		c.problems = decode(l, d, &validating)
	} else {
		c.problems = decode(l, d, &mutating)
		p.rule.Type = engine.Mutate
		shared.MatchConstraints, shared.MatchConditions = mutating.Spec.MatchConstraints, mutating.Spec.MatchConditions
		shared.ParamKind, shared.FailurePolicy, shared.Variables = mutating.Spec.ParamKind, mutating.Spec.FailurePolicy, mutating.Spec.Variables
	}
	if len(c.problems) > 0 {
		return nil, c.problems
	}
	var err error
	if p.cel, err = admissioncel.NewCompositedCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion())); err != nil {
		return nil, field.ErrorList{field.InternalError(specPath, err)}
	}
	c.compileShared(d.Object.GetName(), shared)
	c.add(l.checkCriteria(d, specPath.Child("matchConstraints"), &p.constraints)...)
	if p.rule.Type == engine.Validate {
		c.compileValidations(shared)
	} else {
		c.compileMutations(&mutating.Spec)
	}
	if p.listParams = l.listParams && c.readsItems; p.listParams {
		l.warn(d, "spec.paramKind", "policy %s reads params.items, so selected params are given as one list; a cluster gives them one by one", d.Object.GetName())
	}
	return p, c.problems
}

func (c *compiler) add(problems ...*field.Error) { c.problems = append(c.problems, problems...) }

// check records why an expression does not compile, if it does not.
func (c *compiler) check(path *field.Path, e admissioncel.ExpressionAccessor, declared admissioncel.OptionalVariableDeclarations) {
	c.readsItems = c.readsItems || strings.Contains(e.GetExpression(), "params.items")
	if result := c.policy.cel.CompileCELExpression(e, declared, environment.StoredExpressions); result.Error != nil {
		c.add(field.Invalid(path, field.OmitValueType{}, result.Error.Detail))
	}
}

func (c *compiler) compileShared(name string, spec *registrationv1.ValidatingAdmissionPolicySpec) {
	p := c.policy
	if spec.MatchConstraints == nil || len(spec.MatchConstraints.ResourceRules) == 0 {
		c.add(field.Required(specPath.Child("matchConstraints", "resourceRules"), ""))
	} else {
		p.constraints = criteria(*spec.MatchConstraints)
	}
	c.add(oneOf(specPath.Child("failurePolicy"), spec.FailurePolicy, registrationv1.Fail, registrationv1.Ignore)...)
	p.ignoresErrors = spec.FailurePolicy != nil && *spec.FailurePolicy == registrationv1.Ignore
	if kind := spec.ParamKind; kind != nil {
		p.paramKind = schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind)
		if p.paramKind.Version == "" || p.paramKind.Kind == "" {
			c.add(field.Required(specPath.Child("paramKind"), "apiVersion and kind"))
		}
	}
	c.declared = admissioncel.OptionalVariableDeclarations{HasParams: spec.ParamKind != nil, HasAuthorizer: true}

	// Match conditions cannot use variables, and so are compiled before them.
	var conditions []admissioncel.ExpressionAccessor
	for i := range spec.MatchConditions {
		conditions = append(conditions, (*matchconditions.MatchCondition)(&spec.MatchConditions[i]))
		c.check(specPath.Child("matchConditions").Index(i).Child("expression"), conditions[i], c.declared)
	}
	// Without a failure policy the matcher returns every error, so that each can be shown.
	p.conditions = matchconditions.NewMatcher(p.cel.CompileCondition(conditions, c.declared, environment.StoredExpressions), nil, "policy", "validate", name)
	for i, written := range spec.Variables {
		variable := &expression{name: written.Name, source: written.Expression, types: []*cel.Type{cel.AnyType, cel.DynType}}
		c.check(specPath.Child("variables").Index(i).Child("expression"), variable, c.declared)
		p.cel.CompileAndStoreVariable(variable, c.declared, environment.StoredExpressions)
	}
}

func (c *compiler) compileValidations(spec *registrationv1.ValidatingAdmissionPolicySpec) {
	if len(spec.Validations)+len(spec.AuditAnnotations) == 0 {
		c.add(field.Required(specPath.Child("validations"), "validations or auditAnnotations must have an entry"))
	}
	forMessages := admissioncel.OptionalVariableDeclarations{HasParams: c.declared.HasParams}
	checks := make([]admissioncel.ExpressionAccessor, len(spec.Validations))
	messages := slices.Clone(checks)
	for i, validation := range spec.Validations {
		path := specPath.Child("validations").Index(i)
		checks[i] = &expression{source: validation.Expression, types: []*cel.Type{cel.BoolType}}
		c.check(path.Child("expression"), checks[i], c.declared)
		if validation.MessageExpression != "" {
			messages[i] = &expression{source: validation.MessageExpression, types: []*cel.Type{cel.StringType}}
			c.check(path.Child("messageExpression"), messages[i], forMessages)
		}
	}
	var annotations []admissioncel.ExpressionAccessor
	for i, annotation := range spec.AuditAnnotations {
		annotations = append(annotations, &expression{source: annotation.ValueExpression, types: []*cel.Type{cel.StringType, cel.NullType}})
		c.check(specPath.Child("auditAnnotations").Index(i).Child("valueExpression"), annotations[i], c.declared)
	}
	p := c.policy
	p.validations = spec.Validations
	p.checks = p.cel.CompileCondition(checks, c.declared, environment.StoredExpressions)
	p.messages = p.cel.CompileCondition(messages, forMessages, environment.StoredExpressions)
	p.annotations = p.cel.CompileCondition(annotations, c.declared, environment.StoredExpressions)
}

func (c *compiler) compileMutations(spec *registrationv1.MutatingAdmissionPolicySpec) {
	p := c.policy
	if len(spec.Mutations) == 0 {
		c.add(field.Required(specPath.Child("mutations"), ""))
	}
	if spec.ReinvocationPolicy != "" {
		c.add(oneOf(specPath.Child("reinvocationPolicy"), &spec.ReinvocationPolicy, registrationv1.NeverReinvocationPolicy, registrationv1.IfNeededReinvocationPolicy)...)
	}
	p.reinvoked = spec.ReinvocationPolicy == registrationv1.IfNeededReinvocationPolicy
	declared := c.declared
	declared.HasPatchTypes = true
	compile := func(path *field.Path, e admissioncel.ExpressionAccessor) admissioncel.MutatingEvaluator {
		c.check(path.Child("expression"), e, declared)
		return p.cel.CompileMutatingEvaluator(e, declared, environment.StoredExpressions)
	}
	for i, m := range spec.Mutations {
		switch path := specPath.Child("mutations").Index(i); {
		case m.PatchType == registrationv1.PatchTypeJSONPatch && m.JSONPatch != nil && m.ApplyConfiguration == nil:
			evaluator := compile(path.Child("jsonPatch"), &patch.JSONPatchCondition{Expression: m.JSONPatch.Expression})
			p.patchers = append(p.patchers, patch.NewJSONPatcher(evaluator))
		case m.PatchType == registrationv1.PatchTypeApplyConfiguration && m.ApplyConfiguration != nil && m.JSONPatch == nil:
			evaluator := compile(path.Child("applyConfiguration"), &patch.ApplyConfigurationCondition{Expression: m.ApplyConfiguration.Expression})
			p.patchers = append(p.patchers, patch.NewApplyConfigurationPatcher(evaluator))
		default:
			c.add(field.Invalid(path.Child("patchType"), string(m.PatchType), "must be JSONPatch with only jsonPatch, or ApplyConfiguration with only applyConfiguration"))
		}
	}
}
