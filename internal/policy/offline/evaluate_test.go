package offline

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sluice.dev/sluice/pkg/engine"
)

// policyFor wraps the fields of a rule for ConfigMaps.
func policyFor(name, fields string) string {
	return fmt.Sprintf("---\n{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: %s}, spec: {background: false, rules: "+
		"[{name: r, match: {any: [{resources: {kinds: [ConfigMap]}}]}, %s}]}}\n", name, fields)
}

func valuesFrom(t *testing.T, text string) (*Values, []string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "values.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadValues(path)
}

func TestEvaluate(t *testing.T) {
	set := func(size string) string { return "mutate: {patchStrategicMerge: {data: {size: " + size + "}}}" }
	echo := func(variable string) string {
		return policyFor("p", `context: [{name: cm, configMap: {name: x, namespace: z}}], validate: {message: '{{ `+variable+` }}', deny: {}}`)
	}
	clone := policyFor("p", "generate: {apiVersion: v1, kind: ConfigMap, name: copy, namespace: shop, clone: {namespace: default, name: SOURCE}}")
	for name, c := range map[string]struct {
		policies, values string
		operation        admissionv1.Operation
		want             string
	}{
		"validation sees mutations, in the order of loading": {
			policies: echo("request.object.data.size") + policyFor("z", set("first")) + policyFor("a", set("second")),
			want:     "z pass; a pass; p fail second",
		},
		"an entry without a mock is missing": {policies: echo("cm.a || `\"none\"`"), want: "p fail none"},
		"a quoted segment keeps its dots":    {policies: echo(`cm."a.b"`), values: `globalValues: {'cm."a.b"': dotted}`, want: "p fail dotted"},
		"a resource's values beat global ones": {
			policies: echo("cm.a"),
			values:   "{globalValues: {cm.a: global}, policies: [{name: p, resources: [{name: one, values: {cm.a: own}}, {name: two, values: {cm.a: other}}]}]}",
			want:     "p fail own",
		},
		"a rule's values beat a resource's": {
			policies: echo("cm.a"),
			values:   "policies: [{name: p, resources: [{name: one, values: {cm.a: own}}], rules: [{name: r, values: {cm.a: rule}}]}]",
			want:     "p fail rule",
		},
		"values choose the operation": {policies: echo("request.oldObject.data.size"), values: "globalValues: {request.operation: DELETE}", want: "p fail small"},
		"the caller's operation wins": {policies: echo("request.operation"), values: "globalValues: {request.operation: DELETE}", operation: admissionv1.Create, want: "p fail CREATE"},
		"a target is patched": {
			policies: policyFor("p", "mutate: {targets: [{apiVersion: v1, kind: ConfigMap, name: 't*'}], patchStrategicMerge: {data: {size: big}}}"),
			want:     "p pass two=big",
		},
		"a source is cloned":                {policies: strings.Replace(clone, "SOURCE", "two", 1), want: "p pass copy=medium"},
		"a missing source passes, and says": {policies: strings.Replace(clone, "SOURCE", "six", 1), want: "p pass the source ConfigMap default/six was not found"},
	} {
		t.Run(name, func(t *testing.T) {
			library, err := Load(t.Context(), parse(t, c.policies), nil)
			if err != nil {
				t.Fatal(err)
			}
			values, _, err := valuesFrom(t, c.values)
			if err != nil {
				t.Fatal(err)
			}
			objects, err := NewCluster().Resources(parse(t, `
- {apiVersion: v1, kind: ConfigMap, metadata: {name: one}, data: {size: small}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: two}, data: {size: medium}}`))
			if err != nil {
				t.Fatal(err)
			}
			cluster := NewCluster()
			cluster.Add(objects...)
			evaluations, err := (&Evaluator{Library: library, Values: values, Cluster: cluster}).Evaluate(t.Context(), objects[0], c.operation)
			if got := summarize(evaluations); err != nil || got != c.want {
				t.Errorf("got %q, %v, want %q; the first policy has the faults %q", got, err, c.want, library.Policies[0].Problems())
			}
		})
	}
}

// anyTag is a registry in which every tag has the same digest.
type anyTag struct{ engine.Images }

