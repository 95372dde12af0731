package classic

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/autogen"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/classic/generate"
	"sluice.dev/sluice/pkg/engine/internal/classic/mutate"
	"sluice.dev/sluice/pkg/engine/internal/classic/submission"
	"sluice.dev/sluice/pkg/engine/internal/classic/validate"
	"sluice.dev/sluice/pkg/engine/internal/classic/verifyimages"
	"sluice.dev/sluice/pkg/engine/internal/compiled"
	"sluice.dev/sluice/pkg/engine/internal/lookup"
	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/model"
)

// The operations that a rule is sent when its filters list none.
var (
	writeOperations = []admissionv1.Operation{admissionv1.Create, admissionv1.Update}
	bodyOperations  = []admissionv1.Operation{admissionv1.Create, admissionv1.Update, admissionv1.Connect}
)

// compilePolicy fills in a program. With salvage, a
// rule that has a fault is replaced by one that reports it.
func compilePolicy(b *build.Builder, policy *unstructured.Unstructured, program *compiled.Program, salvage bool) {
	path := field.NewPath("spec")
	raw, err := json.Marshal(policy.Object["spec"])
	if err != nil {
		b.Invalid(path, "%v", err)
		return
	}
	spec := build.Decode[kyvernov1.Spec](b, raw, path)
	if program.Key.Kind == "Policy" {
		program.Key.Namespace = cmp.Or(program.Key.Namespace, metav1.NamespaceDefault)
	}
	webhook := ptr.Deref(spec.WebhookConfiguration, kyvernov1.WebhookConfiguration{})
	program.Admission = ptr.Deref(spec.Admission, true)
	program.Background = ptr.Deref(spec.Background, true)
	program.FailOpen = cmp.Or(webhook.FailurePolicy, spec.FailurePolicy) == kyvernov1.Ignore
	program.TimeoutSeconds = ptr.Deref(cmp.Or(webhook.TimeoutSeconds, spec.WebhookTimeoutSeconds), 0)
	program.EmitWarning = ptr.Deref(spec.EmitWarning, false)
	program.ApplyOne = spec.ApplyRules == kyvernov1.ApplyOne
	var conditionReads [][]string
	if len(webhook.MatchConditions) > 0 {
		conditions := validate.CompileMatchConditions(b, webhook.MatchConditions, program.Key.Namespace != "", path.Child("webhookConfiguration", "matchConditions"))
		program.Conditions, program.MatchConditions, program.OwnWebhook = conditions, conditions.ForServer, true
		conditionReads = conditions.WithheldReads
		program.ConditionReads = conditions.Reads
	}
	if spec.GenerateExistingOnPolicyUpdate != nil {
		b.Add(field.Forbidden(path.Child("generateExistingOnPolicyUpdate"), "remove the deprecated field and use generate.generateExisting instead"))
	}

	submission.CheckPolicy(b, policy, &spec)

	rules := make([]*policyRule, len(spec.Rules))
	// faults holds the first fault of each rule that has one.
	faults := make([]*field.Error, len(spec.Rules))
	sharedFault := salvageSettings(program, b.Errors)
	counts := map[model.RuleType]int64{}
	for i := range spec.Rules {
		in, at := &spec.Rules[i], path.Child("rules").Index(i)
		switch {
		case in.Name == "":
			b.Add(field.Required(at.Child("name"), "a rule needs a name"))
		case slices.ContainsFunc(rules[:i], func(r *policyRule) bool { return r.Name == in.Name }):
			b.Invalid(at.Child("name"), "Duplicate rule name: '%s'", in.Name)
		}
		before := len(b.Errors)
		rules[i] = compileRule(b, program.Key, &spec, in, at)
		faults[i] = cmp.Or(faultWithin(b.Errors, at), firstOf(b.Errors[before:]), sharedFault)
		if salvage && faults[i] != nil {
			rules[i] = brokenRule(&spec, in, rules[i], faults[i])
		}
		counts[rules[i].Type]++
	}
	if len(b.Errors) > 0 && !salvage {
		return // the copies would only repeat the faults
	}
	copies, status := compileCopies(b, policy, program, &spec, faults, path.Child("rules"))
	program.AdmissionOnly = !onlyAdmissionRulesFail(&spec, b.Errors)
	if len(copies) > 0 {
		// Older releases of Kyverno wrote their copies into the spec.
		rules = slices.DeleteFunc(rules, func(r *policyRule) bool { return strings.HasPrefix(r.Name, autogen.Prefix) })
	}
	for _, rule := range append(rules, copies...) {
		rule.Reads.Include(conditionReads)
		rule.Logic = logicOf(policy, rule.WrittenName)
		program.Rules = append(program.Rules, rule.finish())
	}
	program.Status = map[string]any{
		"autogen": status,
		"rulecount": map[string]any{
			"validate": counts[model.Validate], "mutate": counts[model.Mutate] + counts[model.MutateExisting],
			"generate": counts[model.Generate], "verifyimages": counts[model.VerifyImages],
		},
		"validatingadmissionpolicy": map[string]any{"generated": false, "message": ""},
	}
}

