package autogen

import (
	"regexp"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
)

// Variant is a CEL policy's copy for the controllers that have their Pod
// template in one place.
type Variant struct {
	// Key names the variant in the policy's status.
	Key string
	// Prefix starts the name of its rule.
	Prefix string
	// Template is the path of the Pod template, such as spec.template.
	Template string
	// Targets are in the order of group and resource.
	Targets []Target
	// View is how the policy's expressions see one of the targets.
	View *PodView
}

// Target is a Pod controller, as status shows it.
type Target struct {
	Group    string `json:"group"`
	Version  string `json:"version"`
	Resource string `json:"resource"`
	Kind     string `json:"kind"`
}

var celVariants = []Variant{
	{"defaults", Prefix, "spec.template", []Target{
		{"apps", "v1", "daemonsets", "DaemonSet"},
		{"apps", "v1", "deployments", "Deployment"},
		{"apps", "v1", "replicasets", "ReplicaSet"},
		{"apps", "v1", "statefulsets", "StatefulSet"},
		{"batch", "v1", "jobs", "Job"},
	}, &inSpec.pod},
	{"cronjobs", Prefix + "cronjob-", "spec.jobTemplate.spec.template", []Target{{"batch", "v1", "cronjobs", "CronJob"}}, &inJobTemplate.pod},
}

// Variants returns the copies of a CEL policy, if it is for Pods and nothing
// else. controllers names their resources, or is nil for all.
func Variants(in *registrationv1.MatchResources, controllers []string) (variants []Variant) {
	if !onlyPods(in) {
		return nil
	}
	for _, v := range celVariants {
		v.Targets = slices.DeleteFunc(slices.Clone(v.Targets), func(t Target) bool {
			return controllers != nil && !slices.Contains(controllers, t.Resource)
		})
		if len(v.Targets) > 0 {
			variants = append(variants, v)
		}
	}
	return variants
}

func onlyPods(in *registrationv1.MatchResources) bool {
	if in == nil || len(in.ResourceRules) != 1 || len(in.ExcludeResourceRules) > 0 ||
		in.ObjectSelector != nil && len(in.ObjectSelector.MatchLabels)+len(in.ObjectSelector.MatchExpressions) > 0 {
		return false
	}
	rule := &in.ResourceRules[0]
	return len(rule.ResourceNames) == 0 && slices.Equal(rule.APIGroups, []string{""}) &&
		slices.Equal(rule.APIVersions, []string{"v1"}) && slices.Equal(rule.Resources, []string{"pods"})
}

// Constraints returns the match constraints for the variant's controllers, given
// the policy's constraints for Pods.
func (v Variant) Constraints(pods *registrationv1.MatchResources) *registrationv1.MatchResources {
	out := &registrationv1.MatchResources{NamespaceSelector: pods.NamespaceSelector}
	for i, t := range v.Targets {
		if i == 0 || t.Group != v.Targets[i-1].Group {
			var rule registrationv1.NamedRuleWithOperations
			rule.Operations, rule.APIGroups, rule.APIVersions = pods.ResourceRules[0].Operations, []string{t.Group}, []string{t.Version}
			out.ResourceRules = append(out.ResourceRules, rule)
		}
		rule := &out.ResourceRules[len(out.ResourceRules)-1]
		rule.Resources = append(rule.Resources, t.Resource)
	}
	return out
}

var podField = regexp.MustCompile(`\b(object|oldObject)\.(metadata\.namespace|metadata|spec)\b`)

// Rewrite replaces object.spec and object.metadata in a text with the same fields
// of the Pod template, for display in status and in fixed messages. It leaves
// metadata.namespace alone, since a template has none.
func (v Variant) Rewrite(text string) string {
	return podField.ReplaceAllStringFunc(text, func(found string) string {
		parts := podField.FindStringSubmatch(found)
		if parts[2] == "metadata.namespace" {
			return found
		}
		return parts[1] + "." + v.Template + "." + parts[2]
	})
}
