package engine

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"sluice.dev/sluice/internal/glob"
)

// A rule that names a kind also holds for the subresources through which the
// same change can be made. This file works out which those are for each rule.

var pods = APIResource{Kind: corev1.SchemeGroupVersion.WithKind("Pod"), Resource: corev1.SchemeGroupVersion.WithResource("pods"), Namespaced: true}

// coverSubresources fills in the rule's implied subscriptions. logic holds the JSON
// values that decide its verdict.
func (r *Rule) coverSubresources(logic []any) {
	if r.Program.JSON || r.IsBackground() {
		return
	}
	// A copy for Pod controllers is about the template, which scaling leaves alone.
	if r.code.Action.MayEnforce() && r.Name == r.WrittenName {
		r.scaling = scalingOf(logic)
	}
	for _, subscription := range r.Subscriptions {
		r.Implied = append(r.Implied, r.impliedBy(subscription)...)
	}
}

// impliedBy returns the requests on subresources that can do what those of a subscription do.
func (r *Rule) impliedBy(s Subscription) (implied []Subscription) {
	if !glob.Match(s.Subresource, "") {
		return nil
	}
	updates := slices.Contains(s.Operations, admissionv1.Update)
	if s.Selects(pods, "") && s.Scope != registrationv1.ClusterScope {
		if updates {
			implied = append(implied, podSubscription("ephemeralcontainers", admissionv1.Update))
		}
		if updates && r.Validates() {
			implied = append(implied, podSubscription("resize", admissionv1.Update))
		}
		if slices.Contains(s.Operations, admissionv1.Delete) && r.code.Action.MayEnforce() {
			implied = append(implied, podSubscription("eviction", admissionv1.Create))
		}
	}
	if updates && r.scaling.mayConcern(s.KindSelector) {
		s.Subresource, s.Operations = "scale", []admissionv1.Operation{admissionv1.Update}
		implied = append(implied, s)
	}
	return implied
}

func podSubscription(subresource string, operation admissionv1.Operation) Subscription {
	return Subscription{
		KindSelector: KindSelector{Version: "v1", Resource: "pods", Subresource: subresource},
		Operations:   []admissionv1.Operation{operation},
		Scope:        registrationv1.NamespacedScope,
	}
}

func (r *Rule) implies(subresource string) bool {
	return slices.ContainsFunc(r.Implied, func(s Subscription) bool { return s.Subresource == subresource })
}

// scaling says whether a rule's verdict can depend on an object's scale. Other rules are not
// sent scale requests, so that autoscalers do not wait for them.
type scaling struct {
	// words are those of the rule's patterns and expressions, sorted.
	words []string
	// anyChange says that the rule is about the update as such: it compares whole
	// specs, or does not look at the object at all.
	anyChange bool
}

var (
	word         = regexp.MustCompile(`\w+`)
	wholeOldSpec = regexp.MustCompile(`(?m)\boldObject\.\??spec *([^.\[\w ]|$)`)
	// objectWords are the variables and fields through which a rule looks at the object.
	objectWords = []string{"object", "oldObject", "images", "pattern", "anyPattern", "podSecurity"}
	// proseFields have no part in a verdict.
	proseFields = []string{"message", "messageExpression", "auditAnnotations"}
)

func scalingOf(values []any) scaling {
	var text strings.Builder
	writeLogic(&text, values)
	logic := text.String()
	words := word.FindAllString(logic, -1)
	slices.Sort(words)
	s := scaling{words: slices.Clone(slices.Compact(words))}
	s.anyChange = !slices.ContainsFunc(objectWords, s.names) || wholeOldSpec.MatchString(logic)
	return s
}

// writeLogic writes the keys and strings of a JSON value, one to a line.
func writeLogic(text *strings.Builder, v any) {
	switch v := v.(type) {
	case string:
		text.WriteString(v + "\n")
	case []any:
		for _, item := range v {
			writeLogic(text, item)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if !slices.Contains(proseFields, key) {
				text.WriteString(key + "\n")
				writeLogic(text, v[key])
			}
		}
	}
}

// names reports whether the rule mentions a field.
func (s scaling) names(field string) bool {
	_, found := slices.BinarySearch(s.words, field)
	return found
}

// mayConcern reports whether scaling the selected kinds can matter to the rule.
// A custom resource may keep its scale in any field of its spec.
func (s scaling) mayConcern(k KindSelector) bool {
	switch {
	case k.Kind == "Pod" || k.Resource == "pods":
		return false
	case s.anyChange || s.names("replicas"):
		return true
	}
	builtIn := slices.ContainsFunc(scalableResources, func(r APIResource) bool { return k.Selects(r, "") })
	return !builtIn && s.names("spec")
}

// scalableResources are the built-in kinds that have a scale subresource. Each keeps it in spec.replicas.
var scalableResources = []APIResource{
	scalable("", "ReplicationController"), scalable("apps", "Deployment"), scalable("apps", "ReplicaSet"), scalable("apps", "StatefulSet"),
}

func scalable(group, kind string) APIResource {
	api := corev1.SchemeGroupVersion
	api.Group = group
	return APIResource{Kind: api.WithKind(kind), Resource: api.WithResource(strings.ToLower(kind) + "s"), Namespaced: true}
}
