package check

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTranslate(t *testing.T) {
	for name, c := range map[string]struct {
		data map[string]string
		want Settings
	}{
		"absent keys cancel Sluice's defaults": {
			want: Settings{Flags: []string{"--resource-filters=", "--exclude-groups=", "--webhook-exempt-namespaces="}, Notes: []Note{}},
		},
		"every key that has a flag": {
			data: map[string]string{
				"resourceFilters": "events: [Event,*,*]\n[*/*,ci,*]", "excludeGroups": "system:nodes, !ops,", "excludeUsernames": `a"b`,
				"excludeRoles": "ci:runner", "excludeClusterRoles": "admin", "defaultRegistry": "mirror.test/hub",
				"enableDefaultRegistryMutation": "true", "generateSuccessEvents": "true", "maxContextSize": "32Mi",
				"matchConditions": `[ {"name": "n", "expression": "a && b"} ]`,
				"webhooks": `{"objectSelector": {"matchLabels": {"a": "b"}}, "namespaceSelector": {"matchExpressions": [
					{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kyverno", "ci"]},
					{"key": "skip", "operator": "DoesNotExist"}]}}`,
			},
			want: Settings{Notes: []Note{}, Flags: []string{
				"--resource-filters=[Event,*,*] [*/*,ci,*]", "--exclude-groups=system:nodes,!ops", `--exclude-usernames="a""b"`,
				"--exclude-roles=ci:runner", "--exclude-cluster-roles=admin", "--webhook-exempt-namespaces=ci,kyverno",
				"--webhook-namespace-selector=!skip", "--webhook-object-selector=a=b", "--default-registry=mirror.test/hub",
				"--omit-events=PolicySkipped", `--webhook-match-conditions=[{"name":"n","expression":"a && b"}]`, "--max-rule-bytes=33554432",
			}},
		},
		"what is not carried over is named": {
			data: map[string]string{
				"resourceFilters": "[Pod, ci, *] [Node,*,*] []", "webhooks": `{"objectSelector": {"matchExpressions": [{"key": "a", "operator": "Near"}]}}`,
				"enableDefaultRegistryMutation": "false", "matchConditions": "[", "successEventActions": "None",
			},
			want: Settings{Flags: []string{"--resource-filters=[Node,*,*]", "--exclude-groups="}, Notes: []Note{
				{"resourceFilters", "left out [Pod, ci, *], which is not [kind,namespace,name] without spaces"},
				{"resourceFilters", "left out [], which is not [kind,namespace,name] without spaces"},
				{"webhooks", `left out: objectSelector: "Near" is not a valid label selector operator`},
				{"enableDefaultRegistryMutation", "no equivalent; an image that names no registry always gets --default-registry"},
				{"matchConditions", "left out: unexpected end of JSON input"},
				{"successEventActions", "no equivalent"},
			}},
		},
		"the list form of webhooks": {
			data: map[string]string{"webhooks": `[{"objectSelector": {"matchLabels": {"a": "b"}}}]`},
			want: Settings{
				Flags: []string{"--resource-filters=", "--exclude-groups=", "--webhook-exempt-namespaces=", "--webhook-object-selector=a=b"},
				Notes: []Note{{"webhooks", "translated from the list form, which Kyverno 1.19 ignores"}},
			},
		},
	} {
		if diff := cmp.Diff(&c.want, Translate(c.data)); diff != "" {
			t.Errorf("%s: -want +got:\n%s", name, diff)
		}
	}
}