// compileCopies returns the rules for Pod controllers, and status.autogen. A copy
// is broken if it has a fault, or if faults holds one for its original.
func compileCopies(b *build.Builder, policy *unstructured.Unstructured, program *compiled.Program, spec *kyvernov1.Spec, faults []*field.Error, path *field.Path) (rules []*policyRule, status json.RawMessage) {
	copies, err := autogen.Rules(spec.Rules, policy.GetAnnotations())
	var written kyvernov1.AutogenStatus
	for _, c := range copies {
		// A copy has its original's warnings, so only its faults are kept.
		own := build.Builder{Mocked: b.Mocked}
		rule := compileRule(&own, program.Key, spec, &c.Rule, path.Index(c.Of))
		for _, fault := range own.Errors {
			fault.Detail += " (in " + rule.Name + ", the copy for Pod controllers)"
			b.Add(fault)
		}
		if fault := cmp.Or(faults[c.Of], firstOf(own.Errors)); fault != nil {
			rule = brokenRule(spec, &c.Rule, rule, fault)
		}
		rule.WrittenName = spec.Rules[c.Of].Name
		affected := func(use build.Use) bool { return slices.ContainsFunc(use.Reads, c.View.Affects) }
		if slices.ContainsFunc(own.Uses, affected) || c.Rule.Validate != nil && c.Rule.Validate.CEL != nil {
			rule.View = c.View
		}
		rules, written.Rules = append(rules, rule), append(written.Rules, c.Rule)
	}
	if err == nil {
		status, err = json.Marshal(written)
	}
	if err != nil {
		b.Invalid(path, "cannot copy the rules for Pod controllers: %v", err)
	}
	return rules, status
}

func compileRule(b *build.Builder, key model.Key, spec *kyvernov1.Spec, in *kyvernov1.Rule, path *field.Path) *policyRule {
	b.Uses, b.Lookups, b.Variables = nil, nil, nil
	matcher := match.Compile(b, &in.Match, in.Exclude, path)
	rule := &policyRule{
		context:       lookup.Compile(b, in.Context, path.Child("context")),
		preconditions: b.Conditions(in.Preconditions, path.Child("preconditions")),
	}
	rule.Name, rule.WrittenName = in.Name, in.Name
	rule.Match, rule.OnDelete = matcher, matcher.Lists(admissionv1.Delete)
	rule.SkipOwn = ptr.Deref(in.SkipBackgroundRequests, true)
	if len(in.ReportProperties) > 0 {
		rule.RawProperties = in.ReportProperties
		rule.Properties = b.Template(value.FromStringMap(in.ReportProperties), "", path.Child("reportProperties"))
	}
	if len(in.ImageExtractors) > 0 && len(in.VerifyImages) == 0 {
		b.Invalid(path.Child("imageExtractors"), "only a verifyImages rule can have imageExtractors")
	}
	rule.Subscriptions = matcher.Subscriptions(compileBody(b, key.Namespace, spec, in, rule, path))
	submission.CheckRule(b, key.Namespace, spec, in, path)
	rule.Reads = readsOf(b.Uses, matcher)
	if rule.Reads.Roles {
		b.Lookup("roles")
	}
	rule.Lookups = b.Lookups
	if rule.validate != nil && allowsExisting(spec, in, rule, matcher, b.Uses, path) {
		rule.ViolatedBefore = rule.violatedBefore
	}
	describeBackground(rule, in, matcher)
	if rule.Type == model.Generate {
		rule.DecidedByTrigger = decidedByTrigger(spec, matcher, b.Uses, path.Child("preconditions"))
	}
	return rule
}

