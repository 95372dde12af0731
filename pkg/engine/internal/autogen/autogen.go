// Package autogen copies rules that were written for Pods, so that they also apply
// to the Pod templates of controllers such as Deployments.
//
// Rules copies the rules of a classic policy, and Variants those of a CEL policy.
// Rewriting an expression's text cannot catch every way to name a field, so each
// copy also has a view, which shows it the controller with the Pod's fields where
// it expects them.
package autogen

import (
	"encoding/json"
	"slices"
	"strings"

	"sluice.dev/sluice/internal/glob"
	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/match"
)

const (
	// Annotation narrows or widens the controllers that rules are copied for.
	Annotation = "pod-policies.kyverno.io/autogen-controllers"
	// Prefix starts the name of every copy.
	Prefix = "autogen-"
)

// controllers maps each built-in controller to its full kind.
var controllers = map[string]string{
	"CronJob":               "batch/v1/CronJob",
	"DaemonSet":             "apps/v1/DaemonSet",
	"Deployment":            "apps/v1/Deployment",
	"Job":                   "batch/v1/Job",
	"ReplicaSet":            "apps/v1/ReplicaSet",
	"ReplicationController": "v1/ReplicationController",
	"StatefulSet":           "apps/v1/StatefulSet",
}

// Copy is a rule for Pods, rewritten for controllers.
type Copy struct {
	Rule kyvernov1.Rule
	// Of is the index of the original among the policy's rules.
	Of int
	// View is how the copy's expressions are to see a controller.
	View *MergedView
}

// Rules returns the copies for a policy, in the order of evaluation.
func Rules(rules []kyvernov1.Rule, annotations map[string]string) ([]Copy, error) {
	if slices.ContainsFunc(rules, disablesAutogen) || !slices.ContainsFunc(rules, namesWorkload) {
		return nil, nil
	}
	variants := variantsFor(annotations)
	var copies []Copy
	for i := range rules {
		if !copyable(&rules[i]) {
			continue
		}
		for _, v := range variants {
			rule, view, err := v.copy(&rules[i])
			if err != nil {
				return nil, err
			}
			copies = append(copies, Copy{rule, i, view})
		}
	}
	return copies, nil
}

// disablesAutogen reports whether a rule turns autogen off for its whole policy.
// That is so if it generates, if it selects Pods by something that their
// controllers do not share, such as a name or labels, or if it has a JSON patch,
// whose paths would be wrong for a controller.
func disablesAutogen(rule kyvernov1.Rule) bool {
	if rule.Generate != nil || rule.Mutate != nil && (rule.Mutate.PatchesJSON6902 != "" || hasJSONPatch(rule.Mutate.ForEach)) {
		return true
	}
	return slices.ContainsFunc(filters(&rule.Match, rule.Exclude), func(f *kyvernov1.ResourceDescription) bool {
		return f.Name != "" || len(f.Names) > 0 || f.Selector != nil || len(f.Annotations) > 0 || len(f.Kinds) > 1 && namesPods(f)
	})
}

func hasJSONPatch(entries []kyvernov1.ForEachMutation) bool {
	return slices.ContainsFunc(entries, func(entry kyvernov1.ForEachMutation) bool {
		var inner []kyvernov1.ForEachMutation
		return entry.PatchesJSON6902 != "" || entry.ForEach != nil && json.Unmarshal(entry.ForEach.Raw, &inner) == nil && hasJSONPatch(inner)
	})
}

func namesWorkload(rule kyvernov1.Rule) bool {
	return slices.ContainsFunc(filters(&rule.Match, rule.Exclude), func(f *kyvernov1.ResourceDescription) bool {
		return slices.ContainsFunc(f.Kinds, func(kind string) bool { return kind == "Pod" || controllers[kind] != "" })
	})
}

func copyable(rule *kyvernov1.Rule) bool {
	// A rule with targets patches other objects, and would do so once more for each controller.
	if strings.HasPrefix(rule.Name, Prefix) || rule.Mutate != nil && len(rule.Mutate.Targets) > 0 {
		return false
	}
	// A signature is of one object, and says nothing of a controller or of its Pods.
	if rule.Validate != nil && rule.Validate.Manifests != nil {
		return false
	}
	excluded := filters(rule.Exclude)
	excludesKinds := slices.ContainsFunc(excluded, func(f *kyvernov1.ResourceDescription) bool { return len(f.Kinds) > 0 })
	return slices.ContainsFunc(filters(&rule.Match), selectsPods) && (!excludesKinds || slices.ContainsFunc(excluded, namesPods))
}

// namesPods reports whether a filter lists Pods or one of their subresources.
func namesPods(f *kyvernov1.ResourceDescription) bool {
	return slices.ContainsFunc(f.Kinds, func(kind string) bool { return match.ParseKind(kind).Kind == "Pod" })
}

// selectsPods reports whether a filter lists Pods themselves. A subresource such as
// Pod/exec has no counterpart in a controller.
func selectsPods(f *kyvernov1.ResourceDescription) bool {
	return slices.ContainsFunc(f.Kinds, func(kind string) bool {
		selector := match.ParseKind(kind)
		return selector.Kind == "Pod" && glob.Match(selector.Subresource, "")
	})
}

// filters returns the filters that are in force in each block, for editing.
func filters(blocks ...*kyvernov1.MatchResources) (all []*kyvernov1.ResourceDescription) {
	for _, block := range blocks {
		if block == nil {
			continue
		}
		if len(block.Any)+len(block.All) == 0 {
			all = append(all, &block.Resources)
		}
		for _, list := range [][]kyvernov1.ResourceFilter{block.Any, block.All} {
			for i := range list {
				all = append(all, &list[i].Resources)
			}
		}
	}
	return all
}
