package pass

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"sluice.dev/sluice/pkg/engine"
)

// This file says what may be deleted. It reads no inventory, and asks neither the
// engine nor the code under test.

var (
	classicPolicy    = engine.Key{Kind: "ClusterPolicy", Name: "classic"}
	generatingPolicy = engine.Key{Kind: "GeneratingPolicy", Name: "generating"}
	bothPolicies     = []engine.Key{classicPolicy, generatingPolicy}
)

// ruleID names a rule. That of a GeneratingPolicy is called generate.
type ruleID struct {
	policy engine.Key
	name   string
}

var allRules = []ruleID{{classicPolicy, "one"}, {classicPolicy, "two"}, {generatingPolicy, "generate"}}

// modelRule renders, for each trigger that is labelled as active, an object whose
// name is the prefix and the trigger's target.
type modelRule struct {
	prefix              string
	synchronize, orphan bool
}

func (r modelRule) nameFor(trigger *unstructured.Unstructured) string {
	target, _, _ := unstructured.NestedString(trigger.Object, "data", "target")
	return r.prefix + target
}

func (r modelRule) prunesOnRemoval() bool { return r.synchronize && !r.orphan }

// owner is a rule and a trigger.
type owner struct {
	rule    ruleID
	trigger types.UID
}

// labelledOwner returns the owner that an object's labels name, or the zero owner.
func labelledOwner(object *unstructured.Unstructured) owner {
	label := func(name string) string { return object.GetLabels()["generate.kyverno.io/"+name] }
	for _, id := range allRules {
		if label("policy-name") == id.policy.Name && (id.policy == generatingPolicy || label("rule-name") == id.name) {
			return owner{id, types.UID(label("trigger-uid"))}
		}
	}
	return owner{}
}

// claim says that an owner has been through a whole pass that rendered an object, and renders it still.
type claim struct {
	owner
	name   string
	object types.UID
}

type model struct {
	rules map[ruleID]modelRule
	// removed holds what each rule last said, and predecessors what it said in a
	// deleted policy whose removal may be unfinished.
	removed, predecessors map[ruleID]modelRule
	triggers              map[string]*unstructured.Unstructured

	// made holds the objects that Sluice created.
	made sets.Set[types.UID]
	// adoptable holds the users' objects that had the labels of an owner which renders their very name.
	adoptable sets.Set[types.UID]
	// copiedOwner holds whom the labels of a user's object named at first, and named the owners that have rendered each name.
	copiedOwner map[types.UID]owner
	named       map[string]sets.Set[owner]
	claims      sets.Set[claim]
	// faulted holds the names for which a call has failed, so that a deletion may be unfinished.
	faulted sets.Set[string]
}

func newModel() model {
	return model{
		rules:        map[ruleID]modelRule{},
		removed:      map[ruleID]modelRule{},
		predecessors: map[ruleID]modelRule{},
		triggers:     map[string]*unstructured.Unstructured{},
		made:         sets.New[types.UID](),
		adoptable:    sets.New[types.UID](),
		copiedOwner:  map[types.UID]owner{},
		named:        map[string]sets.Set[owner]{},
		claims:       sets.New[claim](),
		faulted:      sets.New[string](),
	}
}

// renderers returns the owners that render a name now.
func (m *model) renderers(name string) []owner {
	var owners []owner
	for id, rule := range m.rules {
		for _, trigger := range m.triggers {
			if trigger.GetLabels()["active"] == "yes" && rule.nameFor(trigger) == name {
				owners = append(owners, owner{id, trigger.GetUID()})
			}
		}
	}
	return owners
}

// dropStaleClaims follows each change of a trigger or a rule.
func (m *model) dropStaleClaims() {
	maps.DeleteFunc(m.claims, func(c claim, _ sets.Empty) bool { return !slices.Contains(m.renderers(c.name), c.owner) })
}

// claim notes that an owner's pass has succeeded. Only a synchronizing classic rule
// takes over an object that is labelled neither for itself nor for another claimant.
func (m *model) claim(o owner, object *unstructured.Unstructured) {
	name, uid, labelled := object.GetName(), object.GetUID(), labelledOwner(object)
	takesOver := o.rule.policy == classicPolicy && m.rules[o.rule].synchronize
	if slices.Contains(m.renderers(name), o) && (takesOver || labelled == o || m.claims.Has(claim{labelled, name, uid})) {
		m.claims.Insert(claim{o, name, uid})
	}
}

// objection says why a rule must not delete an object, or is empty if it may.
func (m *model) objection(by ruleID, object *unstructured.Unstructured) string {
	if !m.made.Has(object.GetUID()) && !m.adoptable.Has(object.GetUID()) {
		return "Sluice neither made nor adopted it"
	}
	for c := range m.claims {
		if c.object == object.GetUID() {
			return fmt.Sprintf("%v still renders it", c.owner)
		}
	}
	rule, exists := m.rules[by]
	last := m.removed[by]
	switch {
	case exists && rule.synchronize, m.predecessors[by].prunesOnRemoval():
		return ""
	case !exists && (last.prunesOnRemoval() || last.synchronize && m.faulted.Has(object.GetName())):
		return ""
	}
	return "the rule leaves its objects behind"
}

// manifest returns a policy in YAML, or "" if it has no rules.
func (m *model) manifest(policy engine.Key) string {
	var rules []string
	for _, id := range allRules {
		rule, exists := m.rules[id]
		switch {
		case !exists || id.policy != policy:
		case policy == generatingPolicy:
			return fmt.Sprintf(generatingManifest, rule.synchronize, rule.orphan, rule.prefix)
		default:
			rules = append(rules, fmt.Sprintf(classicRuleManifest, id.name, rule.synchronize, rule.orphan, rule.prefix))
		}
	}
	if len(rules) == 0 {
		return ""
	}
	return fmt.Sprintf(classicManifest, strings.Join(rules, ", "))
}

const (
	classicManifest     = `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: classic}, spec: {rules: [%s]}}`
	classicRuleManifest = `{name: %s, match: {any: [{resources: {kinds: [ConfigMap], selector: {matchLabels: {active: "yes"}}}}]},
  generate: {synchronize: %t, orphanDownstreamOnPolicyDelete: %t, apiVersion: v1, kind: ConfigMap, namespace: out,
    name: "%s{{request.object.data.target}}", data: {data: {from: rule}}}}`
	generatingManifest = `{apiVersion: policies.kyverno.io/v1, kind: GeneratingPolicy, metadata: {name: generating}, spec: {
  evaluation: {synchronize: {enabled: %t}, orphanDownstreamOnPolicyDelete: {enabled: %t}},
  matchConstraints: {objectSelector: {matchLabels: {active: "yes"}},
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}]},
  generate: [{expression: 'generator.Apply("out", [{"apiVersion": dyn("v1"), "kind": dyn("ConfigMap"),
    "metadata": dyn({"name": "%s" + object.data.target}), "data": dyn({"from": "rule"})}])'}]}}`
)