var anyDigest = "sha256:" + strings.Repeat("1", 64)

func (anyTag) Resolve(context.Context, engine.RegistryAccess, string) (string, error) {
	return anyDigest, nil
}

func TestImagesArePinnedAfterMutations(t *testing.T) {
	const onPods = `match: {any: [{resources: {kinds: [Pod]}}]}`
	library, err := Load(t.Context(), parse(t, `
{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: labels-and-pins}, spec: {rules: [
  {name: label, `+onPods+`, mutate: {patchStrategicMerge: {metadata: {labels: {a: b}}}}},
  {name: pin, `+onPods+`, verifyImages: [{imageReferences: ['*'], required: false, failureAction: Enforce}]}]}}
---
{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: mirrors}, spec: {rules: [
  {name: mirror, `+onPods+`, mutate: {patchStrategicMerge: {spec: {containers: [{name: c, image: 'mirror.io/a:1'}]}}}}]}}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	pod := parse(t, `{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: shop}, spec: {containers: [{name: c, image: 'r.io/a:1'}]}}`)[0].Object
	evaluations, err := (&Evaluator{Library: library, Images: anyTag{}}).Evaluate(t.Context(), pod, "")
	if got, want := summarize(evaluations), "labels-and-pins pass; mirrors pass; labels-and-pins pass image verified"; err != nil || got != want {
		t.Fatalf("got %q, %v, want %q", got, err, want)
	}
	if got := fmt.Sprint(evaluations[len(evaluations)-1].Object); !strings.Contains(got, "mirror.io/a:1@"+anyDigest) {
		t.Errorf("the mirror's image is not pinned in %s", got)
	}
}

func summarize(evaluations []Evaluation) string {
	var lines []string
	for _, e := range evaluations {
		for _, r := range e.Results {
			line := e.Policy.Key.Name + " " + r.Status.String()
			if e.Phase == Validate {
				line += " " + r.Message
			}
			for _, object := range append(r.Generated, r.Patched) {
				if object != nil {
					size, _, _ := unstructured.NestedString(object.Object, "data", "size")
					line += " " + object.GetName() + "=" + size
				}
			}
			if r.Err != nil {
				line += " " + r.Err.Error()
			}
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "; ")
}

func TestLoadTellsUnsupportedFromFaulty(t *testing.T) {
	library, err := Load(t.Context(), parse(t,
		policyFor("images", "verifyImages: [{imageReferences: ['*'], mutateDigest: false, key: 'awskms:///key'}]")+policyFor("typo", "validate: {patern: {}}")+"---\n{apiVersion: v1, kind: Pod}"), nil)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []bool{true, false} {
		if p := library.Policies[i]; p.Err == nil || p.Unsupported() != want {
			t.Errorf("%s: Unsupported() = %v for %v", p.Key, p.Unsupported(), p.Err)
		}
	}
	if got, want := fmt.Sprint(library.Warnings), `[in.yaml:6: passed over a document of kind "Pod", which is not a policy]`; got != want {
		t.Errorf("got the warnings %s, want %s", got, want)
	}
}

func TestReadValues(t *testing.T) {
	values, warnings, err := valuesFrom(t, "GLOBALVALUES: {a: b}")
	if err != nil || values.GlobalValues["a"] != "b" || len(warnings) != 1 || !strings.Contains(warnings[0], "deprecated") {
		t.Errorf("an old file in another case gave %v, %q, %v", values, warnings, err)
	}
	for text, want := range map[string]string{
		"# nothing":                        "values.yaml: the file is empty",
		"namespaceSelector: [{name: A b}]": `"A b" cannot be the name of a namespace`,
	} {
		if _, warnings, err := valuesFrom(t, text); err != nil || !strings.Contains(fmt.Sprint(warnings), want) {
			t.Errorf("%s gave %q, %v, want %q", text, warnings, err, want)
		}
	}
	_, _, err = valuesFrom(t, "policies:\n- name: p\n  rule: []")
	if got := fmt.Sprint(err); !strings.Contains(got, "values.yaml:3: policies[0].rule") || !strings.Contains(got, `"rules"`) {
		t.Errorf("a misspelt field gave %q", got)
	}
}
