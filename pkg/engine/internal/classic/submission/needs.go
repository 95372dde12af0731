package submission

import (
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/classic/generate"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/lookup"
	"sluice.dev/sluice/pkg/engine/internal/match"
	"sluice.dev/sluice/pkg/engine/internal/rights"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// CompiledRule is what compiling has found out about a rule, or about a copy of
// it for Pod controllers.
type CompiledRule struct {
	WrittenName   string
	Subscriptions []match.Subscription
	Lookups       []string
	// Mutates says that the rule patches objects as they are admitted.
	Mutates bool
}

// Needs returns all that a Policy, which compiles to these rules, may do.
func Needs(spec *kyvernov1.Spec, compiled []CompiledRule) (needs []rights.Need) {
	if webhook := spec.WebhookConfiguration; webhook != nil {
		for i, condition := range webhook.MatchConditions {
			if strings.Contains(condition.Expression, "authorizer") {
				needs = append(needs, rights.OfLookup(specPath.Child("webhookConfiguration", "matchConditions").Index(i), "authorizer")...)
			}
		}
	}
	for i := range spec.Rules {
		rule, path := &spec.Rules[i], rulePath(i)
		for _, c := range compiled {
			if c.WrittenName == rule.Name {
				needs = append(needs, c.needs(path, func(s match.Subscription) *field.Path { return kindPath(rule, s, path) })...)
			}
		}
		needs = append(needs, ruleNeeds(spec, rule, path)...)
	}
	return needs
}

// needs returns the needs that follow from what the rule matches and looks up, in
// either policy language. where returns the field to blame for a subscription.
func (c CompiledRule) needs(path *field.Path, where func(match.Subscription) *field.Path) (needs []rights.Need) {
	for _, s := range c.Subscriptions {
		needs = append(needs, rights.OfMatch(where(s), s, c.Mutates)...)
	}
	for _, name := range c.Lookups {
		needs = append(needs, rights.OfLookup(path, name)...)
	}
	return needs
}

// kindPath returns the field that names a subscription's kind. A Pod controller has none of its own.
func kindPath(rule *kyvernov1.Rule, s match.Subscription, path *field.Path) *field.Path {
	for _, f := range filtersOf(&rule.Match, path.Child("match")) {
		if i := slices.IndexFunc(f.Resources.Kinds, func(kind string) bool { return match.ParseKind(kind) == s.KindSelector }); i >= 0 {
			return f.kindsPath().Index(i)
		}
	}
	return path.Child("match")
}

func ruleNeeds(spec *kyvernov1.Spec, rule *kyvernov1.Rule, path *field.Path) (needs []rights.Need) {
	for _, f := range append(filtersOf(&rule.Match, path.Child("match")), filtersOf(rule.Exclude, path.Child("exclude"))...) {
		for i, role := range f.Roles {
			namespace, _, _ := strings.Cut(role, ":")
			needs = append(needs, rights.OfRoles(f.path.Child("roles").Index(i), namespace))
		}
	}
	needs = append(needs, contextNeeds(asJSON(rule), path)...)
	needs = append(needs, secretNeeds(rule, path)...)
	if in := rule.Validate; in != nil && in.CEL != nil && in.CEL.ParamKind != nil && in.CEL.ParamRef != nil {
		kind := rights.KindOf(in.CEL.ParamKind.APIVersion, in.CEL.ParamKind.Kind)
		needs = append(needs, rights.OfRead(path.Child("validate", "cel", "paramKind"), kind, in.CEL.ParamRef.Name))
	}
	if rule.Mutate != nil {
		for i, target := range rule.Mutate.Targets {
			kind := rights.KindOf(target.APIVersion, target.Kind)
			needs = append(needs, rights.OfTarget(path.Child("mutate", "targets").Index(i), kind, rights.NameOf(target.Name), false)...)
		}
	}
	if in := rule.Generate; in != nil {
		generation := rights.Generation{Updates: in.Synchronize, Deletes: in.Synchronize, ServerSideApply: spec.UseServerSideApply}
		for _, d := range downstreamsOf(in, path.Child("generate")) {
			needs = append(needs, d.needs(generation)...)
		}
	}
	return needs
}

// contextNeeds finds the context entries of a rule, and of the loops and targets within it.
func contextNeeds(v value.Value, path *field.Path) (needs []rights.Need) {
	for i, entry := range v.At("context").Items() {
		at := path.Child("context").Index(i)
		if in := entry.At("configMap"); !in.IsNull() {
			needs = append(needs, rights.OfRead(at.Child("configMap"), rights.KindOf("v1", "ConfigMap"), in.At("name").Str()))
		}
		if in := entry.At("globalReference"); !in.IsNull() {
			name, _, _ := strings.Cut(rights.NameOf(in.At("name").Str()), ".")
			needs = append(needs, rights.OfEntry(at.Child("globalReference"), name))
		}
		if in := entry.At("imageRegistry", "imageRegistryCredentials"); !in.IsNull() {
			needs = append(needs, pullSecretNeeds(eval.Texts(in.At("secrets")), at.Child("imageRegistry", "imageRegistryCredentials"))...)
		}
		// A call to a service has no path, and is refused when it runs.
		if in := entry.At("apiCall"); in.At("urlPath").Str() != "" {
			needs = append(needs, callNeed(in.At("method").Str(), in.At("urlPath").Str(), at.Child("apiCall", "urlPath")))
		}
	}
	for _, key := range []string{"validate", "mutate", "generate"} {
		if body, found := v.Get(key); found {
			needs = append(needs, contextNeeds(body, path.Child(key))...)
		}
	}
	for _, key := range []string{"foreach", "targets"} {
		for i, item := range v.At(key).Items() {
			needs = append(needs, contextNeeds(item, path.Child(key).Index(i))...)
		}
	}
	return needs
}

// callNeed returns the need of an apiCall. It can trust the path as written,
// because a check at evaluation keeps variables from leading the call elsewhere.
func callNeed(method, urlPath string, at *field.Path) rights.Need {
	written, known := lookup.WrittenPath(urlPath)
	kind := match.KindSelector{Group: written.Resource.Group, Resource: written.Resource.Resource, Subresource: written.Subresource}
	if !known {
		kind = rights.Anything
	}
	need := rights.OfRead(at, kind, written.Name)
	switch {
	case method == http.MethodPost:
		need.Verbs = []string{"create"}
	case written.Subresource == "" && (!known || strings.Contains(written.Name, lookup.Variable)): // the name may turn out empty
		need.Verbs = []string{"get", "list"}
	}
	return need
}

func (d downstream) needs(generation rights.Generation) (needs []rights.Need) {
	// Sluice labels the source of a clone, so cloning also needs the right to patch
	// it.
	source := func(at *field.Path, kind match.KindSelector, name string, verbs ...string) rights.Need {
		return rights.Need{Field: at, Purpose: "to clone it", Verbs: append(verbs, "patch"), Kind: kind, Name: rights.NameOf(name)}
	}
	switch {
	case d.CloneList != nil:
		for i, text := range d.CloneList.Kinds {
			at := d.path.Child("cloneList", "kinds").Index(i)
			kind := rights.KindOf(generate.SplitKind(text))
			needs = append(needs, generation.Of(at, kind, "", value.Value{}), source(at, kind, "", "list"))
		}
	case d.Clone != nil:
		kind := rights.KindOf(d.APIVersion, d.Kind)
		needs = append(needs, generation.Of(d.path, kind, d.Name, value.Value{}), source(d.path.Child("clone"), kind, d.Clone.Name, "get"))
	default:
		data := value.Object()
		if d.Data != nil {
			data = asJSON(d.Data)
		}
		// A kind within the data takes the place of the rule's.
		needs = append(needs, generation.Of(d.path, rights.KindOf(d.APIVersion, rights.Member(data, "kind", d.Kind)), d.Name, data))
	}
	return needs
}