// compileBody returns the operations on which the body can have an effect.
func compileBody(b *build.Builder, namespace string, spec *kyvernov1.Spec, in *kyvernov1.Rule, rule *policyRule, path *field.Path) []admissionv1.Operation {
	switch bodies := build.Count(in.Validate != nil, in.Mutate != nil, in.Generate != nil, len(in.VerifyImages) > 0); {
	case bodies == 0:
		b.Invalid(path, "No operation defined in the rule '%s'.(supported operations: mutate,validate,generate,verifyImages)", in.Name)
	case bodies > 1:
		b.Invalid(path, "Multiple operations defined in the rule '%s', only one operation (mutate,validate,generate,verifyImages) is allowed per rule", in.Name)
	case in.Validate != nil:
		rule.Type, rule.validate = model.Validate, validate.Compile(b, in, path)
		rule.Validator = rule.validate
		if body, partial := rule.validate.(podSecurityBody); partial {
			rule.Validator = partlyExcepted{rule, body}
		}
		rule.RawMessage = strings.TrimSpace(in.Validate.Message)
		rule.Action = validate.CompileAction(b, spec, in.Validate, path.Child("validate"))
		return operationsOf(in.Validate)
	case in.Mutate != nil && len(in.Mutate.Targets) > 0:
		rule.Type, rule.Existing = model.MutateExisting, mutate.CompileExisting(b, in, path)
		rule.Backfill = ptr.Deref(in.Mutate.MutateExistingOnPolicyUpdate, spec.MutateExistingOnPolicyUpdate)
		return bodyOperations
	case in.Mutate != nil:
		rule.Type, rule.Mutator = model.Mutate, mutate.Compile(b, in, path)
		return writeOperations
	case in.Generate != nil:
		rule.Type, rule.Generator = model.Generate, generate.Compile(b, in.Generate, path.Child("generate"))
		rule.Synchronize, rule.Orphan = in.Generate.Synchronize, in.Generate.OrphanDownstreamOnPolicyDelete
		rule.ServerSideApply, rule.Identity = spec.UseServerSideApply, downstreamIdentity(in.Generate.GeneratePattern)
		rule.Backfill = ptr.Deref(in.Generate.GenerateExisting, spec.GenerateExisting)
		rule.Generates = generate.Kinds(in.Generate)
		if rule.Synchronize {
			return compiled.AllOperations
		}
		return bodyOperations
	default:
		rule.Type, rule.Action = model.VerifyImages, imageAction(b, spec, in)
		rule.images = &imageRule{rule: rule, body: verifyimages.Compile(b, namespace, in, rule.Action.MayEnforce(), path)}
		rule.images.recordInputs(b.Uses, path)
		rule.Mutator, rule.Validator = rule.images, rule.images
		return writeOperations
	}
	return nil
}

// imageAction says where a verifyImages rule denies requests.
func imageAction(b *build.Builder, spec *kyvernov1.Spec, in *kyvernov1.Rule) validate.Action {
	action := verifyimages.FailureAction(in.VerifyImages)
	if action != "" && action != kyvernov1.Audit {
		action = kyvernov1.Enforce // a misspelling is reported with its entry
	}
	return validate.CompileAction(b, spec, &kyvernov1.Validation{FailureAction: action}, nil)
}

// operationsOf returns the operations on which a validate rule can have a result.
func operationsOf(in *kyvernov1.Validation) []admissionv1.Operation {
	if in.Pattern != nil || in.AnyPattern != nil || in.PodSecurity != nil {
		return bodyOperations
	}
	if in.Manifests != nil {
		return writeOperations
	}
	return compiled.AllOperations
}

// downstreamIdentity is stored in inventories, so what it covers must not change.
func downstreamIdentity(in kyvernov1.GeneratePattern) string {
	return compiled.Digest([]any{in.APIVersion, in.Kind, in.Namespace, in.Name, in.Clone, in.CloneList})
}
