// Package submission validates a policy when it is created or updated. It finds
// the mistakes that compiling the policy does not.
//
// CheckPolicy and CheckRule need only the policy. They repeat what the CRD's
// schema says, because no API server checks a file that is read offline. Reviewer
// adds the checks that depend on a cluster, and CheckUpdate those that depend on
// the stored policy. Needs lists what a namespaced policy may do, which package
// rights then checks against its author's rights.
package submission

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// maxName is the longest value of a label, which names of policies and rules become.
const maxName = 63

var specPath = field.NewPath("spec")

func rulePath(i int) *field.Path { return specPath.Child("rules").Index(i) }

// CheckPolicy checks the fields outside the rules, and the rules' agreement with
// those fields.
func CheckPolicy(b *build.Builder, policy *unstructured.Unstructured, spec *kyvernov1.Spec) {
	checkObject(b, policy)
	checkWebhook(b, spec)
	checkModes(b, spec)
	checkPolicyActions(b, policy.GetKind() == kyvernov1.PolicyKind, spec)
	if policy.GroupVersionKind().Version == v2beta1 {
		for i := range spec.Rules {
			checkV2beta1(b, &spec.Rules[i], rulePath(i))
		}
	}
}

// CheckRule checks a rule whose expressions are in b.Uses. namespace is its policy's.
func CheckRule(b *build.Builder, namespace string, spec *kyvernov1.Spec, rule *kyvernov1.Rule, path *field.Path) {
	if len(rule.Name) > maxName {
		b.Add(field.TooLong(path.Child("name"), rule.Name, maxName))
	}
	checkFilters(b, namespace, spec, rule, path)
	checkWildcardKind(b, spec, rule, path)
	checkVariables(b, spec, rule, path)
	checkCEL(b, rule, path)
	warnOfSubresources(b, rule)
	if rule.Validate != nil {
		checkValidate(b, rule.Validate, path.Child("validate"))
	}
	if rule.Mutate != nil {
		checkTargets(b, namespace, rule.Mutate, path.Child("mutate"))
	}
	if rule.Generate != nil {
		checkGenerate(b, namespace, rule, path.Child("generate"))
	}
}

// asJSON returns a part of a policy in its written form. What was decoded
// encodes again, and nesting too deep to parse is reported when it is compiled.
func asJSON[T any](part T) value.Value {
	raw, _ := json.Marshal(part)
	v, _ := value.Parse(string(raw))
	return v
}

// walk visits v and all within it. key is empty for v itself and for the items of lists.
func walk(key string, v value.Value, path *field.Path, visit func(key string, v value.Value, path *field.Path)) {
	visit(key, v, path)
	for _, m := range v.Members() {
		walk(m.Key, m.Value, path.Child(m.Key), visit)
	}
	for i, item := range v.Items() {
		walk("", item, path.Index(i), visit)
	}
}
