package classic

import (
	"encoding/json"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	kyvernov2 "sluice.dev/sluice/pkg/apis/kyverno/v2"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/classic/podsecurity"
	"sluice.dev/sluice/pkg/engine/internal/classic/submission"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/condition"
	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/internal/rights"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/model"
)

// ExceptionFrontEnd compiles the exceptions of ClusterPolicy and Policy.
type ExceptionFrontEnd struct{}

// Needs returns no rights, since these exceptions make no lookups of their own.
func (ExceptionFrontEnd) Needs(*build.Builder, *unstructured.Unstructured) []rights.Need { return nil }

// Compile compiles an exception, and reports whether it counts in scans.
func (ExceptionFrontEnd) Compile(b *build.Builder, object *unstructured.Unstructured) (_ eval.ExceptionCode, background bool) {
	exception := new(exceptionCode)
	path := field.NewPath("spec")
	raw, err := json.Marshal(object.Object["spec"])
	if err != nil {
		b.Invalid(path, "%v", err)
		return nil, false
	}
	spec := build.Decode[kyvernov2.PolicyExceptionSpec](b, raw, path)
	background = ptr.Deref(spec.Background, true)
	for i, in := range spec.Exceptions {
		if in.PolicyName == "" {
			b.Add(field.Required(path.Child("exceptions").Index(i).Child("policyName"), "An exception requires a policy name"))
		}
		policy := model.Key{Kind: kyvernov1.ClusterPolicyKind, Name: in.PolicyName}
		if namespace, name, namespaced := strings.Cut(in.PolicyName, "/"); namespaced {
			policy = model.Key{Kind: kyvernov1.PolicyKind, Namespace: namespace, Name: name}
		}
		exception.targets = append(exception.targets, exceptedRules{policy, in.RuleNames})
	}

	block := &kyvernov1.MatchResources{Any: spec.Match.Any, All: spec.Match.All}
	matcher := match.CompileException(b, block, path.Child("match"))
	submission.CheckBlock(b, block, path.Child("match"))
	if background {
		refuseUserInfo(b, spec.Match.Any, path.Child("match", "any"))
		refuseUserInfo(b, spec.Match.All, path.Child("match", "all"))
	}
	exception.match = matcher
	exception.conditions = compileExceptionConditions(b, spec.Conditions, path.Child("conditions"))
	exception.podSecurity = podsecurity.CompileExclusions(b, spec.PodSecurity, "", path.Child("podSecurity"))
	exception.reads = readsOf(b.Uses, matcher)
	return exception, background
}

func refuseUserInfo(b *build.Builder, filters []kyvernov1.ResourceFilter, path *field.Path) {
	for i := range filters {
		refuse := func(name string, entries int) {
			if entries > 0 {
				b.Add(field.Forbidden(path.Index(i).Child(name), "Usage of user info is forbidden unless spec.background is false"))
			}
		}
		refuse("roles", len(filters[i].Roles))
		refuse("clusterRoles", len(filters[i].ClusterRoles))
		refuse("subjects", len(filters[i].Subjects))
	}
}

// compileExceptionConditions makes a block each of all and any, because here all
// goes first and an empty any holds.
func compileExceptionConditions(b *build.Builder, raw *apiextensionsv1.JSON, path *field.Path) (blocks []*condition.Block) {
	if raw == nil {
		return nil
	}
	type list = []json.RawMessage
	build.Decode[struct {
		Any list `json:"any"`
		All list `json:"all"`
	}](b, raw.Raw, path)
	conditions := b.JSON(raw, path)
	for _, name := range []string{"all", "any"} {
		items := conditions.At(name).Items()
		if len(items) == 0 {
			continue
		}
		for i, item := range items {
			if operator := item.At("operator").Str(); operator == "In" || operator == "NotIn" {
				b.Invalid(path.Child(name).Index(i).Child("operator"), "an exception cannot use %[1]s: use All%[1]s or Any%[1]s", operator)
			}
		}
		only := value.Object(value.Member{Key: name, Value: conditions.At(name)})
		blocks = append(blocks, b.Conditions(&apiextensionsv1.JSON{Raw: only.AppendJSON(nil)}, path))
	}
	return blocks
}
